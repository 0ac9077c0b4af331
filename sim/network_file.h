#pragma once

#include "algorithms/built_in.h"
#include "compiler/schedule/text_file.h"
#include "sim/network.h"

namespace collc {

/// A path, or the name of a preset. These throw UsageError.
Network load_network(const std::string& name);
Network parse_network(const TextFile& file);

std::vector<std::string> network_preset_names();
/// The files of sim/presets/.
std::span<const BuiltInFile> network_presets();

}  // namespace collc
