#include "compiler/lower/buffer_assignment.h"

#include <algorithm>

namespace collc {

BufferAssignment::BufferAssignment(const Dataflow& flow, int rank, Placement placement,
                                   std::vector<Copies>& copies)
    : flow_(flow), rank_(rank), input_{Buffer::input, 0}, output_{Buffer::output, 0}, copies_(copies) {
  const Collective& collective = flow.collective;
  cells_[0].resize(collective.input_size(rank));
  cells_[1].resize(collective.output_size(rank));
  // A rank with no output, such as a reduce's non-root, leaves its input alone in place too.
  if (placement == Placement::in_place && collective.has_input(rank) && collective.has_output(rank)) {
    shared_ = cells_[1].size() > cells_[0].size() ? Buffer::output : Buffer::input;
    input_ = {*shared_, collective.input_start(rank)};
    output_ = {*shared_, collective.output_start(rank)};
  }
}

ChunkRef BufferAssignment::allocate(int count, int channel) {
  const int offset = scratch_.allocate(count, channel);
  cells_[2].resize(scratch_.size());
  return {Buffer::scratch, offset};
}

ChunkRef BufferAssignment::input_location(VersionId version) const {
  return input_ + flow_.collective.input_index(rank_, flow_.versions[version].chunk).value();
}

std::optional<ChunkRef> BufferAssignment::home(VersionId version) const {
  const std::optional<int> index = flow_.collective.output_index(rank_, flow_.versions[version].chunk);
  if (!index) return std::nullopt;
  return output_ + *index;
}

VersionId BufferAssignment::final_at(ChunkRef location) const {
  const std::vector<VersionId>& outputs = flow_.outputs[rank_];
  const int index = location.offset - output_.offset;
  return location.buffer == output_.buffer && index >= 0 && index < std::ssize(outputs) ? outputs[index]
                                                                                        : kNoVersion;
}

bool BufferAssignment::is_final(VersionId version) const {
  const std::optional<ChunkRef> place = home(version);
  return place && final_at(*place) == version;
}

bool BufferAssignment::holds(ChunkRef location, VersionId version) const {
  return location.offset >= 0 && location.offset < std::ssize(cells_[static_cast<int>(location.buffer)]) &&
         occupant(location) == version;
}

std::optional<ChunkRef> BufferAssignment::find(std::span<const VersionId> versions) const {
  const auto [made, copied] = copies_[versions[0]];
  for (const ChunkRef first : {made, copied, home(versions[0]).value_or(ChunkRef{})}) {
    int offset = 0;
    if (std::ranges::all_of(versions, [&](VersionId version) { return holds(first + offset++, version); }))
      return first;
  }
  return std::nullopt;
}

void BufferAssignment::put(VersionId version, ChunkRef location) {
  cell(location).occupant = version;
  auto& [made, copied] = copies_[version];
  if (made.offset < 0) {
    made = location;
  } else if (location != made && final_at(location) != version) {
    if (holds(copied, version) && copied != location) vacate(copied);
    copied = location;
  }
}

void BufferAssignment::discard(VersionId version, std::vector<ChunkRef>& vacated) {
  for (const ChunkRef location : copies_[version]) {
    if (!holds(location, version) || final_at(location) == version) continue;
    vacate(location);
    vacated.push_back(location);
  }
  copies_[version] = {};
}

void BufferAssignment::vacate(ChunkRef location) {
  cell(location).occupant = kNoVersion;
  if (location.buffer == Buffer::scratch && !cell(location).reserved) scratch_.release(location.offset);
}

void BufferAssignment::reserve(ChunkRef first, int count, bool reserved) {
  for (int i = 0; i < count; ++i) {
    cell(first + i).reserved = reserved;
    if (!reserved && occupant(first + i) == kNoVersion) vacate(first + i);
  }
}

}  // namespace collc
