// What a client and a server say over plain TCP, before UCX comes in:
//
//     client: the greeting, a nonce
//     server: the greeting, a nonce
//     client: its proof
//     server: the port of its UCX listener in two bytes, and its proof of that; or only port 0, to refuse
//
// The client proves first, so that a stranger gets nothing from a server to test guesses against.
#pragma once

#include "runtime/offload/address.h"
#include "runtime/offload/token.h"

namespace collc::offload {

/// The digit is the handshake's version.
inline constexpr std::string_view kGreeting = "collc 2 ";
inline constexpr std::size_t kOpeningBytes = kGreeting.size() + Token::kNonceBytes;
inline constexpr std::size_t kPortBytes = 2;

/// What follows from the token and both sides' openings, each a greeting and a nonce.
class Handshake {
 public:
  static std::string fresh_opening() { return std::string(kGreeting) + Token::fresh_nonce(); }

  /// The token must outlive it.
  Handshake(const Token& token, std::string_view clients_opening, std::string_view servers_opening);

  std::string clients_proof() const { return token_.prove("client" + openings_); }
  bool is_clients_proof(std::string_view proof) const { return token_.accepts(proof, "client" + openings_); }
  /// The port and the server's proof.
  std::string invitation(int port) const;
  bool is_invitation(std::string_view bytes) const;
  /// UCX shows a listener 64 bits from the client before any connection exists. A server takes these once, so
  /// that a stranger cannot make UCX allocate anything.
  std::uint64_t pass() const;

 private:
  const Token& token_;
  std::string openings_;
};

/// Where a client connects with UCX, and the pass that it shows there.
struct Admission {
  Address listener;
  std::uint64_t pass;
};

/// The client's side. Throws RunError unless both sides have the token.
Admission authenticate(const Address& address, const Token& token, double timeout);

}  // namespace collc::offload
