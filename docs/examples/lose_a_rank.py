"""Trains with DDP, loses a rank halfway, and finishes with the others.

torchrun ends all workers when one dies, so this starts its own. Their store is a file, which outlives any of them.
"""

import multiprocessing
import os
import signal
import tempfile

import collc.torch
import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel

RANKS = 4
STEPS = 200


def go_on_without_the_absent() -> None:
    while True:
        absent = collc.torch.absent_ranks()
        if not absent:
            raise RuntimeError("no rank is absent, so the failure has another cause")
        try:
            dist.shrink_group(absent, shrink_flags=dist.distributed_c10d.SHRINK_ABORT)
        except dist.DistBackendError:
            continue  # one more is lost
        return


def train(rank: int, store: str) -> None:
    dist.init_process_group("collc", f"file://{store}", rank=rank, world_size=RANKS)
    torch.manual_seed(rank)
    model = torch.nn.Linear(4, 1)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05)
    step = torch.zeros(1, dtype=torch.int64)
    while step < STEPS:
        try:
            # Some ranks may have finished the step that failed. All take the first one's step and weights.
            dist.broadcast(step, 0)
            parallel = DistributedDataParallel(model)
            while step < STEPS:
                if rank == 2 and step == STEPS // 2:
                    os.kill(os.getpid(), signal.SIGKILL)
                inputs = torch.randn(16, 4)
                optimizer.zero_grad()
                loss = torch.nn.functional.mse_loss(parallel(inputs), inputs.sum(1, keepdim=True))
                loss.backward()
                optimizer.step()
                step += 1
        except RuntimeError as error:
            parallel = None  # its hooks are on the model until it is gone
            if rank == 0:
                print(f"in step {step.item()}: {str(error).splitlines()[0]}")
            go_on_without_the_absent()
    weights = " ".join(f"{weight:.3f}" for weight in model.weight[0])
    print(f"rank {rank}, now {dist.get_rank()} of {dist.get_world_size()}, has learnt {weights}")
    dist.destroy_process_group()


if __name__ == "__main__":
    collc.torch.build()
    with tempfile.TemporaryDirectory() as folder:
        workers = [multiprocessing.Process(target=train, args=(rank, f"{folder}/store")) for rank in range(RANKS)]
        for worker in workers:
            worker.start()
        for worker in workers:
            worker.join()
