"""What the toolchain returns. Fields have the names and meanings of the commands' JSON."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, fields
from typing import Any, TypeVar

from collc._errors import UsageError
from collc._native import Path, call
from collc._network import Network, network_arguments
from collc._picture import Picture

Result = TypeVar("Result")


def from_json(kind: Callable[..., Result], json: dict[str, Any], **more: object) -> Result:
    names = {each.name for each in fields(kind)}
    return kind(**{key: value for key, value in json.items() if key in names} | more)


@dataclass(frozen=True)
class Finding:
    """An error or a warning. A line of 0 stands for the whole file."""

    severity: str
    kind: str
    message: str
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}{f':{self.line}' if self.line else ''}: {self.severity}: {self.message}"


@dataclass(frozen=True)
class Summary:
    """What a schedule costs its busiest rank. Shares are of the larger buffer."""

    rounds: int
    messages: int
    sent_share: float
    scratch_share: float
    buffering: int
    same_bits: bool | None
    in_rank_order: bool | None = None


@dataclass(frozen=True)
class Report:
    """The verdict is "ok", "wrong-result", "unchecked", "race", "deadlock", "unmatched" or "malformed"."""

    verdict: str
    findings: list[Finding]
    collective: str | None
    ranks: int | None
    steps: int | None
    summary: Summary | None

    @property
    def ok(self) -> bool:
        """Whether it is proven right, and any target would take it."""
        return self.verdict == "ok" and all(finding.severity != "error" for finding in self.findings)

    def __bool__(self) -> bool:
        return self.ok


def report_from(json: dict[str, Any]) -> Report:
    findings = [from_json(Finding, finding) for finding in json["findings"]]
    summary = from_json(Summary, json["summary"]) if "summary" in json else None
    return from_json(Report, json, findings=findings, summary=summary)


@dataclass(frozen=True)
class Schedule:
    """Every rank's steps, verified. In a notebook it shows as its graph, if that is small enough."""

    name: str
    collective: str
    ranks: int
    chunks: int
    steps: int
    in_place: bool
    out_of_place: bool
    report: Report = field(repr=False)
    _handle: object = field(repr=False)
    root: int | None = None

    def xml(self, target: str | None = None) -> str:
        """It as MSCCL XML. `target` is "msccl" or "rccl", for that loader's dialect."""
        return str(call("write", self._handle, target=target)[0])

    def save(self, path: Path, target: str | None = None) -> None:
        """Write that to a file, or to a file for each rank if the path is a directory or ends in "/".

        The `target` "mscclpp" writes `plan()`. A file that the schedule was made from is refused.
        """
        call("write", self._handle, path=path, target=target)

    def plan(
        self,
        path: Path | None = None,
        *,
        network: Network | Path | None = None,
        ranks_per_node: int | None = None,
        size: int | str | None = None,
        protocol: str | None = None,
    ) -> str:
        """It as a verified MSCCL++ plan, which is also written to `path`, if there is one.

        `network` or `ranks_per_node` says which GPUs share a host. It uses packets if the `protocol` is "LL", or else
        if the `size` that it is for is at most "1M".
        """
        layout: dict[str, object] = {"ranks_per_node": ranks_per_node, **network_arguments(network)}
        return str(call("write", self._handle, target="mscclpp", path=path, size=size, protocol=protocol, **layout)[0])

    def draw(self, *, chunk: int | None = None, only: Iterable[int] = ()) -> Picture:
        """The steps of all ranks or `only` some, or else one chunk's route. It needs Graphviz."""
        return Picture(call("draw", self._handle, chunk=chunk, only=list(only))[0])

    def _repr_svg_(self) -> str | None:
        try:
            return self.draw().svg
        except UsageError:
            return None


def schedule_from(json: dict[str, Any], handle: object) -> Schedule:
    return from_json(Schedule, json, name=json["schedule"], report=report_from(json), _handle=handle)


@dataclass(frozen=True)
class Simulation:
    """A predicted run. Bandwidths are in GB/s. `wrong` counts a replay's wrong elements, if there was one."""

    time_us: float
    lower_bound_us: float
    limiting_cut: str
    algbw: float
    busbw: float
    bytes: int
    messages: int
    wrong: int | None
    critical_path_us: dict[str, float] = field(repr=False)
    busiest_links: list[dict[str, Any]] = field(repr=False)
    _draw: Callable[[str], Picture] = field(repr=False, compare=False)

    def timeline(self) -> Picture:
        """Ranks against time."""
        return self._draw("timeline")

    def link_load(self) -> Picture:
        """The network, with the load of each link."""
        return self._draw("links")


@dataclass(frozen=True)
class Synthesis:
    """The fastest schedule found, with `source` as a `.coll` program, beside the fastest built-in algorithm."""

    schedule: Schedule
    algorithm: str
    time_us: float
    lower_bound_us: float
    limiting_cut: str
    built_in: str
    built_in_time_us: float
    source: str = field(repr=False)
