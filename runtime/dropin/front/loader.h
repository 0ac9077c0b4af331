#pragma once

#include "runtime/dropin/dropin.h"

/// Writes the folder of the file that this code is in, with links resolved, into `PATH_MAX` bytes.
bool collc_find_own_folder(char* folder);

/// Loads libcollc_dropin from `relative_folder` of that one. Null, after a warning, if it cannot.
const struct collc_dropin* collc_load_dropin(const char* relative_folder);

bool collc_is_reporting(void);

/// The next definition of a function of MPI, even if MPI was loaded privately, as by Python.
void* collc_find_next(const char* name);

/// Open MPI keeps its public interface within a series, but changes its internal structures between releases.
enum collc_likeness { collc_same_series, collc_same_release };
/// False, after a warning, if the process has another MPI than the one that this was built for.
bool collc_check_mpi(enum collc_likeness needed);
