// Predicted time against size, and the sizes at which the fastest changes.
#pragma once

#include "compiler/verify/verify.h"
#include "sim/timing/timing.h"

namespace collc {

/// A schedule's predicted seconds at each of some sizes.
struct Curve {
  std::string name;
  std::vector<double> seconds;
  std::vector<bool> is_floor{};  ///< by size, where a race has left the simulation out
};

/// Times one schedule, for floats, at sizes in bytes.
class SizeTimer {
 public:
  /// Of slices that repeat. The second is how `collsim` times a single call.
  enum class Skipping : std::uint8_t { always, in_long_calls };

  SizeTimer(const VerifiedSchedule& verified, const Routes& routes, Skipping skipping = Skipping::always,
            const KernelChoice& kernel = {});

  /// The elements of a block.
  static std::size_t count_for(const Collective& collective, std::int64_t size);

  double seconds(std::int64_t size) const {
    return model_.predict(count_for(collective_, size), DataType::float32).seconds;
  }
  std::optional<GpuKernel> kernel_for(std::int64_t size) const {
    return model_.kernel_for(count_for(collective_, size), sizeof(float));
  }
  /// Whether so many connections share links that a simulation is slow.
  bool is_crowded() const { return model_.links_of_all_routes() > std::int64_t{16} * collective_.ranks(); }
  /// Floors for `seconds` that need no simulation. The busiest is a link or a processor.
  double busiest_seconds(std::int64_t size) const;
  double least_seconds(std::int64_t size) const;

 private:
  Collective collective_;
  TimingModel model_;
  double seconds_of_rounds_;
};

struct Winner {
  std::size_t curve;
  std::int64_t min_bytes;
  std::int64_t max_bytes;
};

/// Size ranges that cover all sizes, each with its fastest curve. A later curve must win by `margin` (0.02 is
/// 2%). A boundary lies where it begins to, if the curves run straight between the sizes timed.
std::vector<Winner> find_winners(const std::vector<Curve>& curves, const std::vector<std::int64_t>& sizes,
                                 double margin);

}  // namespace collc
