from dataclasses import dataclass

from collc._native import Path, call
from collc._picture import Picture


@dataclass(frozen=True)
class Link:
    """A cable. Its bandwidth is in GB/s, each way."""

    between: tuple[str, str]
    bandwidth: float
    latency_us: float


class Network:
    """A model of a cluster.

    `source` is a preset such as "dgx1", a network file of ours or another tool's, or such a file's text. With none,
    every rank has one link to a switch. `hosts` repeats a file that describes one host. `latency` and `bandwidth`,
    such as "2us" and "100Gbit", are for links of which nothing else is said.
    """

    def __init__(
        self,
        source: Path | None = None,
        *,
        hosts: int | None = None,
        latency: str | None = None,
        bandwidth: str | None = None,
    ) -> None:
        self._arguments: dict[str, object] = {"hosts": hosts, "latency": latency, "bandwidth": bandwidth}
        is_text = isinstance(source, str) and "\n" in source
        self._arguments |= {"network": "network", "network_text": source} if is_text else {"network": source}
        facts, _ = call("network", **self._arguments)
        self.ranks: int = facts["ranks"]
        self.hosts: int = facts["hosts"]
        self.switches: int = facts["switches"]
        self.nodes: list[str] = facts["nodes"]
        self.links: list[Link] = [Link(**link | {"between": tuple(link["between"])}) for link in facts["links"]]

    def toml(self) -> str:
        """It as a network file of ours."""
        return str(call("network", **self._arguments, **{"as": "toml"})[0])

    def draw(self) -> Picture:
        """Its nodes, switches and links."""
        return Picture(call("network", **self._arguments, **{"as": "svg"})[0])

    def _repr_svg_(self) -> str:
        return self.draw().svg

    def __repr__(self) -> str:
        return f"Network(ranks={self.ranks}, hosts={self.hosts}, switches={self.switches}, links={len(self.links)})"


def network_arguments(network: Network | Path | None) -> dict[str, object]:
    if network is None:
        return {}
    is_file = not isinstance(network, Network) and "\n" not in str(network)
    return (
        {"network": network} if is_file else (network if isinstance(network, Network) else Network(network))._arguments
    )
