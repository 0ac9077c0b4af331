// The one part of the library that needs MPI.
#include "runtime/api/group.h"
#include "runtime/mpi/mpi_bootstrap.h"

namespace collc {
namespace {

MPI_Comm checked(MPI_Comm ranks) {
  int running = 0;
  int is_inter = 0;
  check_mpi(PMPI_Initialized(&running), "tell whether it runs");
  if (running == 0) throw UsageError("call MPI_Init before making a collc::Communicator");
  if (ranks == MPI_COMM_NULL) throw UsageError("cannot make a collc::Communicator from MPI_COMM_NULL");
  check_mpi(PMPI_Comm_test_inter(ranks, &is_inter), "examine a communicator");
  if (is_inter != 0) throw UsageError("cannot make a collc::Communicator from an intercommunicator");
  return ranks;
}

}  // namespace

Communicator::Communicator(MPI_Comm ranks, const CommunicatorOptions& options) {
  MpiBootstrap bootstrap(checked(ranks));
  Consensus consensus(bootstrap);
  group_ =
      std::make_shared<detail::Group>(bootstrap.connect(consensus, detail::team_options(consensus, options)));
}

}  // namespace collc
