import json
import os
import signal
import threading
import time
import xml.etree.ElementTree as ET

import collc
import pytest
from conftest import BUILD, run

TWICE = "algorithm allreduce(chunks = 1) {\n  reduce 0 along world\n  reduce 0 from 0 into ranks - 1\n}\n"


def command(program, *arguments):
    return json.loads(run(BUILD / "bin" / program, *arguments, "--json"))


def test_compile_gives_what_the_command_does(tmp_path):
    schedule = collc.compile("allreduce/tree", 9, parameters={"arity": 3}, in_place=True)
    command("collc", "compile", "allreduce/tree:arity=3", "--ranks", "9", "--in-place", "-o", tmp_path / "a.xml")
    assert schedule.xml() == (tmp_path / "a.xml").read_text()
    assert (schedule.collective, schedule.ranks, schedule.chunks, schedule.in_place) == ("allreduce", 9, 4, True)
    assert "allreduce/tree" in collc.algorithms()


def test_a_schedule_is_read_back_from_a_file_a_folder_and_text(tmp_path):
    schedule = collc.compile("broadcast/binomial", 5, root=3)
    schedule.save(tmp_path / "a.xml")
    schedule.save(f"{tmp_path}/ranks/")
    for stored in (tmp_path / "a.xml", tmp_path / "ranks", schedule.xml()):
        again = collc.compile(stored)
        assert (again.root, again.steps) == (3, schedule.steps)
    assert collc.check(schedule.xml("rccl"), target="rccl", root=3).verdict in ("ok", "unchecked")


def test_check_reports_and_compile_raises(tmp_path):
    (tmp_path / "twice.coll").write_text(TWICE)
    report = collc.check(tmp_path / "twice.coll", 3)
    assert not report and report.verdict == "wrong-result" and report.findings[0].line == 3
    with pytest.raises(collc.ScheduleError) as raised:
        collc.compile(tmp_path / "twice.coll", 3)
    assert (raised.value.file, raised.value.line) == (str(tmp_path / "twice.coll"), 3)
    assert collc.check("<algo").verdict == "malformed"
    assert collc.check("allreduce/ring", 4).summary.rounds == 6


def test_simulate_gives_what_the_command_does():
    expected = command("collsim", "allreduce/hierarchical", "--ranks", "16", "--size", "4M", "--network", "fat-tree")
    result = collc.simulate("allreduce/hierarchical", 16, size="4M", network="fat-tree")
    assert (result.time_us, result.lower_bound_us, result.wrong) == (expected["time_us"], expected["lower_bound_us"], 0)
    slow = collc.simulate(collc.compile("allreduce/ring", 4), size=4096, latency="1ms", data=False)
    assert slow.time_us == pytest.approx(6000, rel=0.01) and slow.wrong is None


def test_synthesis_beats_the_built_in_algorithms_and_has_a_source():
    network = collc.Network("dgx1")
    found = collc.synthesize("allgather", network, size="64M")
    assert found.lower_bound_us <= found.time_us < found.built_in_time_us
    assert collc.simulate(found.schedule, size="64M", network=network, data=False).time_us == pytest.approx(
        found.time_us
    )
    assert collc.check(found.source, 8).ok


def test_a_network_comes_from_a_preset_or_from_text():
    network = collc.Network("dgx1")
    again = collc.Network(network.toml())
    assert (again.ranks, [link.between for link in again.links]) == (8, [link.between for link in network.links])
    slurm = collc.Network("SwitchName=s Nodes=n[1-3]\n", bandwidth="100Gbit", latency="2us")
    assert slurm.nodes == ["n1", "n2", "n3"] and slurm.links[0].bandwidth == 12.5


