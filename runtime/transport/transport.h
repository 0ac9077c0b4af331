#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace collc {

/// `automatic` is `shm` inside a host where UCX shares memory, and `am` for the rest.
enum class Transport : std::uint8_t { automatic, shm, tag, am, rma };

inline constexpr std::array<std::string_view, 5> kTransportNames{"auto", "shm", "tag", "am", "rma"};

constexpr std::string_view name_of(Transport transport) {
  return kTransportNames[static_cast<int>(transport)];
}

/// Throws UsageError.
Transport parse_transport(std::string_view name);

}  // namespace collc
