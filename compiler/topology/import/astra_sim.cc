// The network file of ASTRA-sim's analytical backend: four lists, with an entry for each dimension.
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>

#include "compiler/schedule/limits.h"
#include "compiler/support/text.h"
#include "compiler/topology/import/formats.h"
#include "compiler/topology/import/yaml_document.h"

namespace collc::importing {
namespace {

/// ASTRA-sim's "GB/s" are binary.
constexpr double kAstraGigabyte = 1 << 30;
constexpr std::size_t kMostDimensions = 16;
constexpr std::array<std::string_view, 4> kAstraKeys{"topology", "npus_count", "bandwidth", "latency"};

enum class Shape { ring, fully_connected, switched };
constexpr std::array<std::string_view, 3> kShapeNames{"Ring", "FullyConnected", "Switch"};

struct Dimension {
  int line;
  Shape shape;
  int size;
  double latency;
  double bandwidth;
};

struct Scalar {
  int line;
  std::string text;
};

using Lists = std::map<std::string, std::vector<Scalar>>;

bool is_astra_key(std::string_view key) { return std::ranges::count(kAstraKeys, key) > 0; }

bool resembles_astra_key(std::string_view line) { return !did_you_mean(yaml_key(line), kAstraKeys).empty(); }

/// It looks only one level down, so aliases cannot multiply the work.
std::vector<Scalar> read_list(const ForeignFile& file, const std::string& key, int line,
                              const YAML::Node& node) {
  if (node.IsScalar()) return {{line, node.Scalar()}};
  if (!node.IsSequence() || node.size() == 0 || node.size() > kMostDimensions)
    file.refuse(line, fmt::format("{} must be a list, with 1 to {} dimensions", key, kMostDimensions));
  std::vector<Scalar> list;
  for (const auto& entry : node) {
    if (!entry.IsScalar())
      file.refuse(line, fmt::format("entry {} of {} is no plain value", list.size() + 1, key));
    list.push_back({entry.Mark().line + 1, entry.Scalar()});
  }
  return list;
}

Lists read_lists(const ForeignFile& file) {
  const YAML::Node root = parse_yaml(file, resembles_astra_key);
  if (!root.IsMap()) file.refuse(0, "it must be a YAML mapping, such as \"topology: [ Ring ]\"");
  Lists lists;
  for (const auto& pair : root) {
    const std::string key = pair.first.IsScalar() ? lower_case(pair.first.Scalar()) : "";
    const int line = pair.first.Mark().line + 1;
    if (is_astra_key(key) && !lists.emplace(key, read_list(file, key, line, pair.second)).second)
      file.refuse(line, fmt::format("{} is there twice", key));
  }
  // Other keys are passed over, but a misspelt one would lose its figures to a default.
  std::vector<std::string_view> missing;
  std::ranges::copy_if(kAstraKeys, std::back_inserter(missing),
                       [&](std::string_view key) { return !lists.contains(std::string(key)); });
  for (const auto& pair : root) {
    const std::string key = pair.first.IsScalar() ? pair.first.Scalar() : "";
    if (const std::string close = did_you_mean(key, missing); !close.empty())
      file.refuse(pair.first.Mark().line + 1, fmt::format("unknown key {}{}", in_quotes(key), close));
  }
  for (const char* key : {"topology", "npus_count"}) {
    if (!lists.contains(key)) file.refuse(0, fmt::format("an ASTRA-sim network needs the key {}", key));
  }
  const std::size_t dimensions = lists["topology"].size();
  for (const auto& [key, list] : lists) {
    if (list.size() == dimensions) continue;
    file.refuse(list[0].line, fmt::format("{} has {}, but topology has {}", key,
                                          counted(std::ssize(list), "dimension"), dimensions));
  }
  return lists;
}

Shape read_shape(const ForeignFile& file, const Scalar& name) {
  for (std::size_t shape = 0; shape < kShapeNames.size(); ++shape) {
    if (equal_ignoring_case(name.text, kShapeNames[shape])) return static_cast<Shape>(shape);
  }
  file.refuse(name.line, fmt::format("the topology {} is none of {}", in_quotes(name.text),
                                     fmt::join(kShapeNames, ", ")));
}

Dimension read_dimension(ForeignFile& file, const Lists& lists, std::size_t index) {
  const Scalar& size = lists.at("npus_count")[index];
  const auto figure = [&](const char* key, double unit) {
    const Scalar& scalar = lists.at(key)[index];
    const double value = file.number(scalar.line, key, scalar.text);
    if (value < 0)
      file.refuse(scalar.line, fmt::format("{} is {}, which is negative", key, in_quotes(scalar.text)));
    return value * unit;
  };
  const bool has_bandwidth = lists.contains("bandwidth");
  return {.line = has_bandwidth ? lists.at("bandwidth")[index].line : size.line,
          .shape = read_shape(file, lists.at("topology")[index]),
          .size = file.integer(size.line, "npus_count", size.text, 1, limits::kRanks),
          .latency = lists.contains("latency") ? figure("latency", 1e-9) : file.missing_latency(),
          .bandwidth = has_bandwidth ? figure("bandwidth", kAstraGigabyte)
                                     : file.missing_bandwidth(0, "the key bandwidth is missing")};
}

/// Joins the NPUs that differ only in this dimension, where neighbours are `stride` ranks apart.
void join_dimension(const ForeignFile& file, const Dimension& dimension, int index, int stride,
                    LinkList& list) {
  for (int npu = 0; dimension.size > 1 && npu < std::ssize(list.nodes); ++npu) {
    const int position = npu / stride % dimension.size;
    const int first = npu - position * stride;
    const auto member = [&](int at) -> const std::string& { return list.nodes[first + at * stride]; };
    const auto join = [&](const std::string& other) {
      file.add_link(dimension.line, list, {member(position), other, dimension.latency, dimension.bandwidth});
    };
    if (dimension.shape == Shape::switched) {
      join(fmt::format("switch{}.{}", index, first / (stride * dimension.size) * stride + first % stride));
    } else if (dimension.shape == Shape::ring && dimension.size > 2) {
      join(member((position + 1) % dimension.size));
    } else {  // a ring of two has one link, too
      for (int other = position + 1; other < dimension.size; ++other) join(member(other));
    }
  }
}

}  // namespace

bool marks_astra_sim(std::string_view line) {
  const std::string key = yaml_key(line);
  return key == "npus_count" || key == "topology";
}

LinkList read_astra_sim(ForeignFile& file) {
  const Lists lists = read_lists(file);
  std::vector<Dimension> dimensions;
  std::int64_t npus = 1;
  for (const Scalar& size : lists.at("npus_count")) {
    dimensions.push_back(read_dimension(file, lists, dimensions.size()));
    if ((npus *= dimensions.back().size) > limits::kRanks)
      file.refuse(size.line,
                  fmt::format("npus_count multiplies to more than {}", with_commas(limits::kRanks)));
  }
  LinkList list;
  for (int npu = 0; npu < npus; ++npu) list.nodes.push_back(fmt::format("npu{}", npu));
  if (dimensions.size() > 1) list.hosts = consecutive_hosts(list.nodes, dimensions[0].size);
  for (int index = 0, stride = 1; index < std::ssize(dimensions); stride *= dimensions[index++].size)
    join_dimension(file, dimensions[index], index, stride, list);
  return list;
}

}  // namespace collc::importing
