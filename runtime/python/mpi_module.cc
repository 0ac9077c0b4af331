// `collc._mpi`: finds the other ranks of an `mpirun`. It is apart, so that nothing else needs MPI.
#include "runtime/python/objects.h"
// It must come first.
#include <mutex>

#include "runtime/mpi/mpi_bootstrap.h"

namespace collc::python {
namespace {

/// MPI is started for one thread at a time, and an exchange does not hold the GIL.
std::mutex mpi_mutex;

/// Returns the rank, the size, and whether MPI was running already.
Object start(PyObject* /*arguments*/) {
  int is_running = 0;
  check_mpi(MPI_Initialized(&is_running), "tell whether it runs");
  if (is_running == 0) {
    const WithoutGil released;
    int provided = 0;
    check_mpi(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided), "start");
  }
  const MpiBootstrap world(MPI_COMM_WORLD);
  return checked(Py_BuildValue("iii", world.rank(), world.size(), is_running));
}

Object allgather(PyObject* arguments) {
  PyObject* mine = nullptr;
  parse(arguments, "O", &mine);
  const std::string_view bytes = bytes_in(mine);
  std::vector<std::string> all;
  {
    const WithoutGil released;
    const std::lock_guard lock(mpi_mutex);
    all = MpiBootstrap(MPI_COMM_WORLD).allgather(bytes);
  }
  Object list = checked(PyList_New(0));
  for (const std::string& each : all) {
    if (PyList_Append(list.get(), bytes_object(each).get()) != 0) throw PythonError();
  }
  return list;
}

/// If another thread is in an exchange, that keeps MPI moving.
Object progress(PyObject* /*arguments*/) {
  if (const std::unique_lock lock(mpi_mutex, std::try_to_lock); lock) keep_mpi_moving();
  return none();
}

Object finish(PyObject* /*arguments*/) {
  int is_finished = 0;
  check_mpi(MPI_Finalized(&is_finished), "tell whether it has ended");
  if (is_finished == 0) check_mpi(MPI_Finalize(), "end");
  return none();
}

}  // namespace

PyMODINIT_FUNC PyInit__mpi() {  // NOLINT(bugprone-reserved-identifier): Python asks for this name
  static std::array<PyMethodDef, 5> functions{{{"start", exposed<start>, METH_NOARGS, nullptr},
                                               {"allgather", exposed<allgather>, METH_VARARGS, nullptr},
                                               {"progress", exposed<progress>, METH_NOARGS, nullptr},
                                               {"finish", exposed<finish>, METH_NOARGS, nullptr}}};
  return make_module("collc._mpi", functions.data());
}

}  // namespace collc::python
