#include "runtime/dropin/front/roll_call.h"

#include <stdio.h>

enum { kNobody = -1 };

/// The ranks without a mark split the others into subtrees, each of which has such a rank as a neighbour.
bool collc_all_are_present(const struct collc_roll_call* call) {
  enum { kChildren = 2, kParent = kChildren };
  const int neighbours[] = {2 * call->rank + 1, 2 * call->rank + 2,
                            call->rank > 0 ? (call->rank - 1) / 2 : -1};
  bool answers[] = {false, false, false};
  int absent = kNobody;
  for (int i = 0; i <= kParent; ++i) {
    if (neighbours[i] < 0 || neighbours[i] >= call->size) continue;
    const uint64_t mark = call->mark_of(call->context, neighbours[i]);
    answers[i] = mark != 0;
    if (mark != call->mark) absent = neighbours[i];
  }
  for (int i = 0; i < kChildren; ++i) {
    int below = neighbours[i];
    if (answers[i]) call->receive(call->context, neighbours[i], &below);
    if (answers[i] && below != kNobody) absent = below;
  }
  if (answers[kParent]) {
    call->send(call->context, neighbours[kParent], absent);
    absent = neighbours[kParent];
    call->receive(call->context, neighbours[kParent], &absent);
  }
  for (int i = 0; i < kChildren; ++i) {
    if (answers[i]) call->send(call->context, neighbours[i], absent);
  }
  // There may be thousands of subtrees. One speaks if the rank before its top, too, is absent.
  const bool is_top = !answers[kParent];
  if (absent != kNobody && is_top && (call->rank == 0 || call->mark_of(call->context, call->rank - 1) == 0))
    collc_warn_of_absence(absent);
  return absent == kNobody;
}

void collc_warn_of_absence(int rank) {
  fprintf(stderr,
          "collc: warning: collectives go to MPI, since rank %d does not have this drop-in, with the same "
          "version and priority; note that mpirun's -x holds only up to the next colon\n",
          rank);
}

uint64_t collc_mark(int priority) { return (uint64_t)(uint32_t)priority << 32 | COLLC_VERSION_NUMBER; }
