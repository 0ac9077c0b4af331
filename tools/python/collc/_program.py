"""Algorithms from Python calls. Each call becomes one line of a `.coll` program, and remembers where it was made."""

import inspect
import linecache
import operator
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import NamedTuple, SupportsIndex, Union

from collc._errors import ScheduleError, UsageError

Integers = Union[SupportsIndex, Iterable["Integers"]]
# From each member to its parent. The root is its own, or is no key.
Tree = Mapping[int, int]

FILE_NAME = "<program>"


class Place(NamedTuple):
    file: str
    line: int


def caller() -> Place:
    """Where the user's program has called this package."""
    frame = inspect.currentframe()
    while frame is not None and frame.f_globals.get("__package__") == __package__:
        frame = frame.f_back
    return Place(frame.f_code.co_filename, frame.f_lineno) if frame else Place(FILE_NAME, 0)


def _spelled(value: Integers) -> str:
    if isinstance(value, range) and value.step == 1 and value:
        return f"({value.start}..{value.stop})"
    if isinstance(value, Iterable) and not isinstance(value, str):
        return f"[{', '.join(map(_spelled, value))}]"
    return f"({number})" if (number := operator.index(value)) < 0 else str(number)  # type: ignore[arg-type]


def _spelled_tree(parents: Tree) -> str:
    members = list(dict.fromkeys([*parents, *parents.values()]))
    return f"tree({_spelled(members)}, {_spelled([parents.get(member, member) for member in members])})"


class Program:
    """An algorithm for one number of ranks, built from calls that mirror the language's statements.

    `collective` is a built-in one, or a name of your own that `input` and `output` then define. `chunks` is how many
    a block has. Pass it to `compile`, `check`, `simulate` or `Communicator.load`.
    """

    def __init__(self, collective: str, ranks: int, *, chunks: int = 1, root: int = 0) -> None:
        if not (collective.isidentifier() and collective.isascii()):
            raise UsageError(f"{collective!r} cannot be the name of a collective")
        self.collective = collective
        self.ranks = operator.index(ranks)
        self.chunks = operator.index(chunks)
        self.root = operator.index(root)
        self._made_at = caller()
        self._definition: list[tuple[str, Place]] = []
        self._statements: list[tuple[str, Place]] = []
        self._depth = 1

    def block(self, rank: int, receiver: int | None = None) -> range:
        """The chunks of a rank's block, or in an alltoall of the one that it has for `receiver`."""
        if receiver is not None and not (0 <= rank < self.ranks and 0 <= receiver < self.ranks):
            raise UsageError(f"block({rank}, {receiver}): the ranks are 0 to {self.ranks - 1}")
        number = rank if receiver is None else rank * self.ranks + receiver
        return range(number * self.chunks, (number + 1) * self.chunks)

    def send(
        self,
        chunks: Integers,
        from_: int | None = None,
        to: Integers | None = None,
        *,
        along: Iterable[int] | None = None,
        down: Tree | None = None,
    ) -> None:
        """Copy chunks from one rank to another or several, along a path, or down a tree."""
        self._transfer("send", chunks, from_, ("to", to), along, ("down", down))

    def reduce(
        self,
        chunks: Integers,
        from_: Integers | None = None,
        into: int | None = None,
        *,
        along: Iterable[int] | None = None,
        up: Tree | None = None,
    ) -> None:
        """Combine one rank's chunks into another's, or fold those of a list; along a path; or up a tree."""
        self._transfer("reduce", chunks, from_, ("into", into), along, ("up", up))

    def round(self) -> AbstractContextManager[None]:
        """Within it, transfers read what was there before it."""
        return self._nested("round", caller())

    def sequence(self) -> AbstractContextManager[None]:
        """Within it, transfers are expected to arrive in the order in which they are written."""
        return self._nested("sequence", caller())

    def channel(self, number: int) -> AbstractContextManager[None]:
        """Within it, transfers have connections of their own."""
        return self._nested(f"channel {_spelled(number)}", caller())

    def input(self, rank: int, chunks: Integers) -> None:
        """For a collective of your own: the next chunks of this rank's input."""
        self._definition.append((f"  if rank == {_spelled(rank)} {{ input {_spelled(chunks)} }}", caller()))

    def output(self, rank: int, chunks: Integers, from_: Integers | None = None) -> None:
        """For a collective of your own: the next chunks of this rank's output.

        They are reduced over the ranks given, or else over all whose input has them.
        """
        what = _spelled(chunks) + ("" if from_ is None else f" from {_spelled(from_)}")
        self._definition.append((f"  if rank == {_spelled(rank)} {{ output {what} }}", caller()))

    def source(self) -> str:
        """It as a `.coll` program."""
        return "".join(text + "\n" for text, _ in self._lines())

    def _transfer(
        self,
        verb: str,
        chunks: Integers,
        source: Integers | None,
        target: tuple[str, Integers | None],
        path: Iterable[int] | None,
        tree: tuple[str, Tree | None],
    ) -> None:
        match source, target[1], path, tree[1]:
            case None, None, None, parents if parents is not None:
                way = f"{tree[0]} {_spelled_tree(parents)}"
            case None, None, _, None if path is not None:
                way = f"along {_spelled(path)}"
            case _, receiver, None, None if source is not None and receiver is not None:
                way = f"from {_spelled(source)} {target[0]} {_spelled(receiver)}"
            case _:
                raise TypeError(f"{verb} takes either from_ and {target[0]}, or along, or {tree[0]}")
        self._add(f"{verb} {_spelled(chunks)} {way}", caller())

    def _add(self, text: str, place: Place) -> None:
        self._statements.append(("  " * self._depth + text, place))

    @contextmanager
    def _nested(self, head: str, place: Place) -> Iterator[None]:
        self._add(head + " {", place)
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1
            self._add("}", place)

    def _lines(self) -> list[tuple[str, Place]]:
        def block(head: str, body: list[tuple[str, Place]]) -> list[tuple[str, Place]]:
            return [(head + " {", self._made_at), *body, ("}", self._made_at)]

        requirement = f'require ranks == {self.ranks}, "this program is for {self.ranks} ranks"'
        chunks = "" if self.collective == "barrier" else f"(chunks = {self.chunks})"
        return [
            (requirement, self._made_at),
            *(block(f"collective {self.collective}(rank)", self._definition) if self._definition else []),
            *block(f"algorithm {self.collective}{chunks}", self._statements),
        ]

    def _place_of(self, line: int) -> Place:
        lines = self._lines()
        return lines[line - 1][1] if 0 < line <= len(lines) else self._made_at

    def _relocated(self, message: str) -> str:
        """With Python's lines in place of the program's."""

        def with_excerpt(found: re.Match[str]) -> str:
            file, line = self._place_of(int(found[1]))
            excerpt = linecache.getline(file, line).strip()
            return f"{file}:{line}{found[2]}" + (f"\n    {excerpt}" if excerpt else "")

        message = re.sub(r"(?<=\bline )\d+", lambda found: str(self._place_of(int(found[0])).line), message)
        message = re.sub(rf"{FILE_NAME}:(\d+):\d+(: .*)\n.*\n *\^", with_excerpt, message)
        return re.sub(
            rf"{FILE_NAME}:(\d+)(:\d+)?", lambda found: "{}:{}".format(*self._place_of(int(found[1]))), message
        )


@contextmanager
def errors_in(algorithm: object) -> Iterator[None]:
    """Makes the errors of a `Program` point at the Python that built it."""
    try:
        yield
    except ScheduleError as error:
        if not isinstance(algorithm, Program):
            raise
        raise ScheduleError(algorithm._relocated(str(error))) from None
