#pragma once

#include <string>

namespace collc {

/// COLLC_JOB, or else what tells the launcher's job from all others. Empty unless one launcher has started
/// just `size` processes, since ranks that were started apart would not have the same.
std::string job_name_from_environment(int size);

}  // namespace collc
