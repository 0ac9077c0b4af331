import json
import subprocess
import sys

import collc
import pytest
from conftest import BUILD, ROOT, run

WIRE = {"latency": "0us", "bandwidth": "1GB/s"}
MB = 10**6
EXAMPLE = ROOT / "docs/examples/training.py"
# Ranks 0 and 1 are on one side of a slow link, which has a slower one beside it.
RACKS = """format = 1
topology = "links"
nodes = ["0", "1", "2", "3"]
link = [
  { between = ["0", "a"] }, { between = ["1", "a"] }, { between = ["2", "b"] }, { between = ["3", "b"] },
  { between = ["a", "b"], bandwidth = "1GB/s" },
  { between = ["a", "c"], bandwidth = "0.1GB/s" }, { between = ["c", "b"], bandwidth = "0.1GB/s" },
]
[network]
latency = "0us"
bandwidth = "1000GB/s"
"""
NAMELESS_RACKS = """format = 1
topology = "fat_tree"
ranks_per_node = 1
network = { latency = "1us", bandwidth = "1000GB/s" }
fat_tree = { nodes_per_leaf = 2, spines = 1, uplink_bandwidth = "1GB/s" }
"""


def milliseconds(workload, network=None, **options):
    return workload.simulate(network, **(options if network else WIRE | options)).time_us / 1000


def near(value):
    return pytest.approx(value, rel=0.05)


def collsim(*arguments):
    return json.loads(run(BUILD / "bin/collsim", *arguments, "--json"))


def across():
    """Two allreduces of two ranks, which each send 10 MB either way over the slow link."""
    workload = collc.Workload(4)
    workload.collective("allreduce", 10 * MB, [[0, 2], [1, 3]])
    return workload


def test_two_groups_share_a_link():
    alone = collc.Workload(4)
    alone.collective("allreduce", 10 * MB, [0, 2])
    assert milliseconds(alone, RACKS) == near(10)
    both = across().simulate(RACKS)
    assert both.time_us == near(20_000)
    assert both.calls[0]["time_us"] / both.calls[0]["count"] == near(20_000)
    assert both.busiest_links[0]["bytes"] == near(20 * MB)


def test_two_groups_in_turn_each_have_the_link():
    workload = collc.Workload(4)
    workload.collective("allreduce", 10 * MB, [0, 2])
    workload.compute("15ms", [1, 3])
    workload.collective("allreduce", 10 * MB, [1, 3])
    result = workload.simulate(RACKS)
    assert result.time_us == near(25_000)
    assert result.calls[0]["time_us"] / result.calls[0]["count"] == near(10_000)


@pytest.mark.parametrize(("computing", "total"), [(0, 10), (4, 10), (25, 25)])
def test_computation_hides_a_call(computing, total):
    workload = collc.Workload(2)
    pending = workload.collective("allreduce", 10 * MB, wait=False)
    workload.compute(computing / 1000)
    workload.wait(pending)
    result = workload.simulate(**WIRE)
    assert result.time_us == near(total * 1000)
    assert result.exposed_us == pytest.approx((total - computing) * 1000, abs=500)


def test_a_broadcast_waits_for_its_root_alone():
    workload = collc.Workload(2)
    workload.compute("5ms", 1, name="prepare")
    workload.collective("broadcast", 10 * MB, root=1)
    result = workload.simulate(**WIRE)
    assert result.time_us == near(15_000)
    assert result.critical_path["computing_us"] == near(5000)
    assert "prepare" in result.critical_path["steps"][0]["what"]
    assert result.by_rank[0]["late_us"] == near(5000)


def test_a_pipeline_of_messages_fills_and_drains():
    workload = collc.Workload(3)
    for _ in range(4):
        for stage in range(3):
            workload.compute("10ms", stage)
            if stage < 2:
                workload.wait(workload.send(MB, stage, stage + 1, wait=False), stage + 1)
    assert milliseconds(workload) == near((4 + 2) * 10 + 2)


def test_a_shift_sends_and_receives_at_once():
    workload = collc.Workload(4)
    workload.send(10 * MB, range(4), [1, 2, 3, 0])
    workload.compute("1ms")
    assert milliseconds(workload) == near(11)


def test_an_alltoallv_takes_as_long_as_its_busiest_rank():
    workload = collc.Workload(3)
    workload.alltoallv([[0, 0, 0], [6 * MB, 0, 0], [4 * MB, MB, 0]], dtype="uint8")
    assert milliseconds(workload) == near(10)


