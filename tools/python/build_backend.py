"""What pip calls to build the package (PEP 517).

It runs CMake and packs the result. It needs no package itself, so it works on clusters with no way to an index.
`--config-settings build-dir=DIR` keeps the build there, and `cmake-args=...` passes options on.
"""

import base64
import hashlib
import os
import re
import shlex
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
import tomllib
import zipfile
from io import BytesIO
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
Settings = dict[str, str] | None


def _version() -> str:
    return str(re.findall(r"project\(collc VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[0])


def _metadata() -> bytes:
    project: dict[str, str] = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    return (
        f"Metadata-Version: 2.2\nName: collc\nVersion: {_version()}\nSummary: {project['description']}\n"
        f"Requires-Python: {project['requires-python']}\nDescription-Content-Type: text/markdown\n\n"
    ).encode() + (ROOT / project["readme"]).read_bytes()


def _files_in(folder: Path, prefix: str = "") -> dict[str, Path]:
    files = (path for path in sorted(folder.rglob("*")) if path.is_file() and path.suffix != ".pyc")
    return {prefix + str(path.relative_to(folder)): path for path in files}


def _build(folder: Path, options: list[str]) -> dict[str, Path]:
    """The package's files, by their names in a wheel."""
    if not (folder / "CMakeCache.txt").exists():
        options = [f"-DPython3_EXECUTABLE={sys.executable}", *options]
    jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", str(len(os.sched_getaffinity(0))))
    try:
        subprocess.run(["cmake", "-S", ROOT, "-B", folder, "-DCOLLC_BUILD_PYTHON=ON", *options], check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"{error}\nBuilding collc needs CMake and some libraries: `tools/install-packages build` has them.")
    subprocess.run(["cmake", "--build", folder, "--target", "python_package", "--parallel", jobs], check=True)
    return _files_in(folder / "python") | _files_in(folder / "wheel", f"collc-{_version()}.data/")


def _record_line(name: str, content: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(content)}\n"


def build_wheel(wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None) -> str:
    settings = config_settings or {}
    with tempfile.TemporaryDirectory() as temporary:
        paths = _build(ROOT / settings.get("build-dir", temporary), shlex.split(settings.get("cmake-args", "")))
        files = {name: path.read_bytes() for name, path in paths.items()}
        programs = {name for name, path in paths.items() if os.access(path, os.X_OK)}
    tag = "cp311-abi3-" + re.sub(r"[-.]", "_", sysconfig.get_platform())
    info = f"collc-{_version()}.dist-info"
    files[f"{info}/METADATA"] = _metadata()
    files[f"{info}/WHEEL"] = f"Wheel-Version: 1.0\nGenerator: collc\nRoot-Is-Purelib: false\nTag: {tag}\n".encode()
    record = "".join(_record_line(name, content) for name, content in files.items()) + f"{info}/RECORD,,\n"
    wheel = f"collc-{_version()}-{tag}.whl"
    with zipfile.ZipFile(Path(wheel_directory, wheel), "w") as archive:
        for name, content in {**files, f"{info}/RECORD": record.encode()}.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (0o100755 if name in programs else 0o100644) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return wheel


def build_sdist(sdist_directory: str, config_settings: Settings = None) -> str:
    top = f"collc-{_version()}"
    parts = "CMakeLists.txt README.md pyproject.toml algorithms compiler docs runtime sim tools"
    with tarfile.open(Path(sdist_directory, f"{top}.tar.gz"), "w:gz") as archive:
        for part in parts.split():
            archive.add(ROOT / part, f"{top}/{part}", filter=lambda each: None if "__pycache__" in each.name else each)
        entry = tarfile.TarInfo(f"{top}/PKG-INFO")
        entry.size = len(_metadata())
        archive.addfile(entry, BytesIO(_metadata()))
    return f"{top}.tar.gz"
