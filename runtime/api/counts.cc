#include "collc/counts.h"

#include <fmt/core.h>

#include "runtime/api/group.h"

namespace collc {

Counts::Counts(const Numbers& counts, const Numbers* displacements) {
  if (displacements != nullptr && displacements->size() != counts.size())
    throw UsageError(
        fmt::format("there are {} counts, but {} displacements", counts.size(), displacements->size()));
  state_ = std::make_shared<const detail::Counts>(counts,
                                                  displacements != nullptr ? displacements->data() : nullptr);
}

}  // namespace collc
