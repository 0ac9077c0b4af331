#pragma once

#include "runtime/dropin/dropin.h"
#include "runtime/dropin/neighborhood.h"

namespace collc::dropin {

/// Whether MPI should get the call, in order to report what is wrong with it through the communicator's error
/// handler. `accepts` is as in `collc_host`.
bool is_erroneous(const collc_arguments& arguments, int rank, int ranks,
                  decltype(collc_host::accepts) accepts);

bool is_erroneous(const collc_arguments& arguments, const Neighborhood& neighbors,
                  decltype(collc_host::accepts) accepts);

}  // namespace collc::dropin
