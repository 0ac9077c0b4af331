import sys

import pytest
from conftest import RANKS, ROOT, needs_mpi, needs_runtime, run

pytestmark = needs_runtime
MPIRUN = [ROOT / "tools" / "loopback", "mpirun", "-n", "3"]


@pytest.mark.parametrize("ranks", [2, 5])
def test_every_collective_without_mpi(launch, ranks):
    assert all("is done" in output for output in launch(ranks, "numpy_collectives.py"))


def test_a_process_on_its_own_is_one_rank():
    assert "rank 0 of 1 is done" in run(sys.executable, RANKS / "numpy_collectives.py")


@needs_mpi
def test_every_collective_under_mpirun():
    assert run(*MPIRUN, sys.executable, RANKS / "numpy_collectives.py").count("of 3 is done") == 3


@needs_mpi
def test_every_collective_beside_mpi4py():
    assert run(*MPIRUN, "/usr/bin/python3", RANKS / "numpy_collectives.py", "--mpi4py").count("of 3 is done") == 3


@needs_mpi
@pytest.mark.parametrize("starter", ["collc", "mpi4py"])
def test_a_waiting_rank_keeps_mpi_moving(starter):
    assert "received hello" in run(*MPIRUN, "/usr/bin/python3", RANKS / "mpi_progress.py", starter)


@needs_mpi
def test_every_collective_on_two_hosts(cluster):
    assert cluster(2, 2, "numpy_collectives.py").count("of 4 is done") == 4


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("dead", "PeerLostError: lost rank 1"),
        ("late", "TimeoutError"),
        ("mismatch", "MismatchError"),
        ("interrupted", "KeyboardInterrupt"),
    ],
)
def test_a_failure_is_an_exception(launch, fault, message):
    assert message in launch(2, "numpy_failures.py", fault, exits=[0, -9 if fault == "dead" else 0])[0]


def test_ctrl_c_ends_the_wait_for_other_ranks(launch):
    assert "KeyboardInterrupt" in launch(1, "numpy_failures.py", "interrupted-set-up")[0]


def test_the_survivors_shrink_and_abort(launch):
    assert all("gone on" in output for output in launch(3, "numpy_shrink.py", exits=[-9, 0, 0])[1:])
