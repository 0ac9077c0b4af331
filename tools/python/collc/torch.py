"""Importing this registers the back end "collc" with `torch.distributed`.

>>> import collc.torch
>>> torch.distributed.init_process_group("collc")

PyTorch has no stable ABI, so the back end's thin top layer is compiled for the version at hand, once, on first use.
`python -m collc.torch` does that beforehand.
"""

import atexit
import fcntl
import functools
import hashlib
import importlib.util
import os
import shlex
import subprocess
import sys
import sysconfig
from datetime import timedelta
from pathlib import Path
from types import ModuleType
from typing import Any

import torch
import torch.distributed

from collc._errors import UsageError
from collc._native import require_runtime
from collc._torch_flight import feed_dumps

__all__ = ["absent_ranks", "build"]

_SOURCE = Path(__file__).parent / "_source"
_MODULE = "collc_torch_backend"
_DEVICES = ["cpu", "cuda"]


def _compiler_command(output: Path) -> list[str]:
    from torch.utils import cpp_extension

    includes = [*cpp_extension.include_paths(), sysconfig.get_path("include")]
    libraries = cpp_extension.library_paths()
    return [
        *shlex.split(os.environ.get("CXX", "c++")),
        *["-std=c++20", "-O1", "-shared", "-fPIC", "-w", f"-I{_SOURCE}"],
        *(f"-isystem{folder}" for folder in includes),
        *_pybind11_flags(),
        str(_SOURCE / "runtime/python/torch/backend.cc"),
        *(f"-L{folder}" for folder in libraries),
        *["-lc10", "-ltorch_cpu", "-ltorch_python", "-o", str(output)],
    ]


def _pybind11_flags() -> list[str]:
    """Older versions of pybind11 share types only between modules that name the same compiler."""
    values = {name: getattr(torch._C, f"_PYBIND11_{name}", None) for name in ("COMPILER_TYPE", "STDLIB", "BUILD_ABI")}
    return [f'-DPYBIND11_{name}="{value}"' for name, value in values.items() if value is not None]


def build() -> Path:
    """Compile the back end for this PyTorch, unless that is done, and return its library.

    It is kept in TORCH_EXTENSIONS_DIR, or else in the user's cache.
    """
    if not torch.compiled_with_cxx11_abi():
        raise UsageError("collc needs a PyTorch with the C++11 ABI, as conda-forge's has, and PyPI's from 2.7 on")
    digest = hashlib.sha256(repr((torch.__version__, torch.version.git_version, torch.__file__, sys.version)).encode())
    for path in sorted(_SOURCE.rglob("*.*")):
        digest.update(path.read_bytes())
    cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "collc")
    folder = Path(os.environ.get("TORCH_EXTENSIONS_DIR") or cache).expanduser()
    library = folder / f"{_MODULE}-{digest.hexdigest()[:16]}.so"
    if library.exists():
        return library
    unfinished = library.with_suffix(f".{os.uname().nodename}.part")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # All ranks come at once. The kernel frees the lock of one that dies.
        with library.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not library.exists():
                print(f"collc: compiling the back end for PyTorch {torch.__version__}, once", file=sys.stderr)
                subprocess.run(_compiler_command(unfinished), check=True, capture_output=True, text=True)
                unfinished.replace(library)
    except subprocess.CalledProcessError as error:
        raise UsageError(f"cannot compile the back end for this PyTorch:\n{error.stderr[:4000]}") from None
    except OSError as error:
        advice = "it needs a C++20 compiler (CXX), and a place to write (TORCH_EXTENSIONS_DIR)"
        raise UsageError(f"cannot compile the back end: {error}; {advice}") from None
    return library


@functools.cache
def _backend() -> ModuleType:
    specification = importlib.util.spec_from_file_location(_MODULE, build())
    assert specification is not None and specification.loader is not None
    module = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(module)
    feed_dumps(module.flight_record)
    return module


def _keep_shrunk_groups_ours() -> None:
    """`shrink_group` labels any back end as Gloo or NCCL, and DDP then crashes on casting ours to that."""
    c10d: Any = torch.distributed.distributed_c10d
    if not hasattr(c10d, "_create_shrunk_process_group"):  # older versions cannot shrink
        return
    create = c10d._create_shrunk_process_group

    def create_and_label(backend: Any, *arguments: Any, **options: Any) -> Any:
        group = create(backend, *arguments, **options)
        if backend.name() == "collc":
            for device in _DEVICES:
                group._register_backend(torch.device(device), c10d.ProcessGroup.BackendType.CUSTOM, backend)
            group._set_default_backend(c10d.ProcessGroup.BackendType.CUSTOM)
        return group

    c10d._create_shrunk_process_group = create_and_label


def absent_ranks(group: torch.distributed.ProcessGroup | None = None) -> list[int]:
    """The group's ranks that are lost, or that its error names as absent: the argument for `shrink_group`.

    All ranks that go on call it, and get the same list. On an absent rank it raises `DistBackendError`.
    """
    group = group or torch.distributed.distributed_c10d._get_default_group()
    absent: list[int] = _backend().absent_ranks(group._get_backend(group._device_types[0]))
    return absent


def _connect(store: Any, rank: int, size: int, timeout: timedelta) -> Any:
    require_runtime()
    from collc import _runtime

    # No thread of ours may hold a tensor once the interpreter ends.
    atexit.unregister(_runtime.drain)
    atexit.register(_runtime.drain)
    return _backend().connect(_runtime.interface(), store, rank, size, timeout)


torch.distributed.Backend.register_backend("collc", _connect, devices=_DEVICES)
_keep_shrunk_groups_ours()

if __name__ == "__main__":
    print(build())
