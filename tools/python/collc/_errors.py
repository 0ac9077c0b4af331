import builtins
import re


class Error(Exception):
    """Everything that collc raises. `file` and `line` say where the fault is, if it is in a file."""

    def __init__(self, message: str) -> None:
        super().__init__(message)
        place = re.match(r"(.*?):(\d+)(?::\d+)?: error: ", message)
        self.file: str | None = place[1] if place else None
        self.line: int | None = int(place[2]) if place else None


class ScheduleError(Error):
    """A program or a schedule is wrong."""


class UsageError(Error, ValueError):
    """An argument makes no sense, or a file cannot be read or written."""


class RunError(Error, RuntimeError):
    """A run failed. The communicator on which it happened refuses further calls."""

    absent_rank: int | None = None
    """The rank of the communicator that is dead, has left or has not come, if that is the cause."""
    is_echo: bool = False
    """Whether another rank has found this error and raises it too, so that this one need not print it."""


class AbortedError(RunError):
    """Some rank has aborted the communicator."""


class PeerLostError(RunError):
    """A peer died, or the network to it broke."""


class TimeoutError(RunError, builtins.TimeoutError):
    """A call made no progress for longer than the time-out."""


class MismatchError(RunError):
    """Ranks disagree on the schedule or on a call's arguments."""
