import copy
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from collc import _launch
from collc._errors import UsageError
from collc._native import Path, require_runtime
from collc._program import Program, errors_in
from collc._results import Schedule
from collc._tools import Algorithm, form_of

with suppress(ImportError):  # `require_runtime` says why
    from collc import _runtime

# Anything with the buffer protocol, contiguous in C order.
Buffer = Any
# The elements of each rank's block; or a pair of those and of where each block starts.
Counts = Iterable[int] | tuple[Iterable[int], Iterable[int]]


def _blocks(counts: Counts) -> object:
    is_pair = isinstance(counts, tuple) and len(counts) == 2 and isinstance(counts[0], Iterable)
    return counts if is_pair else (counts, None)


class Request:
    """A call under way, whose buffers are not to be touched. Dropping it waits for the call."""

    def __init__(self, handle: object = None) -> None:
        self._handle = handle

    def test(self) -> bool:
        """Whether it has finished. The calls of all communicators advance, but only in `test`, `wait` and calls."""
        if self._handle is not None and _runtime.advance(self._handle, False):
            self._handle = None
        return self._handle is None

    def wait(self) -> None:
        """Return once it has finished."""
        if self._handle is not None:
            _runtime.advance(self._handle, True)
        self._handle = None


_FINISHED = Request()


@dataclass(frozen=True)
class LoadedSchedule:
    """What one communicator has verified, and can run."""

    _handle: object


