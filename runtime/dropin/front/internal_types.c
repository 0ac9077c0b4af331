// Open MPI makes datatypes for its own collective calls, as on intercommunicators, and keeps no record of
// how.
#include "runtime/dropin/front/open_mpi.h"
// It must come first.
#include "ompi/datatype/ompi_datatype.h"
#include "opal/datatype/opal_convertor.h"
#include "runtime/dropin/front/internal_types.h"

bool collc_list_runs(MPI_Datatype type, collc_run_visitor* visit, void* context) {
  if (type->args != NULL || ompi_datatype_is_predefined(type)) return false;
  opal_convertor_t* convertor = opal_convertor_create(opal_local_arch, 0);
  // After a failure the runs do not add up to the type's size, which the caller checks.
  for (int is_done = opal_convertor_prepare_for_send(convertor, &type->super, 1, NULL); is_done == 0;) {
    struct iovec runs[64];
    uint32_t count = sizeof(runs) / sizeof(*runs);
    size_t bytes = 0;
    is_done = opal_convertor_raw(convertor, runs, &count, &bytes);
    for (uint32_t i = 0; i < count; ++i) visit(context, (MPI_Aint)runs[i].iov_base, runs[i].iov_len);
  }
  OBJ_RELEASE(convertor);
  return true;
}
