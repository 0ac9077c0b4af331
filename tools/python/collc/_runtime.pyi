from collections.abc import Callable, Iterable

def connect(
    rank: int,
    size: int,
    exchange: bytes | Callable[[bytes], Iterable[bytes]],
    poll: Callable[[], object] | None,
    schedules: bytes,
    transport: str,
    timeout: float,
    job: str,
    /,
) -> tuple[object, int, int]: ...
def split(ranks: object, color: int, key: int, /) -> tuple[object, int, int]: ...
def abort(ranks: object, /) -> None: ...
def shrink(ranks: object, excluded: Iterable[int], /) -> tuple[object, int, int]: ...
def world_ranks(ranks: object, /) -> list[int]: ...
def load(ranks: object, form: str, content: bytes, root: int, /) -> object: ...
def call(
    ranks: object,
    what: object,
    input: object,
    output: object,
    op: str,
    root: int,
    dtype: str | None,
    blocks: bool,
    sent: object = None,
    received: object = None,
    /,
) -> object: ...
def advance(request: object, waits: bool, /) -> bool: ...
def interface() -> object: ...
def drain() -> None: ...
