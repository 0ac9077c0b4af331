#include "runtime/check/rank_buffers.h"

#include <algorithm>

namespace collc {

RankBuffers::RankBuffers(const Pattern& pattern, int rank, Placement placement, const BufferMemory& memory)
    : pattern_(pattern), rank_(rank), in_place_(placement == Placement::in_place), copy_(memory.copy) {
  const std::size_t input_bytes = pattern.input_bytes(rank);
  const std::size_t output_bytes = pattern.output_bytes(rank);
  first_ = memory.allocate(in_place_ ? std::max(input_bytes, output_bytes) : input_bytes);
  second_ = in_place_ ? first_ : memory.allocate(output_bytes);
  const bool shared = in_place_ && input_bytes > 0 && output_bytes > 0;
  input_ = first_.get() + (shared ? pattern.input_offset(rank) : 0);
  output_ = second_.get() + (shared ? pattern.output_offset(rank) : 0);
  call_ = pattern.call();
  call_.input = input_;
  call_.output = output_;
  if (!pattern.counts().is_uneven()) return;
  uneven_ = {input_blocks_ = pattern.input_blocks(rank), output_blocks_ = pattern.output_blocks(rank)};
  call_.uneven = &uneven_;
}

void RankBuffers::write(std::byte* buffer, std::size_t bytes,
                        void (Pattern::*fill)(int, std::byte*) const) const {
  if (copy_ == nullptr) return (pattern_.*fill)(rank_, buffer);
  const PageBuffer on_host(bytes);
  (pattern_.*fill)(rank_, on_host.data());
  copy_(buffer, on_host.data(), bytes);
}

Mistakes RankBuffers::read(const std::byte* buffer, std::size_t bytes,
                           Mistakes (Pattern::*check)(int, const std::byte*) const) const {
  if (copy_ == nullptr) return (pattern_.*check)(rank_, buffer);
  const PageBuffer on_host(bytes);
  copy_(on_host.data(), buffer, bytes);
  return (pattern_.*check)(rank_, on_host.data());
}

void RankBuffers::reset() const {
  write(output_, pattern_.output_bytes(rank_), &Pattern::poison_output);
  write(input_, pattern_.input_bytes(rank_), &Pattern::fill_input);
}

Mistakes RankBuffers::check() const {
  Mistakes mistakes = read(output_, pattern_.output_bytes(rank_), &Pattern::check_output);
  if (!in_place_) mistakes += read(input_, pattern_.input_bytes(rank_), &Pattern::check_input);
  return mistakes;
}

}  // namespace collc
