// Finds the fastest algorithm for each size on a modelled network.
#pragma once

#include "compiler/compile.h"
#include "runtime/api/table.h"
#include "sim/routes.h"

namespace collc {

/// A schedule's predicted seconds at each of some sizes.
struct Curve {
  std::string name;
  std::vector<double> seconds;
};

/// Sizes are in floats. With `extrapolates`, a size of very many slices is timed from two smaller ones.
Curve time_sizes(const VerifiedSchedule& verified, Routes& routes, const std::vector<std::int64_t>& sizes,
                 bool extrapolates);

/// The algorithm with its defaults, then with other values for each whole-number parameter that is not set.
std::vector<Algorithm> variants_of(const Algorithm& algorithm);

struct Winner {
  std::size_t curve;
  std::int64_t min_bytes;
  std::int64_t max_bytes;
};

/// Size ranges that cover all sizes, each with its fastest curve. A later curve must win by `margin` (0.02 is
/// 2%). A boundary lies where the two curves cross, if they run straight between the sizes timed.
std::vector<Winner> find_winners(const std::vector<Curve>& curves, const std::vector<std::int64_t>& sizes,
                                 double margin);

/// The table's choices for one collective, among these algorithms and their variants.
std::vector<TuningTable::Choice> tune(const std::vector<Algorithm>& algorithms, const CompileOptions& options,
                                      Routes& routes, const std::vector<std::int64_t>& sizes);

}  // namespace collc
