// An MSCCL++ execution plan, with its indirect ids resolved. docs/mscclpp.md gives its meaning.
#pragma once

#include <limits>
#include <memory>
#include <optional>

#include "compiler/mscclpp/operation.h"
#include "compiler/schedule/schedule.h"

namespace collc::mscclpp {

namespace limits {

// The executor's. It checks only the first.
inline constexpr int kOperations = 64;
inline constexpr int kListedInBlock = 16;  ///< channels, and remote buffers, of each kind
inline constexpr int kChannelsOfOperation = 8;
inline constexpr int kOperands = 10;
inline constexpr int kSemaphoresOfOperation = 16;
inline constexpr int kBarriers = 16;
inline constexpr int kThreads = 1024;
inline constexpr int kPortChannels = 1024;
inline constexpr std::int64_t kOffset = std::numeric_limits<std::uint32_t>::max();
inline constexpr std::int64_t kReusedScratchBytes = 64 << 20;
/// All blocks must run at once. An A100 has room for so many of 1,024 threads.
inline constexpr int kResidentBlocks = 108;

// Ours.
inline constexpr std::int64_t kFileBytes = 256 << 20;
inline constexpr int kGpus = 4096;
inline constexpr int kBlocks = 4096;
inline constexpr int kChunks = 1 << 20;
inline constexpr int kEvents = 1 << 24;
inline constexpr std::int64_t kCells = 1 << 25;
inline constexpr std::int64_t kSearchEffort = std::int64_t{1} << 30;

}  // namespace limits

struct ThreadBlock {
  std::vector<Operation> ops{};
};

struct SwitchChannel {
  Buffer buffer = Buffer::input;
  std::vector<int> ranks{};

  auto operator<=>(const SwitchChannel&) const = default;
};

struct GpuPlan {
  int chunks_of(Buffer buffer) const { return chunks[static_cast<int>(buffer)]; }
  std::vector<int>& peers_of(ChannelKind kind) {
    return kind == ChannelKind::port ? port_peers : memory_peers;
  }
  const std::vector<int>& peers_of(ChannelKind kind) const {
    return kind == ChannelKind::port ? port_peers : memory_peers;
  }

  std::array<int, 3> chunks{};  ///< by buffer
  /// By channel. The k-th of a kind from a to b pairs with the k-th from b to a.
  std::vector<int> memory_peers{};
  std::vector<int> port_peers{};
  std::vector<SwitchChannel> switches{};
  std::vector<int> semaphores{};  ///< their first values
  std::vector<ThreadBlock> blocks{};
  int line = 0;
};

struct ExecutionPlan {
  static constexpr std::uint64_t kAnyBytes = std::numeric_limits<std::uint64_t>::max();

  int rank_count() const { return static_cast<int>(gpus.size()); }
  std::int64_t operation_count() const;
  int most_blocks() const;
  const Operation& at(StepId id) const { return gpus[id.rank].blocks[id.lane].ops[id.step]; }
  FileLine place_of(StepId id) const { return {file, at(id).line}; }
  std::string_view collective_name() const;
  /// With each chunk in so many parts. Needs sound structure. A missing root counts as 0.
  Collective collective(int parts = 1) const;

  /// Of the larger of input and output.
  int largest_chunks() const;
  /// Of the buffer whose size `min_bytes` and `max_bytes` bound.
  int bounded_chunks() const;
  /// How many plain chunks fit in the scratch of one launch.
  std::int64_t scratch_room(int gpu) const;
  /// What `max_bytes` and offsets of 32 bits allow.
  std::int64_t most_chunk_bytes() const;

  std::string file;
  std::string name;
  std::string collective_spelling;
  CollectiveKind kind = CollectiveKind::unknown;
  std::shared_ptr<const Declaration> declaration;
  std::optional<int> root;
  bool has_packet_scratch = false;  ///< the protocol LL
  bool in_place = false;
  bool reuses_scratch = false;
  bool has_double_scratch = false;
  int threads = limits::kThreads;
  int alignment = 16;
  std::uint64_t min_bytes = 0;
  std::uint64_t max_bytes = kAnyBytes;
  std::vector<GpuPlan> gpus;
};

template <class Visit>
void for_each_operation(const ExecutionPlan& plan, Visit&& visit) {
  for (int gpu = 0; gpu < plan.rank_count(); ++gpu) {
    const std::vector<ThreadBlock>& blocks = plan.gpus[gpu].blocks;
    for (int block = 0; block < std::ssize(blocks); ++block) {
      for (int op = 0; op < std::ssize(blocks[block].ops); ++op)
        visit(StepId{gpu, block, op}, blocks[block].ops[op]);
    }
  }
}

/// "allreduce on 8 GPUs, in place".
std::string describe(const ExecutionPlan& plan);
/// "GPU 1 tb 0 op 2 (put)". A pipeline's operations count among their block's.
std::string name_of(const ExecutionPlan& plan, StepId id);
/// "s[2] of GPU 1".
std::string name_of(const Operand& operand);
/// "o[0], s[2] of GPU 1 = i[0] + s[0]".
std::string effect_of(const ExecutionPlan& plan, StepId id);

}  // namespace collc::mscclpp
