// Errors of the layers that know a peer only by its rank in the team. The team then says who that is.
#pragma once

#include <cstdint>

#include "collc/error.h"

namespace collc {

/// Its message is only the cause.
class Unreachable final : public PeerLostError {
 public:
  using PeerLostError::PeerLostError;
};

/// Its message, which may be empty, is how the difference showed.
class Disagreement final : public MismatchError {
 public:
  Disagreement(const std::string& evidence, int its_peer, std::uint64_t its_call, std::string arguments = "")
      : MismatchError(evidence), peer(its_peer), call(its_call), peers_arguments(std::move(arguments)) {}

  int peer;
  std::uint64_t call;           ///< from 0
  std::string peers_arguments;  ///< if they are known already
};

}  // namespace collc
