#include "runtime/dropin/disabled_calls.h"

#include <fmt/core.h>

#include <algorithm>

#include "collc/error.h"
#include "compiler/support/text.h"
#include "compiler/support/units.h"
#include "runtime/dropin/functions.h"

namespace collc::dropin {

DisabledCalls::DisabledCalls(std::string_view list) {
  for (std::size_t begin = 0, end = 0; begin < list.size(); begin = end + 1) {
    end = std::min(list.find(',', begin), list.size());
    const std::string_view entry = trimmed(list.substr(begin, end - begin));
    try {
      if (!entry.empty()) add(entry);
    } catch (const UsageError& error) {
      throw UsageError(fmt::format("COLLC_DISABLE has {}: {}", in_quotes(entry), error.what()));
    }
  }
}

void DisabledCalls::add(std::string_view entry) {
  const std::size_t colon = std::min(entry.find(':'), entry.size());
  std::string name = lower_case(trimmed(entry.substr(0, colon)));
  if (name.starts_with("mpi_")) name.erase(0, 4);
  if (name == "broadcast") name = "bcast";
  std::size_t min_bytes = 0;
  std::size_t max_bytes = SIZE_MAX;
  if (colon < entry.size()) {
    const std::string_view sizes = entry.substr(colon + 1);
    const std::size_t dash = sizes.find('-');
    if (dash == std::string_view::npos) throw UsageError("sizes are a range, such as 0-4K or 1M-");
    const std::string_view first = trimmed(sizes.substr(0, dash));
    const std::string_view last = trimmed(sizes.substr(dash + 1));
    if (!first.empty()) min_bytes = parse_size(first);
    if (!last.empty()) max_bytes = parse_size(last);
    if (min_bytes > max_bytes) throw UsageError("the first size is above the last");
  }
  if (name == "all") {
    for (int function = 0; function < collc_function_count; ++function)
      entries_.push_back({static_cast<collc_function>(function), min_bytes, max_bytes});
    return;
  }
  const auto function = static_cast<collc_function>(position_among(kFunctionNames, name, "a collective"));
  if (colon < entry.size() && !form_of(function).all_know_counts())
    throw UsageError("no rank knows the size of such a call, so it can be disabled only as a whole");
  entries_.push_back({function, min_bytes, max_bytes});
}

bool DisabledCalls::contains(collc_function function, std::optional<std::size_t> bytes) const {
  if (function == collc_barrier) bytes = 0;
  return std::ranges::any_of(entries_, [&](const Entry& entry) {
    return entry.function == function && (bytes ? *bytes >= entry.min_bytes && *bytes <= entry.max_bytes
                                                : entry.min_bytes == 0 && entry.max_bytes == SIZE_MAX);
  });
}

}  // namespace collc::dropin
