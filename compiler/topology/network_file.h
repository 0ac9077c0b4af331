#pragma once

#include "algorithms/built_in.h"
#include "compiler/support/text_file.h"
#include "compiler/topology/network.h"

namespace collc {

/// A path, or the name of a preset. These throw UsageError.
Network load_network(const std::string& name);
Network parse_network(const TextFile& file);

std::vector<std::string> network_preset_names();
/// The files of compiler/topology/presets/.
std::span<const BuiltInFile> network_presets();

}  // namespace collc
