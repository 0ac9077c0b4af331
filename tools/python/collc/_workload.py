"""Whole programs from Python calls."""

import operator
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, SupportsIndex

from collc._errors import UsageError
from collc._native import Path, call
from collc._network import Network, network_arguments
from collc._picture import Picture
from collc._program import caller
from collc._results import from_json

Size = int | str
Ranks = SupportsIndex | Iterable[SupportsIndex]
Groups = Iterable[SupportsIndex] | Iterable[Iterable[SupportsIndex]] | None


@dataclass(frozen=True)
class Pending:
    """A call that `Workload.wait` can wait for."""

    _workload: "Workload" = field(repr=False)
    _step: int


@dataclass(frozen=True)
class WorkloadRun:
    """A predicted run of a whole program. `str` gives it as `collsim workload` prints it."""

    time_us: float
    exposed_us: float
    critical_path: dict[str, Any] = field(repr=False)
    busiest_links: list[dict[str, Any]] = field(repr=False)
    calls: list[dict[str, Any]] = field(repr=False)
    by_rank: list[dict[str, float]] = field(repr=False)
    assumptions: list[str] = field(repr=False)
    _text: str = field(repr=False)
    _timeline: Picture = field(repr=False)

    def timeline(self) -> Picture:
        """Ranks against time."""
        return self._timeline

    def __str__(self) -> str:
        return self._text


class Workload:
    """What some ranks compute and call. Each rank takes the steps that name it, in the order in which they are added.

    A collective's `group` is a list of ranks, or a list of groups that each make that call; by default, all ranks. Its
    `size` is the larger of a rank's buffers, in bytes or as "64K". With `wait=False` its ranks go on at once.
    """

    def __init__(self, ranks: int) -> None:
        self.ranks = operator.index(ranks)
        self._lists: dict[tuple[int, ...], int] = {}
        self._steps: list[dict[str, object]] = []

    def compute(self, time: float | str, ranks: Ranks | None = None, *, name: str = "") -> None:
        """Those ranks, or all, compute for so many seconds, or for "2ms"."""
        self._add("compute", time=time, ranks=self._number_of(self._listed(ranks)), name=name)

    def collective(
        self,
        collective: str,
        size: Size = 0,
        group: Groups = None,
        *,
        root: int = 0,
        dtype: str = "float32",
        wait: bool = True,
        name: str = "",
    ) -> Pending:
        """An "allreduce", "allgather" or any other built-in one. `root` counts within the group."""
        groups = [self._number_of(each) for each in self._groups_in(group)]
        return self._add(collective, size=size, groups=groups, root=root, dtype=dtype, wait=wait, name=name)

    def alltoallv(
        self,
        counts: Iterable[Iterable[int]],
        group: Groups = None,
        *,
        dtype: str = "float32",
        wait: bool = True,
        name: str = "",
    ) -> Pending:
        """`counts[i][j]` is how many elements the group's i-th rank sends to its j-th."""
        rows = [list(row) for row in counts]
        groups = self._groups_in(group)
        if any(len(each) != len(rows) for each in [*rows, *groups]):
            raise UsageError("counts must have a row and a column for each rank of the group")
        numbers = [self._number_of(each) for each in groups]
        return self._add("alltoall", counts=rows, groups=numbers, dtype=dtype, wait=wait, name=name)

    def send(self, size: Size, sender: Ranks, receiver: Ranks, *, wait: bool = True, name: str = "") -> Pending:
        """A message, or with two lists, one for each pair. It leaves without waiting for its receiver."""
        senders, receivers = self._listed(sender), self._listed(receiver)
        if len(senders) != len(receivers):
            raise UsageError(f"there are {len(senders)} senders, but {len(receivers)} receivers")
        ends = {"senders": self._number_of(senders), "receivers": self._number_of(receivers)}
        return self._add("send", size=size, wait=wait, name=name, **ends)

    def wait(self, pending: Pending, ranks: Ranks | None = None) -> None:
        """The ranks of that call, or those among `ranks`, wait until it has ended for them."""
        if pending._workload is not self:
            raise UsageError("that call belongs to another workload")
        self._add("wait", step=pending._step, ranks=self._number_of(sorted(self._listed(ranks))))

    def simulate(
        self,
        network: Network | Path | None = None,
        *,
        latency: str | None = None,
        bandwidth: str | None = None,
        ranks_per_node: int | None = None,
        library: str | None = None,
        schedules: Path | None = None,
        order: Iterable[int] = (),
        slow: Mapping[int, float] | None = None,
        fail: Iterable[tuple[str, str]] = (),
        every_message: bool = False,
    ) -> WorkloadRun:
        """Predict its run. The arguments are the options of `collsim workload`."""
        links = {key: value for key, value in {"latency": latency, "bandwidth": bandwidth}.items() if value is not None}
        result = self._ask(
            "simulate_workload",
            **network_arguments(network) | links,
            ranks_per_node=ranks_per_node,
            library=library,
            schedules=schedules,
            order=list(order),
            slow=[(rank, float(factor)) for rank, factor in (slow or {}).items()],
            fail=[(str(one), str(other)) for one, other in fail],
            every_message=every_message,
        )
        return from_json(WorkloadRun, result, _text=result["text"], _timeline=Picture(result["timeline"]))

    def save(self, prefix: Path) -> None:
        """Write it as Chakra traces, PREFIX.RANK.et, with its groups in PREFIX.json. Chakra has no alltoallv."""
        self._ask("save_workload", path=prefix)

    def _ask(self, function: str, **arguments: object) -> Any:
        return call(function, ranks=self.ranks, lists=list(self._lists), steps=self._steps, **arguments)[0]

    def _add(self, what: str, **arguments: object) -> Pending:
        self._steps.append({"what": what, "place": "{}:{}".format(*caller()), **arguments})
        return Pending(self, len(self._steps) - 1)

    def _listed(self, ranks: Any) -> Sequence[int]:
        if ranks is None:
            return range(self.ranks)
        return [operator.index(rank) for rank in (ranks if isinstance(ranks, Iterable) else [ranks])]

    def _groups_in(self, group: Groups) -> list[Sequence[int]]:
        items = list(range(self.ranks) if group is None else group)
        return [self._listed(each) for each in (items if items and isinstance(items[0], Iterable) else [items])]

    def _number_of(self, ranks: Iterable[int]) -> int:
        key = tuple(ranks)
        if key not in self._lists:
            for rank in key:
                if not 0 <= rank < self.ranks:
                    raise UsageError(f"there is no rank {rank} in a workload of {self.ranks}")
        return self._lists.setdefault(key, len(self._lists))
