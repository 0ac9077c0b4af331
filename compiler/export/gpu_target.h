// The dialects of the GPU runtimes that load MSCCL XML. All of this follows their loaders' source
// (microsoft/msccl b23e9cd, ROCm/rccl 0cbce2a7); none of it was run on a GPU.
#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "compiler/verify/verify.h"

namespace collc {

/// All lanes of a rank must run at once, each on one of these.
inline constexpr int kA100Multiprocessors = 108;

struct GpuTarget {
  std::string_view name;
  int steps_per_lane;
  int lanes_per_rank;
  int channels;
  std::string_view reduce_scatter;  ///< its spelling
  std::int64_t ll_slot_bytes;       ///< the payload of one of a connection's slots
  std::int64_t ll128_slot_bytes;

  static constexpr int kLargestCount = 71;
  static constexpr int kLongestReduceChain = 15;
  static constexpr int kLongestValue = 255;  ///< of an attribute, in bytes
  static constexpr std::int64_t kMscclDefaultMaxBytes = 128 << 20;

  /// msccl runs an algorithm of its own in place of an alltoall with this name.
  static constexpr std::string_view kMscclReservedName = "2D";

  static bool takes_name(std::string_view name);
  bool is_msccl() const { return name == "msccl"; }
  /// `coll` as this loader wants it; empty if it has no such collective.
  std::string_view spelling_of(CollectiveKind kind) const;
};

inline constexpr std::array<std::string_view, 2> kGpuTargetNames{"msccl", "rccl"};

/// One of those. Throws UsageError.
const GpuTarget& find_gpu_target(std::string_view name);

/// Errors for what the loader would refuse or get wrong, and warnings for what it would ignore or might hang
/// on. `written` has the sizes of the file, and `report` is of `with_standard_sizes(written)`, which must not
/// be malformed.
std::vector<Finding> check_for_target(const Schedule& written, const Report& report, const GpuTarget& target);

/// "Simple", "LL" or "LL128", for that name in any letter case.
std::optional<std::string_view> find_protocol(std::string_view name);

/// The schedule's protocol, or LL where that one hangs between hosts.
std::string protocol_between_hosts(const Schedule& schedule);

/// The schedule as that loader wants it, which may yet be beyond its limits. Its sizes are as
/// that loader counts them, so verify it `with_standard_sizes`. Unless `size` is 0, it is made for that size.
Schedule in_dialect(const Schedule& schedule, const GpuTarget& target, std::int64_t size = 0);

/// That, verified, with the loader's warnings. Throws ScheduleError naming any limit that prevents it,
/// or the reason why the loader would not run it at `size`. Write it with `XmlExtensions::omit`.
VerifiedSchedule convert_for_target(const Schedule& schedule, const GpuTarget& target, std::int64_t size = 0);

}  // namespace collc
