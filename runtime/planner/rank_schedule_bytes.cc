// One rank's part of a schedule as bytes, for another process of the same build.
#include <cereal/archives/binary.hpp>
#include <cereal/types/array.hpp>
#include <cereal/types/memory.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/vector.hpp>
#include <sstream>

#include "runtime/planner/rank_schedule.h"

namespace collc {

template <class Archive, class Plain>
requires std::is_aggregate_v<Plain> && std::is_trivially_copyable_v<Plain> &&
    (!std::ranges::range<Plain>)void serialize(Archive& archive, Plain& plain) {
  archive(cereal::binary_data(&plain, sizeof(plain)));
}

template <class Archive>
void serialize(Archive& archive, Lane& lane) {
  archive(lane.id, lane.send_peer, lane.recv_peer, lane.channel, lane.steps);
}

template <class Archive>
void serialize(Archive& archive, Contents& contents) {
  archive(contents.steps, contents.runs, contents.names_every_chunk, contents.in_rank_order,
          contents.relays_blocks);
}

template <class Archive>
void serialize(Archive& archive, RankSchedule& own) {
  Schedule& header = own.header;
  archive(own.ranks, own.rank, own.hash, own.reduces, own.shapes, own.part.scratch_chunks, own.part.copies,
          own.part.lanes, header.name, header.kind, header.uneven, header.root, header.loop_chunks,
          header.in_place, header.out_of_place, header.min_bytes, header.max_bytes, header.place.file,
          header.contents);
}

std::string RankSchedule::pack() {
  std::ostringstream bytes;
  cereal::BinaryOutputArchive{bytes}(*this);
  return std::move(bytes).str();
}

RankSchedule RankSchedule::unpack(std::string_view bytes) {
  std::istringstream stream{std::string(bytes)};
  RankSchedule own;
  cereal::BinaryInputArchive{stream}(own);
  return own;
}

}  // namespace collc