def test_pictures_show_in_a_notebook(tmp_path):
    schedule = collc.compile("allreduce/ring", 3)
    run_of_it = collc.simulate(schedule)
    for shown in (schedule, schedule.draw(chunk=0), run_of_it.timeline(), run_of_it.link_load(), collc.Network("dgx1")):
        assert ET.fromstring(shown._repr_svg_()).tag.endswith("svg")
    assert collc.compile("allreduce/ring", 64)._repr_svg_() is None
    run_of_it.timeline().save(tmp_path / "a.svg")
    assert (tmp_path / "a.svg").read_text() == run_of_it.timeline().svg


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        (lambda: collc.compile("allreduce/ring"), "give ranks"),
        (lambda: collc.compile("allreduce/ring", 0), "ranks must be an integer from 1"),
        (lambda: collc.compile("allreduce/ring", 2**40), "ranks must be"),
        (lambda: collc.compile("allreduce/ring", 2.5), "not 2.5"),
        (lambda: collc.compile("allreduce/rnig", 2), "allreduce/ring"),
        (lambda: collc.compile("broadcast/binomial", 2, root=2), "root"),
        (lambda: collc.compile("allreduce/ring", 2, parameters={"x": 1}), "x"),
        (lambda: collc.compile(collc.compile("allreduce/ring", 2), 3), "for 2 ranks, not 3"),
        (lambda: collc.simulate("allreduce/ring", 2, size="lots"), "lots"),
        (lambda: collc.simulate("allreduce/ring", 2, size=float("nan")), "finite"),
        (lambda: collc.simulate("allreduce/ring", 2, op="band"), "does not apply"),
        (lambda: collc.synthesize("allreduce", "fat-tree"), "give ranks"),
        (lambda: collc.Network("no/such.toml"), "no/such.toml"),
    ],
)
def test_bad_arguments_are_named(call, complaint):
    with pytest.raises(collc.UsageError, match=complaint):
        call()


def test_long_work_lets_other_threads_run_and_ends_at_ctrl_c():
    threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        collc.compile("allreduce/ring", 700)
        pytest.fail("it was not interrupted")
    time.sleep(0.05)
    assert collc.check("allreduce/ring", 2).ok


def test_a_schedule_is_not_saved_over_what_it_was_made_from(tmp_path):
    texts = {
        "shape.coll": "def path() { return world }",
        "main.coll": 'import "shape"\nalgorithm broadcast { send 0 along path() }',
    }
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    schedule = collc.compile(tmp_path / "main.coll", 3)
    for name, text in texts.items():
        with pytest.raises(collc.UsageError, match="would overwrite a source"):
            schedule.save(tmp_path / name)
        assert (tmp_path / name).read_text() == text


def test_a_file_that_one_schedule_came_from_may_be_replaced_by_another(tmp_path):
    path = tmp_path / "a.xml"
    collc.compile("allreduce/ring", 3).save(path)
    assert collc.compile(path).ranks == 3
    collc.compile("allreduce/ring", 4).save(path)
    assert collc.compile(path).ranks == 4


def test_counts_and_nccl_give_what_the_commands_do(tmp_path):
    counts = [[(1 + sender) * 100_000 // (1 + receiver) for receiver in range(16)] for sender in range(16)]
    (tmp_path / "c.csv").write_text("\n".join(",".join(map(str, row)) for row in counts))
    job = ["--network", "dgx-a100", "--ranks", "16"]
    found = collc.synthesize("alltoallv", "dgx-a100", ranks=16, counts=counts)
    printed = command("collc", "synth", "alltoallv", "--counts", tmp_path / "c.csv", *job, "-o", tmp_path / "a.xml")
    assert found.time_us == printed["time_us"]
    assert collc.simulate(found.schedule, counts=counts, network="dgx-a100").wrong == 0
    theirs = collc.simulate("allreduce", 16, size="1M", network="dgx-a100", library="nccl")
    assert theirs.time_us == command("collsim", "allreduce", "--library", "nccl", "--size", "1M", *job)["time_us"]


def test_plans_are_exported_checked_timed_and_drawn(tmp_path):
    text = collc.compile("alltoall/direct", 4).plan(tmp_path / "p.json", ranks_per_node=2, size="64K")
    assert text == (tmp_path / "p.json").read_text() and json.loads(text)["protocol"] == "LL"
    assert collc.check(text).ok and collc.check(tmp_path / "p.json").ranks == 4
    timed = collc.simulate(text, size="64K", network="dgx-a100")
    assert timed.time_us == command("collsim", tmp_path / "p.json", "--size", "64K", "--network", "dgx-a100")["time_us"]
    assert "<svg" in timed.timeline().svg
    broken = text.replace('"use_double_scratch_buffer":true', '"use_double_scratch_buffer":false')
    assert collc.check(broken).verdict == "race" and "race on" in collc.draw_plan(broken).svg
    found = collc.synthesize("allreduce", "dgx-h100", ranks=8, size="32K", target="mscclpp")
    found.schedule.save(tmp_path / "q.json", target="mscclpp")
    assert collc.simulate(tmp_path / "q.json", size="32K", network="dgx-h100").time_us == found.time_us
