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
class Shelves {
 public:
  /// Where a version lies besides its home: where it was made, and its latest copy.
  using Whereabouts = std::array<Location, 2>;

  Shelves(const Dataflow& flow, int rank, Placement placement, std::vector<Whereabouts>& whereabouts);

  ScratchSpace& scratch() { return scratch_; }
  Location allocate(int count, int channel);
  bool is_writable(Location location) const {
    return location.buffer != Buffer::input || shared_ == Buffer::input;
  }
  VersionId occupant(Location location) const { return cell(location).occupant; }

  Location input_location(VersionId version) const;
  std::optional<Location> home(VersionId version) const;
  /// The version that must lie here in the end, or kNoVersion.
  VersionId final_at(Location location) const;
  bool is_final(VersionId version) const;

  /// Where these lie one after another, if anywhere.
  std::optional<Location> find(std::span<const VersionId> versions) const;
  void put(VersionId version, Location location);
  /// Takes the version from everywhere but a final one's home, and adds the places to `vacated`.
  void discard(VersionId version, std::vector<Location>& vacated);
  void vacate(Location location);

  /// A reserved chunk stays allocated while it is empty.
  void reserve(Location first, int count, bool reserved);

 private:
  struct Cell {
    VersionId occupant = kNoVersion;
    bool reserved = false;
  };

  Cell& cell(Location location) { return cells_[static_cast<int>(location.buffer)][location.offset]; }
  const Cell& cell(Location location) const {
    return cells_[static_cast<int>(location.buffer)][location.offset];
  }
  bool holds(Location location, VersionId version) const;

  const Dataflow& flow_;
  int rank_;
  std::optional<Buffer> shared_;  ///< in place, the buffer by whose name we address both
  Location input_;
  Location output_;
  std::vector<Whereabouts>& whereabouts_;
  std::array<std::vector<Cell>, 3> cells_;
  ScratchSpace scratch_;
};

}  // namespace collc
