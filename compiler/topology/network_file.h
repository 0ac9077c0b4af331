#pragma once

#include "algorithms/built_in.h"
#include "compiler/support/text_file.h"
#include "compiler/topology/network.h"

namespace collc {

/// A path, or the name of a preset. These throw UsageError.
TextFile find_network(const std::string& name);
/// Whether it is meant to be one of ours, however wrong it may be.
bool resembles_network_file(const std::string& text);
Network parse_network(const TextFile& file);
inline Network load_network(const std::string& name) { return parse_network(find_network(name)); }

std::vector<std::string> network_preset_names();
/// The files of compiler/topology/presets/.
std::span<const BuiltInFile> network_presets();

}  // namespace collc
