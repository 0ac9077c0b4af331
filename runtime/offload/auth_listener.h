// The server's side of the handshake, in front of the UCX listener. UCX 1.13 aborts if its listener reads
// bytes that are not its own, so that listener is open only while a client that has the token is on its way
// to it.
#pragma once

#include <functional>
#include <list>

#include "compiler/support/descriptor.h"
#include "runtime/offload/handshake.h"

namespace collc::offload {

/// For each stage of connecting.
inline constexpr double kArrivalSeconds = 5;

/// Nothing blocks.
class AuthListener {
 public:
  /// Called for each client that has the token, with the pass that it will show. Gives the port to send it
  /// to.
  using Invite = std::function<int(std::uint64_t pass)>;

  /// Throws UsageError if it cannot listen.
  AuthListener(const Address& address, const Token& token);

  void progress(const Invite& invite);

 private:
  struct Applicant {
    explicit Applicant(int descriptor);

    /// Returns false if it will say no more.
    bool listen();
    bool tell(std::string_view bytes) const;

    Descriptor socket;
    double deadline;
    std::string said;
    std::optional<Handshake> handshake;  ///< once both sides have opened
  };

  bool is_done_with(Applicant& applicant, const Invite& invite) const;

  Token token_;
  Descriptor socket_;
  std::list<Applicant> applicants_;
};

}  // namespace collc::offload
