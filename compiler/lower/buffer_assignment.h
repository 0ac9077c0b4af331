#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "compiler/language/dataflow.h"
#include "compiler/lower/scratch_space.h"
#include "compiler/schedule/schedule.h"

namespace collc {

/// Which version lies in which chunk of one rank's memory, as its steps go by.
/// A version's "home" is where its chunk belongs in the output.
class BufferAssignment {
 public:
  /// Where a version lies besides its home: where it was made, and its latest copy.
  using Copies = std::array<ChunkRef, 2>;

  BufferAssignment(const Dataflow& flow, int rank, Placement placement, std::vector<Copies>& copies);

  ScratchSpace& scratch() { return scratch_; }
  ChunkRef allocate(int count, int channel);
  bool is_writable(ChunkRef location) const {
    return location.buffer != Buffer::input || shared_ == Buffer::input;
  }
  VersionId occupant(ChunkRef location) const { return cell(location).occupant; }

  ChunkRef input_location(VersionId version) const;
  std::optional<ChunkRef> home(VersionId version) const;
  /// The version that must lie here in the end, or kNoVersion.
  VersionId final_at(ChunkRef location) const;
  bool is_final(VersionId version) const;

  /// Where these lie one after another, if anywhere.
  std::optional<ChunkRef> find(std::span<const VersionId> versions) const;
  void put(VersionId version, ChunkRef location);
  /// Takes the version from everywhere but a final one's home, and adds the places to `vacated`.
  void discard(VersionId version, std::vector<ChunkRef>& vacated);
  void vacate(ChunkRef location);

  /// A reserved chunk stays allocated while it is empty.
  void reserve(ChunkRef first, int count, bool reserved);

 private:
  struct Cell {
    VersionId occupant = kNoVersion;
    bool reserved = false;
  };

  Cell& cell(ChunkRef location) { return cells_[static_cast<int>(location.buffer)][location.offset]; }
  const Cell& cell(ChunkRef location) const {
    return cells_[static_cast<int>(location.buffer)][location.offset];
  }
  bool holds(ChunkRef location, VersionId version) const;

  const Dataflow& flow_;
  int rank_;
  std::optional<Buffer> shared_;  ///< in place, the buffer by whose name we address both
  ChunkRef input_;
  ChunkRef output_;
  std::vector<Copies>& copies_;
  std::array<std::vector<Cell>, 3> cells_;
  ScratchSpace scratch_;
};

}  // namespace collc
