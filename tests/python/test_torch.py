import json
import sys

import pytest
from conftest import BUILD, ROOT, needs_mpi, needs_runtime, needs_torch, run

pytestmark = [needs_runtime, needs_torch]


@pytest.mark.parametrize("ranks", [2, 3, 4])
def test_every_operation_agrees_with_gloo(launch, ranks):
    assert all("all agree" in output for output in launch(ranks, "torch_operations.py"))


@needs_mpi
def test_every_operation_agrees_with_gloo_on_two_hosts(cluster):
    assert cluster(2, 2, "torch_operations.py").count("all agree") == 4


def test_training_comes_to_gloos_weights_and_is_recorded(launch, tmp_path):
    assert all("same weights" in output for output in launch(3, "torch_training.py", COLLC_PROFILE="run"))
    profile = json.loads(run(BUILD / "bin/collsim", "profile", tmp_path / "run", "--json"))
    assert {"allreduce", "allgather", "broadcast"} <= {row["collective"] for row in profile["calls"]}
    assert [rank["finished"] for rank in profile["by_rank"]] == [True] * 3
    slow = json.loads(run(BUILD / "bin/collsim", "workload", tmp_path / "run", "--bandwidth", "1MB/s", "--json"))
    gradient_bytes = 4 * (65 * 601 + 602 * 301 + 302 * 3)
    assert slow["exposed_us"] > 12 * gradient_bytes


@pytest.mark.parametrize(
    "case",
    [
        "futures_advance_by_themselves",
        "a_dead_rank_is_named",
        "the_time_out_applies",
        "ctrl_c_ends_a_wait",
        "what_it_cannot_do_is_refused",
        "the_operator_sums_in_place",
        "calls_on_one_tensor_follow_each_other",
    ],
)
def test_behaviour(launch, case):
    assert "as expected" in launch(2, "torch_behaviour.py", case, exits=[0, -9 if "dead" in case else 0])[0]


@pytest.mark.parametrize(("order", "total"), [("0, 1, 2", 0.0), ("0, 2, 1", 1.0)])
def test_a_users_schedule_is_run(launch, tmp_path, order, total):
    (tmp_path / "mine").mkdir()
    program = f"algorithm allreduce(chunks = 1) {{ reduce 0 from [{order}] into 0; send 0 from 0 to world }}"
    (tmp_path / "mine" / "a.coll").write_text(program)
    outputs = launch(3, "torch_behaviour.py", "a_users_schedule_runs", COLLC_SCHEDULES="mine")
    assert f"the sum is {total}" in outputs[1]


@pytest.mark.parametrize(
    "case",
    [
        "a_shrink_that_misses_a_lost_rank_can_be_repeated",
        "a_group_splits_and_is_aborted_from_another_thread",
        "later_lives_read_no_earlier_keys",
    ],
)
def test_losses(launch, case):
    assert "as expected" in launch(3, "torch_losses.py", case, exits=[0, -9 if "lost" in case else 0, 0])[0]


def test_pytorchs_analyser_names_the_rank_that_skipped_a_call(launch, tmp_path):
    (tmp_path / "traces").mkdir()
    variables = {"TORCH_FR_DUMP_TEMP_FILE": "traces/rank_", "TORCH_FR_BUFFER_SIZE": "100"}
    launch(3, "torch_losses.py", "the_last_rank_skips_a_call", **variables)
    analyser = f"{sys.executable} -m torch.distributed.flight_recorder.fr_trace traces 2>&1"
    analysis = run("sh", "-c", analyser, cwd=tmp_path)
    assert "missing ranks: {2}" in analysis
    assert "the_last_rank_skips_a_call" in analysis


def test_the_example_finishes_its_training_without_a_rank(tmp_path):
    output = run(sys.executable, ROOT / "docs/examples/lose_a_rank.py", cwd=tmp_path)
    assert "lost rank 2" in output
    assert output.count("of 3, has learnt 1.000 1.000 1.000 1.000") == 3
