"""How a process finds the other ranks of its job."""

import atexit
import os
import sys
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from collc._errors import UsageError

Allgather = Callable[[bytes], Iterable[bytes]]


class Job(NamedTuple):
    rank: int
    size: int
    exchange: bytes | Allgather
    poll: Callable[[], object] | None = None


def from_mpi4py(comm: Any) -> Job:
    if comm.Is_inter():
        raise UsageError("a collc.Communicator cannot be made from an intercommunicator")
    world = sys.modules["mpi4py.MPI"].COMM_WORLD
    # No program sends with the largest tag by chance, so MPI looks at its network in vain, which moves its messages.
    tag = world.Get_attr(sys.modules["mpi4py.MPI"].TAG_UB)
    return Job(comm.Get_rank(), comm.Get_size(), comm.allgather, lambda: world.Iprobe(tag=tag))


def _from_mpirun() -> Job:
    try:
        from collc import _mpi
    except ImportError as error:
        raise UsageError(f"this collc has no MPI ({error}); pass an mpi4py communicator, or a directory") from None
    rank, size, was_running = _mpi.start()
    if not was_running:
        # After an exception, peers may never come to MPI_Finalize. To leave without it makes mpirun end them.
        atexit.register(lambda: None if hasattr(sys, "last_value") else _mpi.finish())
    return Job(rank, size, _mpi.allgather, _mpi.progress)


def from_launcher() -> Job:
    if "mpi4py.MPI" in sys.modules:
        return from_mpi4py(sys.modules["mpi4py.MPI"].COMM_WORLD)
    distributed: Any = sys.modules.get("torch.distributed")
    if distributed is not None and distributed.is_initialized():

        def allgather(mine: bytes) -> list[bytes]:
            everybody = [b""] * distributed.get_world_size()
            distributed.all_gather_object(everybody, mine)
            return everybody

        return Job(distributed.get_rank(), distributed.get_world_size(), allgather)
    if any(name in os.environ for name in ("OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK")):
        return _from_mpirun()
    for name in ("WORLD_SIZE", "SLURM_STEP_NUM_TASKS"):
        if os.environ.get(name, "1") != "1":
            raise UsageError(f"{name} says that there are other ranks; pass rank, size and a directory to find them")
    return Job(0, 1, lambda mine: [mine])
