#pragma once

#include <fmt/core.h>

#include "collc/error.h"
#include "compiler/cli/command_line.h"
#include "compiler/support/units.h"

namespace collc::cli {

/// -b, -e, -f and --size, as collrun spells them.
class SizeRange {
 public:
  explicit SizeRange(CommandLine& line) {
    line.size("-b,--minbytes,--min-bytes", first_, "The first size (default: 64)");
    line.size("-e,--maxbytes,--max-bytes", last_, "The last size (default: 64M)");
    line.integer("-f,--stepfactor,--factor", "K", factor_, 2, 1 << 20,
                 "Multiply the size by this (default: 4)");
    line.option("--size", "SIZE", "Or one size",
                [this](const std::string& text) { first_ = last_ = parse_size(text); });
    line.exclude("--size", "--minbytes");
    line.exclude("--size", "--maxbytes");
  }
  SizeRange(const SizeRange&) = delete;
  SizeRange& operator=(const SizeRange&) = delete;

  std::vector<std::int64_t> sizes() const {
    const std::int64_t first = first_.value_or(std::min<std::int64_t>(64, last_.value_or(64)));
    const std::int64_t last = last_.value_or(std::max<std::int64_t>(first, 64 << 20));
    if (first < 1 || first > last || last > (std::int64_t{1} << 40)) {
      throw UsageError(fmt::format("-b {} -e {} is no range of sizes within 1 byte and 1 TiB", first, last));
    }
    std::vector<std::int64_t> sizes;
    for (std::int64_t size = first; size <= last; size *= factor_) sizes.push_back(size);
    return sizes;
  }

 private:
  std::optional<std::int64_t> first_;
  std::optional<std::int64_t> last_;
  std::int64_t factor_ = 4;
};

}  // namespace collc::cli
