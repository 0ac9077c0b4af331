// Reads other tools' descriptions of machines. docs/importing.md says what each is taken to mean.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

#include "compiler/support/text_file.h"
#include "compiler/topology/network.h"

namespace collc {

/// The figures are those of one cable. They apply where the file has none, and in NCCL's XML to every cable
/// that leaves the host. One that applies nowhere gets a note.
struct ImportOptions {
  std::optional<double> bandwidth{};                ///< bytes a second
  std::optional<double> latency{};                  ///< seconds
  std::function<void(std::string_view)> on_note{};  ///< told what was assumed or left out, after a success
};

/// Room for ibnetdiscover's output on the largest subnet.
inline constexpr std::int64_t kLargestImportedFile = 64 << 20;

/// Recognises the format by content, and gives nothing if it is no foreign one. The network has a name and a
/// LinkList, and nothing else. Throws UsageError.
std::optional<Network> import_network(const TextFile& file, const ImportOptions& options);
/// Throws a UsageError that lists the formats.
[[noreturn]] void refuse_unknown_kind(const TextFile& file);

}  // namespace collc
