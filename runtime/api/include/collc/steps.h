// The terms in which `collc export --to cpp` spells a schedule out.
// docs/schedules.md says what the steps mean.
#pragma once

#include <collc/communicator.h>

#include <span>

namespace collc::steps {

/// The first of a step's chunks.
struct At {
  char buffer = 'i';
  int offset = -1;
};

constexpr At in(int offset) { return {'i', offset}; }
constexpr At out(int offset) { return {'o', offset}; }
constexpr At scratch(int offset) { return {'s', offset}; }

struct Step {
  std::string_view type;
  At src{};
  At dst{};
  int count = 0;
  int after_lane = -1;
  int after_step = -1;

  constexpr Step after(int lane, int step) const { return {type, src, dst, count, lane, step}; }
};

constexpr Step s(At src, int count = 1) { return {"s", src, {}, count}; }
constexpr Step r(At dst, int count = 1) { return {"r", {}, dst, count}; }
constexpr Step rcs(At dst, int count = 1) { return {"rcs", {}, dst, count}; }
constexpr Step rrc(At src, At dst, int count = 1) { return {"rrc", src, dst, count}; }
constexpr Step rrs(At src, int count = 1) { return {"rrs", src, {}, count}; }
constexpr Step rrcs(At src, At dst, int count = 1) { return {"rrcs", src, dst, count}; }
constexpr Step cpy(At src, At dst, int count = 1) { return {"cpy", src, dst, count}; }
constexpr Step re(At src, At dst, int count = 1) { return {"re", src, dst, count}; }
constexpr Step nop() { return {"nop"}; }

struct Lane {
  int send_to = -1;
  int receive_from = -1;
  int channel = 0;
  std::span<const Step> steps{};
};

/// Some of the ranks whose `chunk` belongs in an output. Entries for one chunk are neighbours.
struct Contribution {
  int chunk = 0;
  int first_rank = 0;
  int ranks = 0;
};

struct Rank {
  int scratch_chunks = 0;
  std::span<const Lane> lanes{};
  std::span<const Step> first_copies{};  ///< of one chunk each, from input to output, before any lane starts
  std::span<const int> declared_input{};
  std::span<const Contribution> declared_output{};
};

struct Table {
  std::string_view name;
  std::string_view collective;
  int chunks = 0;
  int root = 0;
  bool in_place = false;
  bool out_of_place = true;
  std::span<const Rank> ranks{};
  int declared_block_chunks = 0;  ///< 0 unless the collective is a declared one
};

/// Collective. The table is verified the first time that a communicator sees it,
/// and must outlive that communicator.
LoadedSchedule load(Communicator& communicator, const Table& table);

/// A whole program: it takes collrun's options, runs the table,
/// checks every element, and returns the exit code.
int run_main(const Table& table, int argc, char** argv);

}  // namespace collc::steps
