"""An ordinary mpi4py program that checks its own results."""

import numpy as np
from mpi4py import MPI

world = MPI.COMM_WORLD
rank, size = world.Get_rank(), world.Get_size()

total = np.empty(100_000)
world.Allreduce(np.full(100_000, rank + 1.0), total)
assert (total == size * (size + 1) / 2).all()

swapped = np.empty(size, dtype=np.int32)
world.Alltoall(np.arange(size, dtype=np.int32) + 10 * rank, swapped)
assert swapped.tolist() == [10 * sender + rank for sender in range(size)]

assert world.bcast({"from": rank}, root=size - 1) == {"from": size - 1}
assert world.allgather(str(rank)) == [str(each) for each in range(size)]
world.Barrier()
