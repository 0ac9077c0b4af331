#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "compiler/support/text.h"

namespace collc {

/// `automatic` is `shm` inside a host where memory can be shared, and `am` for the rest.
enum class Transport : std::uint8_t { automatic, shm, tag, am, rma };

inline constexpr std::array<std::string_view, 5> kTransportNames{"auto", "shm", "tag", "am", "rma"};

constexpr std::string_view name_of(Transport transport) {
  return kTransportNames[static_cast<int>(transport)];
}

/// Throws UsageError.
inline Transport parse_transport(std::string_view name) {
  return static_cast<Transport>(position_among(kTransportNames, name, "a transport"));
}

}  // namespace collc
