"""Rank 0 can join a barrier only once rank 1, which waits in it, has let MPI receive a message."""

import importlib
import sys

import collc

if sys.argv[1] == "mpi4py":
    importlib.import_module("mpi4py.MPI")
world = collc.Communicator(timeout=10)
mpi_world = importlib.import_module("mpi4py.MPI").COMM_WORLD

message = bytearray(b"hello" if world.rank == 0 else 5)
request = mpi_world.Irecv(message, source=0) if world.rank == 1 else None
world.barrier()
if world.rank == 0:
    mpi_world.Ssend(message, dest=1)
world.barrier()
if request is not None:
    request.Wait()
    print("received", message.decode())
