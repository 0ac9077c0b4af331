"""One case, by its name, on three ranks."""

import json
import os
import signal
import sys
import threading
import time
from datetime import timedelta

import collc.torch
import pytest
import torch
import torch.distributed as dist
from torch_world import join

rank = int(os.environ["RANK"])


def sum_of_ranks(group=None):
    dist.all_reduce(total := torch.tensor([rank]), group=group)
    return total.item()


def a_shrink_that_misses_a_lost_rank_can_be_repeated():
    join()
    dist.barrier()
    if rank == 1:
        os.kill(os.getpid(), signal.SIGKILL)
    if rank == 0:
        with pytest.raises(dist.DistBackendError, match=r"these are absent: \[1, 2\]"):
            dist.shrink_group([2])
        dist.shrink_group([1, 2])
        assert (sum_of_ranks(), dist.get_world_size()) == (0, 1)


def a_group_splits_and_is_aborted_from_another_thread():
    join()
    part = dist.group.WORLD.split_group([0, 2], timeout=timedelta(seconds=100))
    if rank == 1:
        assert part is None
    else:
        part.allreduce(total := torch.tensor([rank])).wait()
        assert (total.item(), part.size(), part.rank()) == (2, 2, rank // 2)
    if rank == 0:
        threading.Timer(0.2, part.abort).start()
        with pytest.raises(dist.DistBackendError, match="aborted"):
            part.allreduce(total).wait()
    assert collc.torch.absent_ranks() == []
    assert sum_of_ranks() == 3


def the_last_rank_skips_a_call():
    join(seconds=20)
    dist.all_gather([torch.ones(2) for _ in range(3)], torch.ones(2))
    entry = json.loads(torch._C._distributed_c10d._dump_fr_trace_json())["entries"][-1]
    assert (entry["input_sizes"], entry["state"], entry["collective_seq_id"]) == ([[2]], "completed", 1)
    dist.distributed_c10d._set_pg_timeout(timedelta(seconds=2))
    if rank == 2:
        while not os.path.exists("traces/rank_2"):
            time.sleep(0.01)
        return time.sleep(0.5)
    with pytest.raises(dist.DistBackendError, match="rank 2 is in no call"):
        dist.all_reduce(torch.ones(7))


def later_lives_read_no_earlier_keys():
    def live(size, seconds=60):
        store = dist.FileStore("store", -1)
        dist.init_process_group("collc", store=store, rank=rank, world_size=size, timeout=timedelta(seconds=seconds))
        total = sum_of_ranks()
        dist.destroy_process_group()
        return total

    def meet(name):
        store = dist.FileStore("meetings", -1)
        store.set(f"{name} {rank}", "")
        store.wait([f"{name} {other}" for other in range(3)])

    for lonely in (0, 1):
        if rank == lonely:
            with pytest.raises(RuntimeError, match=r"(?i)timeout"):
                live(3, seconds=0.3)
            dist.distributed_c10d._world.group_count = 0  # as in a new process
        meet(lonely)
        assert live(3) == 3
    assert rank == 2 or live(2) == 1
    assert live(3) == 3


globals()[sys.argv[1]]()
print("as expected")
