"""The compiler, the verifier, the simulator and synthesis."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from collc._errors import UsageError
from collc._native import Path, call
from collc._network import Network, network_arguments
from collc._picture import Picture
from collc._program import FILE_NAME, Program, errors_in
from collc._results import Report, Schedule, Simulation, Synthesis, from_json, report_from, schedule_from

Algorithm = Path | Program | Schedule
Parameters = Mapping[str, object] | None
Counts = Path | Sequence[int] | Sequence[Sequence[int]] | None


def form_of(algorithm: Path) -> str:
    """Whether this is the text of "xml", of an MSCCL++ "plan" or of a program's "source", or a "name"."""
    if not isinstance(algorithm, str):
        return "name"
    if algorithm.lstrip().startswith("<"):
        return "xml"
    if algorithm.lstrip().startswith("{"):
        return "plan"
    return "source" if "{" in algorithm and "algorithm" in algorithm and not algorithm.endswith(".coll") else "name"


def _call(function: str, algorithm: Algorithm, parameters: Parameters, **arguments: object) -> tuple[Any, object]:
    arguments["parameters"] = dict(parameters or {})
    if isinstance(algorithm, Schedule):
        return call(function, algorithm._handle, **arguments)
    if isinstance(algorithm, Program):
        arguments |= {"algorithm": FILE_NAME, "source": algorithm.source()}
        arguments |= {key: getattr(algorithm, key) for key in ("ranks", "root") if arguments[key] is None}
    elif (form := form_of(algorithm)) == "name":
        arguments["algorithm"] = algorithm
    else:
        arguments |= {"algorithm": f"<{form}>", form: algorithm}
    with errors_in(algorithm):
        return call(function, **arguments)


def algorithms() -> list[str]:
    """The names of the built-in algorithms."""
    return list(call("algorithms")[0])


def compile(
    algorithm: Algorithm,
    ranks: int | None = None,
    *,
    root: int | None = None,
    in_place: bool = False,
    ranks_per_node: int | None = None,
    network: Network | Path | None = None,
    instances: int = 1,
    parameters: Parameters = None,
) -> Schedule:
    """Make a verified schedule, or raise `ScheduleError`.

    `algorithm` is a built-in name, the path or text of a `.coll` program or of XML, or a `Program`. `parameters` set
    its `param`s. `ranks_per_node` and `network` tell it which ranks belong together.
    """
    layout = {"ranks": ranks, "root": root, "in_place": in_place, "ranks_per_node": ranks_per_node}
    arguments: dict[str, Any] = {"instances": instances, **layout, **network_arguments(network)}
    return schedule_from(*_call("compile", algorithm, parameters, **arguments))


def check(
    algorithm: Algorithm,
    ranks: int | None = None,
    *,
    root: int | None = None,
    in_place: bool = False,
    ranks_per_node: int | None = None,
    target: str | None = None,
    parameters: Parameters = None,
) -> Report:
    """Judge what `compile` would take, or an MSCCL++ plan. A wrong schedule gets a report, and raises nothing.

    With a `target`, "msccl" or "rccl", it also lists what that loader would refuse.
    """
    layout = {"ranks": ranks, "root": root, "in_place": in_place, "ranks_per_node": ranks_per_node}
    report = report_from(_call("check", algorithm, parameters, target=target, **layout)[0])
    if not isinstance(algorithm, Program):
        return report
    findings = [
        replace(each, message=algorithm._relocated(each.message), **algorithm._place_of(each.line)._asdict())
        for each in report.findings
    ]
    return replace(report, findings=findings)


def simulate(
    algorithm: Algorithm,
    ranks: int | None = None,
    *,
    size: int | str | None = None,
    counts: Counts = None,
    library: str | None = None,
    network: Network | Path | None = None,
    latency: str | None = None,
    bandwidth: str | None = None,
    dtype: str = "float32",
    op: str = "sum",
    data: bool = True,
    root: int | None = None,
    in_place: bool = False,
    ranks_per_node: int | None = None,
    parameters: Parameters = None,
) -> Simulation:
    """Replay a schedule with real data, unless `data` is false, and predict its time.

    `size` is the larger of a rank's buffers, in bytes or as "64K"; by default "1M". With no `network`, each rank has
    one link, of `latency` (default: "2us") and `bandwidth` (default: "100Gbit").

    It also times an MSCCL++ plan, with no replay.

    `counts` makes the call uneven: a number of elements for each rank, a matrix with a row for each sender, or what
    `--counts` takes. With `library="nccl"`, `algorithm` is a collective, and the time is of what NCCL would run.
    """
    links = {key: value for key, value in {"latency": latency, "bandwidth": bandwidth}.items() if value is not None}
    run: dict[str, object] = {
        "size": size,
        "counts": counts,
        "library": library,
        "dtype": dtype,
        "op": op,
        "ranks_per_node": ranks_per_node,
        **network_arguments(network),
        **links,
    }
    result, schedule = _call(
        "simulate", algorithm, parameters, ranks=ranks, root=root, in_place=in_place, data=data, **run
    )
    if schedule is None:
        is_text = isinstance(algorithm, str) and form_of(algorithm) == "plan"
        run |= {"algorithm": "<plan>", "plan": algorithm} if is_text else {"algorithm": algorithm}
        run |= {"ranks": ranks, "root": root}
    return from_json(
        Simulation, result, _draw=lambda what: Picture(call("simulate", schedule, draws=True, **run)[0][what])
    )


def synthesize(
    collective: str,
    network: Network | Path,
    *,
    size: int | str | None = None,
    counts: Counts = None,
    ranks: int | None = None,
    root: int = 0,
    in_place: bool = False,
    ranks_per_node: int | None = None,
    chunks: int | None = None,
    target: str | None = None,
) -> Synthesis:
    """Find the fastest schedule for calls of this size (default: "256M"), or with these `counts`, as in `simulate`.

    The ranks default to all that the network holds. With the `target` "mscclpp", it finds the fastest plan.
    """
    layout = {"ranks": ranks, "root": root, "in_place": in_place, "ranks_per_node": ranks_per_node}
    amounts = {"size": size, "counts": counts, "chunks": chunks, "target": target}
    result, handle = call("synthesise", collective=collective, **amounts, **layout, **network_arguments(network))
    return from_json(Synthesis, result, schedule=schedule_from(result["schedule"], handle))


def draw_plan(plan: Path, *, only: Sequence[int] = ()) -> Picture:
    """The operations of an MSCCL++ plan, given as its path or text, with its faults in red. It needs Graphviz."""
    if form_of(plan) == "name" and not str(plan).lower().endswith(".json"):
        raise UsageError(f"{plan} is no plan in a .json file; a schedule has its own `draw`")
    return Picture(_call("draw", plan, None, only=list(only))[0])
