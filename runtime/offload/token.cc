#include "runtime/offload/token.h"

#include <fmt/core.h>
#include <sodium.h>

#include "collc/error.h"
#include "compiler/support/file_line.h"
#include "compiler/support/text.h"
#include "compiler/support/text_file.h"

namespace collc::offload {
namespace {

constexpr std::size_t kLongestToken = 1024;

const unsigned char* unsigned_bytes(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

void start_sodium() {
  if (sodium_init() < 0) throw RunError("cannot start libsodium");
}

}  // namespace

Token Token::read(const std::string& path) {
  std::string text;
  try {
    text = trimmed(read_text_file(path, kLongestToken).text);
  } catch (const MalformedError& error) {
    throw UsageError(error.what());
  }
  if (text.empty() || text.size() > kLongestToken) {
    throw UsageError(fmt::format("{} must hold a token of 1 to {} bytes", printable(path), kLongestToken));
  }
  return Token(text);
}

std::string Token::fresh_nonce() {
  start_sodium();
  std::string nonce(kNonceBytes, '\0');
  randombytes_buf(nonce.data(), nonce.size());
  return nonce;
}

Token::Token(std::string_view text) {
  static_assert(sizeof(key_) == crypto_auth_KEYBYTES && kProofBytes == crypto_auth_BYTES);
  start_sodium();
  if (crypto_generichash(key_.data(), key_.size(), unsigned_bytes(text), text.size(), nullptr, 0) != 0)
    throw RunError("libsodium cannot make a key of the token");
}

Token::~Token() { sodium_memzero(key_.data(), key_.size()); }

std::string Token::prove(std::string_view statement) const {
  std::array<unsigned char, kProofBytes> proof{};
  if (crypto_auth(proof.data(), unsigned_bytes(statement), statement.size(), key_.data()) != 0)
    throw RunError("libsodium cannot make a proof of the token");
  return {proof.begin(), proof.end()};
}

bool Token::accepts(std::string_view proof, std::string_view statement) const {
  return proof.size() == kProofBytes && crypto_auth_verify(unsigned_bytes(proof), unsigned_bytes(statement),
                                                           statement.size(), key_.data()) == 0;
}

}  // namespace collc::offload
