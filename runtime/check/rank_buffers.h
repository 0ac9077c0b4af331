#pragma once

#include <functional>
#include <memory>

#include "compiler/schedule/schedule.h"
#include "runtime/check/pattern.h"
#include "runtime/kernels/page_buffer.h"

namespace collc {

/// Where a checked call has its buffers.
struct BufferMemory {
  /// It is called equally often on every rank.
  std::function<std::shared_ptr<std::byte>(std::size_t)> allocate = allocate_pages;
  /// To and from the host, if the CPU cannot touch that memory.
  void (*copy)(void* dst, const void* src, std::size_t bytes) = nullptr;
};

/// One rank's input and output for a checked call.
class RankBuffers {
 public:
  /// The pattern must outlive it.
  RankBuffers(const Pattern& pattern, int rank, Placement placement, const BufferMemory& memory = {});
  RankBuffers(const RankBuffers&) = delete;
  RankBuffers& operator=(const RankBuffers&) = delete;

  /// It is valid as long as this is.
  const Call& call() const { return call_; }
  std::byte* input() const { return input_; }
  std::byte* output() const { return output_; }

  void reset() const;
  Mistakes check() const;

 private:
  void write(std::byte* buffer, std::size_t bytes, void (Pattern::*fill)(int, std::byte*) const) const;
  Mistakes read(const std::byte* buffer, std::size_t bytes,
                Mistakes (Pattern::*check)(int, const std::byte*) const) const;

  const Pattern& pattern_;
  int rank_;
  bool in_place_;
  decltype(BufferMemory::copy) copy_;
  std::shared_ptr<std::byte> first_;
  std::shared_ptr<std::byte> second_;
  std::byte* input_;
  std::byte* output_;
  std::vector<Extent> input_blocks_;
  std::vector<Extent> output_blocks_;
  UnevenBlocks uneven_;
  Call call_;
};

}  // namespace collc
