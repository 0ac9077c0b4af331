import os
import signal
import threading

import collc
import numpy as np
import pytest

world = collc.Communicator(rank=int(os.environ["RANK"]), size=3, directory="meet")
world.barrier()
if world.rank == 0:
    os.kill(os.getpid(), signal.SIGKILL)
with pytest.raises(collc.PeerLostError) as lost:
    while True:
        world.barrier()
assert lost.value.absent_rank == 0

rest = world.shrink()
rest.allreduce(total := np.array([world.rank]))
assert (rest.world_ranks, rest.rank, total[0]) == ([1, 2], world.rank - 1, 3)

if rest.rank == 0:
    threading.Timer(0.1, rest.abort).start()
    with pytest.raises(collc.AbortedError) as aborted:
        rest.barrier()
    assert not aborted.value.is_echo
assert rest.shrink().size == 2
print("gone on")
