"""The network that RATE, DELAY, LINKS and NETWORK describe, and its routes."""

import contextlib
import json
import math
import os
import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

LEAST_BANDWIDTH = 1000.0  # a frame then takes over a second, and TCP would give up
LONGEST_DELAY = 10.0


class UsageError(Exception):
    """The variables describe no network that can be built."""


@dataclass(frozen=True)
class Link:
    ends: tuple[str, str]
    bandwidth: float  # bytes a second, each way
    delay: float  # seconds, each way


@dataclass
class Network:
    hosts: list[str]  # the names of h1, h2, ... in the links, where any other name is a switch
    links: list[Link] = field(default_factory=list)
    neighbours: dict[str, list[tuple[str, int]]] = field(default_factory=dict)  # with the link to each

    def join(self, a: str, b: str, bandwidth: float, delay: float) -> None:
        if a == b:
            raise UsageError(f"a link joins {a!r} to itself")
        if bandwidth < LEAST_BANDWIDTH:
            raise UsageError(f"the link from {a!r} to {b!r} is slower than {LEAST_BANDWIDTH / 125:g}kbit")
        if delay > LONGEST_DELAY:
            raise UsageError(f"the link from {a!r} to {b!r} has a delay of over {LONGEST_DELAY:g} s")
        for here, there in ((a, b), (b, a)):
            self.neighbours.setdefault(here, []).append((there, len(self.links)))
        self.links.append(Link((a, b), bandwidth, delay))

    def links_towards(self, target: str) -> dict[str, int]:
        """For all that reach `target`, the first link of a route with the fewest hops.

        The search spreads out from the target, and tries links in the order in which they were listed.
        """
        first_links: dict[str, int] = {}
        reached = [target]
        for here in reached:
            for there, link in self.neighbours.get(here, []):
                if there != target and there not in first_links:
                    first_links[there] = link
                    reached.append(there)
        return first_links


def parse_rate(text: str, variable: str) -> float:
    """Bytes a second, from tc's spelling, in which `bps` means bytes."""
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+)(?:([kmgt])(i?))?(bit|bps)", text.lower())
    if not match or float(match[1]) == 0:
        raise UsageError(f"{variable}: {text!r} is not a rate, such as 500mbit")
    scale = math.pow(1024 if match[3] else 1000, " kmgt".index(match[2] or " "))
    return float(match[1]) * scale / (8 if match[4] == "bit" else 1)


def parse_delay(text: str) -> float:
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+)(?:ms)?", text)
    if not match:
        raise UsageError(f"DELAY: {text!r} is not a number of milliseconds")
    return float(match[1]) / 1000


def from_list(words: list[str], hosts: int, usual_bandwidth: float, delay: float) -> Network:
    network = Network([f"h{host + 1}" for host in range(hosts)])
    for word in words:
        match = re.fullmatch(r"([\w.]+)-([\w.]+)(?::(.*))?", word)
        if not match:
            raise UsageError(f"LINKS: {word!r} is not a link, such as h1-s1:200mbit")
        bandwidth = usual_bandwidth if match[3] is None else parse_rate(match[3], "LINKS")
        network.join(match[1], match[2], bandwidth, delay)
    return network


def describe(path: str, *options: str) -> Any:
    """What collsim makes of a network file. It raises CalledProcessError if collsim refuses."""
    top = Path(__file__).resolve().parents[2]
    built, installed = top / "build/bin/collsim", top / "../../bin/collsim"
    collsim = os.environ.get("COLLSIM") or (installed if top.parent.name == "share" else built)
    try:
        command = [collsim, "network", path, "--json", *options]
        return json.loads(subprocess.run(command, capture_output=True, text=True, check=True).stdout)
    except OSError as error:
        raise UsageError(f"NETWORK: cannot run {collsim}: {error.strerror}; build it, or set COLLSIM") from error


def grown(path: str, nodes: int) -> Any:
    """With at least so many nodes, if it can grow."""
    described = describe(path)
    if len(described["nodes"]) < nodes:
        with contextlib.suppress(subprocess.CalledProcessError):
            return describe(path, "--hosts", str(math.ceil(nodes * described["hosts"] / len(described["nodes"]))))
    return described


def from_file(path: str, hosts: int, delay: float) -> Network:
    try:
        described = grown(path, hosts)
        network = Network(described["nodes"][:hosts])
        for link in described["links"]:
            a, b = link["between"]
            bandwidth = math.inf if link["bandwidth"] is None else link["bandwidth"] * 1e9  # JSON has no infinity
            network.join(a, b, bandwidth, link["latency_us"] * 1e-6 + delay)
    except (subprocess.CalledProcessError, ValueError, KeyError, TypeError) as error:
        cause = getattr(error, "stderr", "")
        raise UsageError(f"NETWORK: collsim gave no list of links for {path!r}\n{cause}".strip()) from error
    if len(network.hosts) < hosts:
        raise UsageError(f"NETWORK: {path!r} has too few nodes for {hosts} hosts: {len(network.hosts)}")
    return network


def from_environment(hosts: int) -> Network:
    rate, delay, links, path = (os.environ.get(name, "") for name in ("RATE", "DELAY", "LINKS", "NETWORK"))
    seconds = parse_delay(delay) if delay else 0
    if path and (links or rate):
        raise UsageError(f"NETWORK gives the links and their rates; unset {'LINKS' if links else 'RATE'}")
    if path:
        network = from_file(path, hosts, seconds)
    else:
        words = links.split() or [f"h{host + 1}-switch" for host in range(hosts)]
        network = from_list(words, hosts, parse_rate(rate, "RATE") if rate else math.inf, seconds)
    first, *others = network.hosts
    reached = network.links_towards(first)
    for host in others:
        if host not in reached:
            raise UsageError(f"the links give no route from {host!r} to {first!r}")
    return network