def test_what_ifs():
    assert milliseconds(across(), RACKS, order=[0, 2, 1, 3]) < 1
    assert milliseconds(across(), RACKS, fail=[("a", "b")]) == near(200)
    workload = across()
    workload.compute("10ms")
    assert milliseconds(workload, RACKS, slow={3: 2.5}) == near(45)
    with pytest.raises(collc.UsageError, match="no link between"):
        workload.simulate(RACKS, fail=[("0", "b")])


@pytest.mark.parametrize(("network", "summed", "gathered"), [("fat-tree", "512M", "256M"), ("dgx-a100", "32G", "4G")])
def test_calls_in_outline_agree_with_their_messages(network, summed, gathered):
    workload = collc.Workload(32)
    for _ in range(60):
        pending = workload.collective("allreduce", summed, [range(rank, 32, 8) for rank in range(8)], wait=False)
        workload.collective("allgather", gathered, [range(first, first + 8) for first in range(0, 32, 8)])
        workload.compute("1ms")
        workload.wait(pending)
    outline, detail = (workload.simulate(network, every_message=each) for each in (False, True))
    assert "in outline" in str(outline) and "in outline" not in str(detail)
    assert outline.time_us == near(detail.time_us)


def test_the_example_gives_the_same_time_as_chakra_traces(tmp_path):
    run(sys.executable, EXAMPLE, "--save", tmp_path / "traces/w")
    printed = run(sys.executable, EXAMPLE).splitlines()
    read_back = run(BUILD / "bin/collsim", "workload", tmp_path / "traces/w", "--network", "dgx-a100").splitlines()
    assert printed[2].startswith("time") and float(printed[2].split()[1]) == near(float(read_back[2].split()[1]))
    assert {"allreduce", "alltoall", "send"} <= {line.split()[0] for line in printed if line}


@pytest.mark.parametrize("racks", [RACKS, NAMELESS_RACKS], ids=["links", "fat_tree"])
def test_tuning_gains_what_it_says(tmp_path, racks):
    workload = collc.Workload(4)
    workload.collective("allreduce", "4M")
    workload.collective("broadcast", "1M", root=1)
    workload.save(tmp_path / "w")
    (tmp_path / "racks.toml").write_text(racks)
    on_racks = ["--network", tmp_path / "racks.toml", "--order", "0,2,1,3", "--no-model"]
    tuned = collsim("tune", "--workload", tmp_path / "w", *on_racks, "-o", tmp_path / "tuned")
    assert tuned["speedup"] > 1.5
    assert {row["collective"] for row in tuned["tables"][0]["choices"]} <= {"allreduce", "broadcast"}
    assert collsim("workload", tmp_path / "w", *on_racks)["time_us"] == tuned["untuned_time_us"]
    deployed = collsim("workload", tmp_path / "w", *on_racks, "--schedules", tmp_path / "tuned")
    assert deployed["time_us"] == tuned["time_us"]


def test_a_rank_that_skips_a_call_is_named(tmp_path):
    for calls in (1, 2):
        workload = collc.Workload(3)
        for _ in range(calls):
            workload.collective("allreduce", "1K", name="gradients")
        workload.save(tmp_path / f"w{calls}")
    (tmp_path / "w1.1.et").replace(tmp_path / "w2.1.et")
    command = [BUILD / "bin/collsim", "workload", tmp_path / "w2"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
    assert done.returncode == 1
    assert "gradients" in done.stderr and "rank 1 never joins" in done.stderr


@pytest.mark.parametrize(
    ("step", "complaint"),
    [
        (lambda w: w.compute(-1), r"test_workload.py:\d+: a computation takes from 0"),
        (lambda w: w.compute("2 furlongs"), "furlongs"),
        (lambda w: w.compute(1, 4), "no rank 4"),
        (lambda w: w.collective("allreduse", 8), "allreduse"),
        (lambda w: w.collective("allreduce", 8, [0, 0]), "rank 0 twice"),
        (lambda w: w.collective("allreduce", 8, []), "no ranks"),
        (lambda w: w.collective("broadcast", 8, [0, 1], root=2), "the root is 2"),
        (lambda w: w.collective("allreduce", "2000G"), "1 TiB"),
        (lambda w: w.alltoallv([[1, 2], [3, 4]]), "a row and a column"),
        (lambda w: w.alltoallv([[1, -2], [3, 4]], [0, 1]), "-2"),
        (lambda w: w.send(8, [0, 1], 2), "2 senders"),
        (lambda w: w.wait(collc.Workload(4).collective("barrier")), "another workload"),
    ],
)
def test_bad_steps_are_named(step, complaint):
    workload = collc.Workload(4)
    with pytest.raises(collc.UsageError, match=complaint):
        step(workload)
        workload.simulate()
