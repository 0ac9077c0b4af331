// The secret that a server and its clients share, and the proofs of it that they exchange. Each proof covers
// a fresh random number from both sides, so one that was recorded is of no use in another handshake.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace collc::offload {

class Token {
 public:
  static constexpr std::size_t kNonceBytes = 32;
  static constexpr std::size_t kProofBytes = 32;

  /// The file's text without surrounding space. Throws UsageError.
  static Token read(const std::string& path);
  static std::string fresh_nonce();

  explicit Token(std::string_view text);
  Token(const Token&) = default;
  Token& operator=(const Token&) = default;
  ~Token();

  std::string prove(std::string_view statement) const;
  /// In a time that does not tell how much of it was right.
  bool accepts(std::string_view proof, std::string_view statement) const;

 private:
  std::array<unsigned char, 32> key_{};
};

}  // namespace collc::offload
