import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("BUILD", ROOT / "build"))
RANKS = Path(__file__).parent / "ranks"

sys.path.insert(0, str(BUILD / "python"))
os.environ |= {
    "PYTHONPATH": str(BUILD / "python"),
    "PYTHONDONTWRITEBYTECODE": "1",
    "TORCH_EXTENSIONS_DIR": str(BUILD / "torch"),
    "COLLC_FLIGHT_RECORDS": "records",
    "UCX_NET_DEVICES": "lo",
    "GLOO_SOCKET_IFNAME": "lo",
    "OMP_NUM_THREADS": "1",
}

needs_runtime = pytest.mark.skipif(not (BUILD / "python/collc/_runtime.abi3.so").exists(), reason="built without UCX")
needs_mpi = pytest.mark.skipif(not (BUILD / "python/collc/_mpi.abi3.so").exists(), reason="built without MPI")
needs_torch = pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="PyTorch is not installed")


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def launch(tmp_path):
    """Runs a program of ranks/ with no launcher, and returns what each rank printed."""

    def start(ranks, program, *arguments, exits=None, **variables):
        processes = []
        try:
            for rank in range(ranks):
                environment = os.environ | {"RANK": str(rank), "WORLD_SIZE": str(ranks)} | variables
                with (tmp_path / f"out-{rank}").open("w") as out:
                    command = [sys.executable, RANKS / program, *arguments]
                    processes.append(subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=out, stderr=out))
            codes = [process.wait(timeout=400) for process in processes]
        finally:
            for process in processes:
                process.kill()
        outputs = [(tmp_path / f"out-{rank}").read_text() for rank in range(ranks)]
        assert codes == (exits or [0] * ranks), "\n".join(outputs)
        return outputs

    return start


@pytest.fixture
def cluster(tmp_path):
    command = ROOT / "tools" / "cluster"
    if subprocess.run([command, "1", "1", "true"], capture_output=True, timeout=60, check=False).returncode != 0:
        pytest.skip("network namespaces are not allowed here")
    exported = [word for name in ("PYTHONPATH", "TORCH_EXTENSIONS_DIR") for word in ("-x", name)]
    exported += ["-x", "GLOO_SOCKET_IFNAME=veth0", "-x", "UCX_NET_DEVICES=veth0"]
    return lambda hosts, each, program: run(
        command, str(hosts), str(each), *exported, sys.executable, RANKS / program, cwd=tmp_path
    )
