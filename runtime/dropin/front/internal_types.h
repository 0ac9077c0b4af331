#pragma once

#include "runtime/dropin/dropin.h"

/// As `collc_host::list_runs`.
bool collc_list_runs(MPI_Datatype type, collc_run_visitor* visit, void* context);
