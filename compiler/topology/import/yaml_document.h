#pragma once

#include <yaml-cpp/yaml.h>

#include "compiler/topology/import/foreign_file.h"

namespace collc::importing {

/// In lower case, if the line starts with one; else empty.
std::string yaml_key(std::string_view line);

/// It passes over whatever precedes the first line that `begins_it`, such as a prompt. Refuses bad YAML.
YAML::Node parse_yaml(const ForeignFile& file, bool (*begins_it)(std::string_view line));

inline int line_of(const YAML::Node& node) { return node.Mark().line + 1; }

}  // namespace collc::importing
