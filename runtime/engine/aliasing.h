#pragma once

#include "compiler/schedule/schedule.h"

namespace collc {

/// Whether a rank's part of a schedule for two separate buffers stays right if they are one: every chunk of
/// the input must be read before that chunk of the output is written. The two are equally large, and the part
/// must not write to its input. Where it cannot tell, it says no.
bool may_alias(const Rank& part, CollectiveKind kind, int chunks);

}  // namespace collc
