#pragma once

#include "runtime/dropin/dropin.h"

/// Of a call that was not declined. An MPI that has no class for a lost rank gets MPI_ERR_OTHER.
static inline int collc_error_class(enum collc_outcome outcome) {
  switch (outcome) {
    case collc_done:
      return MPI_SUCCESS;
    case collc_mismatch:
      return MPI_ERR_NOT_SAME;
#if defined(MPI_ERR_PROC_FAILED)
    case collc_lost_rank:
      return MPI_ERR_PROC_FAILED;
    case collc_revoked:
      return MPI_ERR_REVOKED;
#elif defined(MPIX_ERR_PROC_FAILED)
    case collc_lost_rank:
      return MPIX_ERR_PROC_FAILED;
    case collc_revoked:
      return MPIX_ERR_REVOKED;
#endif
    default:
      return MPI_ERR_OTHER;
  }
}
