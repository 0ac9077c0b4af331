"""The package as pip installs it, in a new environment away from the checkout."""

import importlib.util
import os
import re
import shutil
import socket
import sys
from pathlib import Path

import pytest
from conftest import BUILD, ROOT, needs_mpi, needs_runtime, run

MANUAL = (ROOT / "docs" / "python.md").read_text()
EXAMPLES = dict(re.findall(r"```python\n# (\w+\.py)\n(.*?)```", MANUAL, re.DOTALL))
COMMANDS = re.findall(r"```sh\n(.*?)\n```", MANUAL, re.DOTALL)


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    run(sys.executable, "-m", "venv", "--system-site-packages", folder, env=variables)
    pip = [folder / "bin" / "python", "-m", "pip", "-q"]
    run(*pip, "wheel", "--no-index", "-w", folder, "--config-settings", f"build-dir={BUILD}", ROOT, env=variables)
    run(*pip, "install", "--no-index", *folder.glob("*.whl"), env=variables)
    return variables | {"PATH": f"{folder}/bin:{variables['PATH']}", "VIRTUAL_ENV": str(folder)}


@needs_runtime
@pytest.mark.parametrize("command", COMMANDS)
def test_the_manuals_examples_run(environment, tmp_path, command):
    if "torchrun" in command and not importlib.util.find_spec("torch"):
        pytest.skip("PyTorch is not installed")
    for name, text in EXAMPLES.items():
        (tmp_path / name).write_text(text)
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    command = command.replace("torchrun", f"python -m torch.distributed.run --master-port {port}")
    assert run(ROOT / "tools" / "loopback", "bash", "-ec", command, cwd=tmp_path, env=environment)


@needs_mpi
def test_the_commands_compile_simulate_and_run_a_ring(environment, tmp_path):
    for command in ("collc", "collsim", "collrun"):
        assert shutil.which(command, path=environment["PATH"]) == f"{environment['VIRTUAL_ENV']}/bin/{command}"
    commands = "collc compile allreduce/ring --ranks 2 -o ring.xml; collsim ring.xml; "
    commands += "collc-loopback mpirun -n 2 collrun ring.xml -e 1K"
    assert "0 wrong elements" in run("bash", "-ec", commands, cwd=tmp_path, env=environment)


@needs_mpi
def test_the_cluster_is_made_from_a_network(environment, tmp_path, cluster):
    command = "NETWORK=ethernet collc-cluster 2 1 collrun allreduce/ring --size 1K"
    assert "2 hosts" in run("bash", "-ec", command, cwd=tmp_path, env=environment)


def test_the_toolchain_needs_neither_ucx_nor_mpi(environment, tmp_path):
    installed = next(Path(environment["VIRTUAL_ENV"]).glob("lib/*/site-packages/collc"))
    assert not re.search("ucp|mpi|hwloc", run("ldd", installed / "_toolchain.abi3.so").replace(str(installed), ""))
    shutil.copytree(installed, tmp_path / "collc", ignore=shutil.ignore_patterns("_runtime.*", "_mpi.*"))
    program = "import collc; print(collc.check('allreduce/ring', 2).ok)\ntry: collc.Communicator()\n"
    program += "except collc.UsageError as error: print(error)"
    assert run(sys.executable, "-c", program, cwd=tmp_path, env=environment).split("\n")[:2] == [
        "True",
        "this collc cannot run collectives: it was built without UCX",
    ]


@pytest.mark.parametrize(("release", "output"), [("1.1", "line 1"), ("1.2", "done")])
def test_programs_of_every_release_run(environment, tmp_path, release, output):
    shutil.copytree(ROOT / "tests" / "fixtures" / release, tmp_path, dirs_exist_ok=True)
    assert run("python", "client.py", cwd=tmp_path, env=environment).strip() == output


def test_everything_public_has_a_docstring():
    import collc

    for name in set(collc.__all__) - {"__version__"}:
        thing = getattr(collc, name)
        members = [each for key, each in vars(thing).items() if callable(each) and not key.startswith("_")]
        assert all(each.__doc__ for each in [thing, *members]), name