class Communicator:
    """Ranks that run collectives on NumPy arrays and other buffers, in their own memory.

    With no arguments, it has all ranks of the job: those of mpi4py or `torch.distributed`, if the program uses one,
    or else of `mpirun`. `comm` is an mpi4py communicator. Without any of those, give `rank` and `size`, and either a
    `directory` that all ranks see, or an `allgather` function from this rank's bytes to a list of every rank's.
    Jobs with different names can share a directory; `job` defaults to COLLC_JOB, or to the launcher's name for it.

    `schedules`, `transport` and `timeout`, in seconds, default to COLLC_SCHEDULES, COLLC_TRANSPORT and COLLC_TIMEOUT.

    All methods are collective, and one thread at a time may use them. With `wait=False`, a call returns at once,
    and its `Request` finishes it. `dtype`, such as "bfloat16", overrides the buffers' own. After a failed or
    interrupted call, every further one raises that `RunError` again.
    """

    def __init__(
        self,
        comm: Any = None,
        *,
        rank: int | None = None,
        size: int | None = None,
        directory: Path | None = None,
        job: str = "",
        allgather: _launch.Allgather | None = None,
        schedules: Path = "",
        transport: str = "",
        timeout: float | None = None,
    ) -> None:
        require_runtime()
        if timeout is not None and not timeout >= 0:
            raise UsageError(f"a time-out of {timeout} s makes no sense")
        exchange = allgather if directory is None else os.fsencode(directory)
        if rank is None and size is None and exchange is None:
            ranks = _launch.from_launcher() if comm is None else _launch.from_mpi4py(comm)
        elif rank is None or size is None or not exchange or comm is not None or (directory and allgather):
            raise UsageError("give either an mpi4py communicator, or rank, size and one of directory and allgather")
        else:
            ranks = _launch.Job(rank, size, exchange)
        seconds = -1 if timeout is None else timeout
        self._handle, self.rank, self.size = _runtime.connect(*ranks, os.fsencode(schedules), transport, seconds, job)

    def split(self, color: int, key: int = 0) -> "Communicator":
        """A communicator of the ranks with the same colour, in order of their keys and then of their ranks."""
        part = copy.copy(self)
        part._handle, part.rank, part.size = _runtime.split(self._handle, color, key)
        return part

    def abort(self) -> None:
        """Make every call of every rank, under way or later, raise `AbortedError`. Any one thread may call it."""
        _runtime.abort(self._handle)

    def shrink(self, excluded: Iterable[int] = ()) -> "Communicator":
        """A communicator of the ranks that go on, which all call this, and agree although more are lost meanwhile.

        It leaves out the ranks that any of them has `excluded`, the error's `absent_rank`, those that are dead or
        have left, and those that do not come within the time-out. On such a rank it raises `RunError`.
        """
        rest = copy.copy(self)
        rest._handle, rest.rank, rest.size = _runtime.shrink(self._handle, excluded)
        return rest

    @property
    def world_ranks(self) -> list[int]:
        """The number by which errors name each rank: its launcher's, or else that in its first communicator."""
        return _runtime.world_ranks(self._handle)

    def load(self, algorithm: Algorithm, root: int = 0) -> LoadedSchedule:
        """Compile and verify what `collc.compile` takes, for these ranks and their hosts."""
        if isinstance(algorithm, Schedule):
            form, content = "xml", algorithm.xml().encode()
        elif isinstance(algorithm, Program):
            form, content, root = "source", algorithm.source().encode(), algorithm.root
        else:
            form, content = form_of(algorithm), os.fsencode(algorithm)
        with errors_in(algorithm):
            return LoadedSchedule(_runtime.load(self._handle, form, content, root))

    def allreduce(
        self,
        input: Buffer,
        output: Buffer | None = None,
        op: str = "sum",
        *,
        dtype: str | None = None,
        wait: bool = True,
    ) -> Request:
        """Every rank gets the reduction over all. With no output, it replaces the input."""
        return self._call(b"allreduce", input, input if output is None else output, op, 0, dtype, wait)

    def reduce(
        self,
        input: Buffer,
        output: Buffer | None = None,
        root: int = 0,
        op: str = "sum",
        *,
        dtype: str | None = None,
        wait: bool = True,
    ) -> Request:
        """The root's output is the reduction of all inputs."""
        return self._call(
            b"reduce", input, input if output is None and root == self.rank else output, op, root, dtype, wait
        )

    def broadcast(self, data: Buffer, root: int = 0, *, wait: bool = True) -> Request:
        """Every rank gets the root's data."""
        return self._call(b"broadcast", data, data, "sum", root, None, wait)

    def reduce_scatter(
        self, input: Buffer, output: Buffer, op: str = "sum", *, dtype: str | None = None, wait: bool = True
    ) -> Request:
        """Rank r gets block r of the reduction."""
        return self._call(b"reduce_scatter", input, output, op, 0, dtype, wait)

    def allgather(self, input: Buffer, output: Buffer, *, wait: bool = True) -> Request:
        """Block r of every output is rank r's input."""
        return self._call(b"allgather", input, output, "sum", 0, None, wait)

    def gather(self, input: Buffer, output: Buffer | None = None, root: int = 0, *, wait: bool = True) -> Request:
        """Block r of the root's output is rank r's input."""
        return self._call(b"gather", input, output, "sum", root, None, wait)

    def scatter(self, input: Buffer | None, output: Buffer, root: int = 0, *, wait: bool = True) -> Request:
        """Rank r gets block r of the root's input."""
        return self._call(b"scatter", input, output, "sum", root, None, wait)

    def alltoall(self, input: Buffer, output: Buffer, *, wait: bool = True) -> Request:
        """Block s of rank r's output is block r of rank s's input."""
        return self._call(b"alltoall", input, output, "sum", 0, None, wait)

    def scan(
        self,
        input: Buffer,
        output: Buffer | None = None,
        op: str = "sum",
        *,
        dtype: str | None = None,
        wait: bool = True,
    ) -> Request:
        """Rank r gets the reduction over ranks 0 to r."""
        return self._call(b"scan", input, input if output is None else output, op, 0, dtype, wait)

    def exscan(
        self,
        input: Buffer,
        output: Buffer | None = None,
        op: str = "sum",
        *,
        dtype: str | None = None,
        wait: bool = True,
    ) -> Request:
        """Rank r gets the reduction over the ranks below it. Rank 0's output stays as it is."""
        return self._call(b"exscan", input, input if output is None else output, op, 0, dtype, wait)

    def barrier(self, *, wait: bool = True) -> Request:
        """It ends once all ranks have begun it."""
        return self._call(b"barrier", None, None, "sum", 0, None, wait)

    def run(
        self,
        schedule: LoadedSchedule,
        input: Buffer | None,
        output: Buffer | None,
        op: str = "sum",
        *,
        dtype: str | None = None,
        wait: bool = True,
    ) -> Request:
        """Run what `load` has returned."""
        return self._call(schedule._handle, input, output, op, 0, dtype, wait)

    def allgatherv(self, input: Buffer, output: Buffer, received: Counts, *, wait: bool = True) -> Request:
        """An allgather of blocks with these counts."""
        return self._call(b"allgather", input, output, "sum", 0, None, wait, None, _blocks(received))

    def gatherv(
        self, input: Buffer, output: Buffer | None, received: Counts = (), root: int = 0, *, wait: bool = True
    ) -> Request:
        """A gather of blocks with the root's counts."""
        return self._call(b"gather", input, output, "sum", root, None, wait, None, _blocks(received))

    def scatterv(
        self, input: Buffer | None, sent: Counts, output: Buffer, root: int = 0, *, wait: bool = True
    ) -> Request:
        """A scatter of blocks with the root's counts."""
        return self._call(b"scatter", input, output, "sum", root, None, wait, _blocks(sent))

    def alltoallv(self, input: Buffer, sent: Counts, output: Buffer, received: Counts, *, wait: bool = True) -> Request:
        """An alltoall of blocks with these counts."""
        return self._call(b"alltoall", input, output, "sum", 0, None, wait, _blocks(sent), _blocks(received))

    def reduce_scatterv(
        self,
        input: Buffer,
        sent: Counts,
        output: Buffer,
        op: str = "sum",
        *,
        dtype: str | None = None,
        wait: bool = True,
    ) -> Request:
        """A reduce-scatter of blocks with these counts."""
        return self._call(b"reduce_scatter", input, output, op, 0, dtype, wait, _blocks(sent))

    def _call(self, *arguments: Any) -> Request:
        started = _runtime.call(self._handle, *arguments)
        return _FINISHED if started is None else Request(started)

    def __repr__(self) -> str:
        return f"Communicator(rank={self.rank}, size={self.size})"
