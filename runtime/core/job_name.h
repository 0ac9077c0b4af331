#pragma once

#include <optional>
#include <string>

namespace collc {

/// COLLC_JOB, or else what tells the launcher's job from all others. Empty unless one launcher has started
/// just `size` processes, since ranks that were started apart would not have the same.
std::string job_name_from_environment(int size);

/// The rank that a launcher of at least `size` processes has given this one. Where one launcher has started
/// another, the one with more processes counts.
std::optional<int> launchers_rank(int size);

}  // namespace collc
