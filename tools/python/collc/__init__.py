"""Write, verify, simulate, synthesise and run collective communication.

>>> import collc
>>> collc.simulate(collc.compile("allreduce/ring", ranks=8), size="1M").wrong
0

`import collc.torch` registers the back end "collc" with PyTorch.
"""

from collc._communicator import Communicator, LoadedSchedule, Request
from collc._errors import (
    AbortedError,
    Error,
    MismatchError,
    PeerLostError,
    RunError,
    ScheduleError,
    TimeoutError,
    UsageError,
)
from collc._network import Link, Network
from collc._picture import Picture
from collc._program import Program
from collc._results import Finding, Report, Schedule, Simulation, Summary, Synthesis
from collc._tools import algorithms, check, compile, draw_plan, simulate, synthesize
from collc._version import VERSION as __version__
from collc._workload import Pending, Workload, WorkloadRun

__all__ = [
    "AbortedError",
    "Communicator",
    "Error",
    "Finding",
    "Link",
    "LoadedSchedule",
    "MismatchError",
    "Network",
    "PeerLostError",
    "Pending",
    "Picture",
    "Program",
    "Report",
    "Request",
    "RunError",
    "Schedule",
    "ScheduleError",
    "Simulation",
    "Summary",
    "Synthesis",
    "TimeoutError",
    "UsageError",
    "Workload",
    "WorkloadRun",
    "__version__",
    "algorithms",
    "check",
    "compile",
    "draw_plan",
    "simulate",
    "synthesize",
]
