#pragma once

#include "collc/steps.h"
#include "compiler/schedule/schedule.h"

namespace collc {

/// People edit generated code, so the result needs verifying like any other.
Schedule to_schedule(const steps::Table& table);

}  // namespace collc
