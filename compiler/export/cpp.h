#pragma once

#include <string>

#include "compiler/verify/verify.h"

namespace collc {

/// C++ that spells the schedule out in the terms of <collc/steps.h>. With no `function` name it is a whole
/// program; with one, it defines that function. Throws UsageError if the name is no identifier.
std::string to_cpp(const VerifiedSchedule& verified, const std::string& function);

}  // namespace collc
