"""Adds the back end's operations to the dumps of PyTorch's flight recorder, which has no other way in."""

import json
import pickle
from collections.abc import Callable
from operator import itemgetter
from typing import Any

import torch


def _merged(theirs: dict[str, Any], ours: bytes, *, entries: bool | None, only_active: bool | None) -> dict[str, Any]:
    record = pickle.loads(ours)
    theirs["pg_config"] = {**theirs.get("pg_config", {}), **record["pg_config"]}
    added = [entry for entry in record["entries"] if not (only_active and entry["state"] == "completed")]
    if entries is not False and added:
        theirs["entries"] = sorted([*theirs.get("entries", []), *added], key=itemgetter("time_created_ns"))
    return theirs


def feed_dumps(flight_record: Callable[[], bytes]) -> None:
    """`flight_record` gives ours, pickled."""
    c10d: Any = torch._C._distributed_c10d
    if not hasattr(c10d, "_dump_fr_trace"):  # older versions have one only for NCCL
        return
    as_pickle, as_json = c10d._dump_fr_trace, c10d._dump_fr_trace_json

    def dump(
        includeCollectives: bool | None = None, includeStackTraces: bool | None = None, onlyActive: bool | None = None
    ) -> bytes:
        theirs = pickle.loads(as_pickle(includeCollectives, includeStackTraces, onlyActive))
        whole = _merged(theirs, flight_record(), entries=includeCollectives, only_active=onlyActive)
        return pickle.dumps(whole)

    def dump_json(includeCollectives: bool | None = None, onlyActive: bool | None = None) -> bytes:
        theirs = json.loads(as_json(includeCollectives, onlyActive))
        whole = _merged(theirs, flight_record(), entries=includeCollectives, only_active=onlyActive)
        return json.dumps(whole).encode()

    c10d._dump_fr_trace, c10d._dump_fr_trace_json = dump, dump_json
