#pragma once

#include <cstdint>
#include <string_view>

namespace collc {

/// A bijection that spreads every bit over all others (the finaliser of SplitMix64).
constexpr std::uint64_t scramble(std::uint64_t x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

/// Hashes integers in order. Unlike std::hash, it gives the same on every host and in every build.
template <class... Integers>
constexpr std::uint64_t hash_with(std::uint64_t hash, Integers... values) {
  ((hash = scramble(hash + 0x9e3779b97f4a7c15) ^ static_cast<std::uint64_t>(values)), ...);
  return scramble(hash);
}

std::uint64_t hash_text(std::uint64_t hash, std::string_view text);

/// It leaves out the domain.
inline std::uint64_t hash_of_host_name(std::string_view name) {
  return hash_text(0, name.substr(0, name.find('.')));
}

}  // namespace collc
