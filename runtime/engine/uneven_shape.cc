#include "runtime/engine/uneven_shape.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/support/text.h"

namespace collc {
namespace {

/// So that no sum or size in bytes overflows.
constexpr std::ptrdiff_t kMostElements = std::ptrdiff_t{1} << 46;

bool any_overlap(std::vector<Extent> blocks) {
  std::erase_if(blocks, [](const Extent& block) { return block.count == 0; });
  std::ranges::sort(blocks, {}, &Extent::offset);
  return std::ranges::adjacent_find(blocks, [](const Extent& a, const Extent& b) {
           return a.offset + static_cast<std::ptrdiff_t>(a.count) > b.offset;
         }) != blocks.end();
}

}  // namespace

BlockLayout::BlockLayout(std::span<const std::ptrdiff_t> counts, const std::ptrdiff_t* displacements) {
  const auto require_sound = [](std::ptrdiff_t number, std::string_view what, std::size_t rank) {
    if (number < 0 || number > kMostElements)
      throw UsageError(fmt::format("the {} for rank {} is {}, which is {}", what, rank, number,
                                   number < 0 ? "negative" : "too large"));
  };
  bool is_in_order = true;
  blocks.reserve(counts.size());
  for (std::size_t rank = 0; rank < counts.size(); ++rank) {
    const std::ptrdiff_t offset =
        displacements != nullptr ? displacements[rank] : static_cast<std::ptrdiff_t>(total);
    require_sound(counts[rank], "count", rank);
    require_sound(offset, "displacement", rank);
    const Extent& block = blocks.emplace_back(Extent{offset, static_cast<std::size_t>(counts[rank])});
    if (block.count == 0) continue;
    is_in_order &= static_cast<std::size_t>(offset) >= end;
    end = std::max(end, offset + block.count);
    total += block.count;
  }
  overlaps = !is_in_order && any_overlap(blocks);
}

UnevenShape::UnevenShape(const Collective& collective, int rank, Input input, const BlockLayout* input_layout,
                         Output output, const BlockLayout* output_layout, const Operator& op) {
  const CollectiveForm form{collective.kind(), true};
  const Refusal refuse{name_of(form), rank};
  const bool has_input = collective.has_input(rank);
  const bool has_output = collective.has_output(rank);
  Call& call = shape_.call = typed_call(refuse, input, has_input, output, has_output, op);
  call.uneven = &blocks_;

  const auto blocks_of = [&](std::string_view buffer, std::size_t count, const BlockLayout* layout,
                             Extent& own) {
    if (layout == nullptr) return std::span<const Extent>(&(own = {0, count}), 1);
    if (std::ssize(layout->blocks) != collective.ranks())
      throw refuse(fmt::format("the {} has {}, but there are {}", buffer,
                               counted(std::ssize(layout->blocks), "count"),
                               counted(collective.ranks(), "rank")));
    if (layout->end > count)
      throw refuse(
          fmt::format("the {}'s blocks reach to element {}, but it has {}", buffer, layout->end, count));
    if (form.all_know_counts()) call.count = layout->total;
    return std::span<const Extent>(layout->blocks);
  };
  if (has_input) blocks_.input = blocks_of("input", input.count, input_layout, own_input_);
  if (has_output) blocks_.output = blocks_of("output", output.count, output_layout, own_output_);
  if (has_output && output_layout != nullptr && output_layout->overlaps)
    throw refuse("blocks of the output overlap");
  shape_.placement = Placement::out_of_place;
  if (!has_input || !has_output) return;

  const Extent sent = blocks_.input[input_layout != nullptr ? rank : 0];
  const Extent received = blocks_.output[output_layout != nullptr ? rank : 0];
  if (sent.count != received.count)
    throw refuse(fmt::format("its own block has {} elements in the input, but {} in the output", sent.count,
                             received.count));

  const auto address = [&](const void* buffer, std::size_t element) {
    return reinterpret_cast<std::uintptr_t>(buffer) + element * call.element_bytes();
  };
  const std::size_t input_end = input_layout != nullptr ? input_layout->end : input.count;
  const std::size_t output_end = output_layout != nullptr ? output_layout->end : output.count;
  if (input_end == 0 || output_end == 0 || address(input.data, input_end) <= address(output.data, 0) ||
      address(output.data, output_end) <= address(input.data, 0))
    return;
  if (input_layout != nullptr && output_layout != nullptr) {
    if (input.data != output.data || input_layout->blocks != output_layout->blocks)
      throw refuse("input and output overlap, but in place they must be one buffer with the same counts");
  } else if (address(input.data, sent.offset) != address(output.data, received.offset)) {
    throw refuse(
        "input and output overlap, but in place the smaller must be this rank's block of the larger");
  }
  if (input_layout != nullptr && input_layout->overlaps)
    throw refuse("in place, blocks of the input may not overlap");
  shape_.placement = Placement::in_place;
}

}  // namespace collc
