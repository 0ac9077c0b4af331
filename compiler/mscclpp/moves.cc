#include "compiler/mscclpp/moves.h"

namespace collc::mscclpp {
namespace {

class MoveFinder {
 public:
  MoveFinder(const ExecutionPlan& plan, const Scale& scale, StepId id, Occasion occasion)
      : plan_(plan),
        scale_(scale),
        op_(plan.at(id)),
        gpu_(id.rank),
        occasion_(occasion),
        slot_(plan.reuses_scratch ? scale.atoms_of_slot(plan, id.rank) : INT64_MAX) {
    if (op_.traits().has_packets()) occasion_.unit = occasion_.round = 0;
  }

  std::vector<Move> find() const {
    if (op_.traits().data == OpTraits::Data::sum && !op_.is_by_port()) return {sum()};
    std::vector<Move> moves;
    moves.reserve(op_.destinations.size());
    for (std::size_t i = 0; i < op_.destinations.size(); ++i)
      moves.push_back(pair(op_.code == OpCode::rppkt ? 0 : i, i));
    return moves;
  }

 private:
  std::int64_t start_of_slice(const Operand& operand, std::int64_t slice) const {
    const std::int64_t atoms = operand.size * scale_.chunk;
    return slice * (atoms / op_.slices) + std::min(slice, atoms % op_.slices);
  }

  std::int64_t atoms_of(const Operand& operand) const {
    const std::int64_t whole = start_of_slice(operand, op_.slice + 1) - start_of_slice(operand, op_.slice);
    const std::int64_t done = occasion_.round * occasion_.unit;
    if (occasion_.unit == 0) return whole;
    // The executor's subtraction is unsigned, so a round beyond the end moves a whole unit.
    return done > whole ? occasion_.unit : std::min(whole - done, occasion_.unit);
  }

  std::int64_t offset_of(const Operand& operand, bool wraps) const {
    const std::int64_t pitch =
        operand.buffer == Buffer::scratch ? std::min(scale_.chunk, slot_) : scale_.chunk;
    const std::int64_t done = occasion_.round * occasion_.unit;
    return operand.index * pitch + start_of_slice(operand, op_.slice) + (wraps ? done % slot_ : done);
  }
  std::int64_t offset_of(const Operand& operand) const {
    return offset_of(operand, operand.buffer == Buffer::scratch);
  }

  void add(std::vector<Place>& places, const Operand& operand, bool is_packets, std::int64_t offset) const {
    // Plain data knows of the halves only where a block's threads touch their own GPU's.
    const bool is_shifted = occasion_.in_second_half && operand.buffer == Buffer::scratch &&
                            (is_packets || (operand.reach == Reach::local && !op_.is_by_port()));
    const std::int64_t cell =
        (is_packets ? 2 * offset : offset) + (is_shifted ? plan_.scratch_room(gpu_) * scale_.chunk : 0);
    if (operand.reach != Reach::group)
      return places.push_back(
          {operand.reach == Reach::local ? gpu_ : operand.target, operand.buffer, cell, is_packets});
    for (const int member : plan_.gpus[gpu_].switches[operand.target].ranks)
      places.push_back({member, operand.buffer, cell, is_packets});
  }

  Move pair(std::size_t from, std::size_t to) const {
    Operand source = op_.sources[from];
    const Operand& destination = op_.destinations[to];
    std::int64_t source_offset = offset_of(source);
    std::int64_t destination_offset = offset_of(destination);
    if (op_.code == OpCode::get) {
      std::swap(source_offset, destination_offset);
    } else if (!op_.is_by_port()) {
      source.buffer = op_.sources[0].buffer;
    }
    Move move{.atoms =
                  atoms_of(op_.code == OpCode::get || op_.traits().has_packets() ? source : destination)};
    add(move.sources, source, op_.role_of_source(from).is_packets, source_offset);
    add(move.destinations, destination, op_.traits().destination(to).is_packets, destination_offset);
    return move;
  }

  /// For its later sources, `re` asks the destination at the same position whether to wrap round.
  bool source_wraps(std::size_t position) const {
    constexpr int kIdThatReadsAsScratch = static_cast<int>(Buffer::scratch);
    if (position == 0 || (op_.code != OpCode::re && op_.code != OpCode::res))
      return op_.sources[position].buffer == Buffer::scratch;
    return position < op_.destinations.size() && op_.destinations[position].id == kIdThatReadsAsScratch;
  }

  Move sum() const {
    Move move{.atoms = atoms_of(op_.sources[0])};
    for (std::size_t i = 0; i < op_.sources.size(); ++i) {
      if (const Role role = op_.traits().source(i); role.reach != Reach::none)
        add(move.sources, op_.sources[i], role.is_packets, offset_of(op_.sources[i], source_wraps(i)));
    }
    for (std::size_t i = 0; i < op_.destinations.size(); ++i) {
      if (const Role role = op_.traits().destination(i); role.reach != Reach::none)
        add(move.destinations, op_.destinations[i], role.is_packets, offset_of(op_.destinations[i]));
    }
    // A multicast of packets onto themselves changes nothing on its own GPU.
    if (op_.code == OpCode::gstorepkt)
      std::erase_if(move.destinations, [&](const Place& place) {
        return place.gpu == gpu_ && place.cell == move.sources[0].cell;
      });
    return move;
  }

  const ExecutionPlan& plan_;
  const Scale& scale_;
  const Operation& op_;
  int gpu_;
  Occasion occasion_;
  std::int64_t slot_;
};

}  // namespace

std::vector<Move> moves_of(const ExecutionPlan& plan, const Scale& scale, StepId id,
                           const Occasion& occasion) {
  return MoveFinder(plan, scale, id, occasion).find();
}

}  // namespace collc::mscclpp
