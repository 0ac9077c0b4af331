// What a program comes to: messages between versions of chunks, with no buffers, lanes or timing yet.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "compiler/schedule/collective.h"

namespace collc {

/// One state of one chunk on one rank. It is made once and never changes.
using VersionId = int;
inline constexpr VersionId kNoVersion = -1;
inline constexpr int kNoRound = -1;

struct Version {
  int chunk = 0;
  bool is_input = false;
};

/// One chunk's part in a transfer: `result = sent + operand`, or `result = sent` if there is no operand.
struct Move {
  VersionId sent = kNoVersion;     ///< on the sender
  VersionId operand = kNoVersion;  ///< this and the rest on the receiver
  VersionId result = kNoVersion;
  VersionId replaced = kNoVersion;  ///< what the receiver held until now
};

/// One message. If `from == to`, it is a rank adding its own term to a fold.
struct Transfer {
  int from = 0;
  int to = 0;
  int channel = 0;
  int round = kNoRound;  ///< the transfers of one round are consecutive
  int line = 0;
  Range moves;

  bool is_local() const { return from == to; }
};

struct Dataflow {
  Collective collective;
  std::vector<Version> versions{};
  std::vector<Move> moves{};
  std::vector<Transfer> transfers{};              ///< in source order
  std::vector<std::vector<VersionId>> outputs{};  ///< by rank and output index
  int channels = 1;                               ///< numbered densely

  std::span<const Move> moves_of(const Transfer& transfer) const {
    return std::span(moves).subspan(transfer.moves.begin, transfer.moves.size());
  }
};

}  // namespace collc
