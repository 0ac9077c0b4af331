// Slurm's topology.conf for the tree and block plugins, and what `scontrol show topology` prints for them.
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "collc/error.h"
#include "compiler/support/text.h"
#include "compiler/support/units.h"
#include "compiler/topology/import/formats.h"
#include "compiler/topology/import/slurm_wiring.h"

namespace collc::importing {
namespace {

/// By key, in lower case.
using Parameters = std::map<std::string, std::string_view>;

/// The key in lower case, if `text` starts with "Key=".
std::optional<std::string> first_key(std::string_view text) {
  const std::string_view key = text.substr(0, std::ranges::find_if_not(text, is_word_part) - text.begin());
  if (key.empty() || !trimmed(text.substr(key.size())).starts_with('=')) return std::nullopt;
  return lower_case(key);
}

/// A line that ends in a backslash goes on in the next.
std::string continued(std::string_view first, LineReader& lines) {
  std::string whole;
  for (std::string_view part = without_comment(first);;) {
    whole += part;
    if (!part.ends_with('\\')) return whole;
    whole.pop_back();
    const std::optional<Line> line = lines.next();
    part = line ? without_comment(line->text) : "";
    if (first_key(part) && !whole.empty() && !whole.ends_with(',')) whole += ' ';
  }
}

Parameters split_parameters(const ForeignFile& file, int line, std::string_view text) {
  // The last four are scontrol's.
  static const std::vector<std::string> kKeys{"switchname", "switches",       "nodes", "linkspeed",
                                              "blockname",  "blocksizes",     "level", "blockindex",
                                              "blocksize",  "aggregatedblock"};
  Parameters parameters;
  while (!(text = trimmed(text)).empty()) {
    const std::optional<std::string> key = first_key(text);
    if (!key) file.refuse(line, fmt::format("{} is not of the form Key=value", in_quotes(text)));
    const std::string spelling = in_quotes(trimmed(take_until(text, '=')));
    if (std::ranges::count(kKeys, *key) == 0) {
      file.refuse(line, fmt::format("{} is no key of a tree or block topology{}", spelling,
                                    did_you_mean(*key, kKeys)));
    }
    std::optional<std::string_view> value = take_enclosed(text, '"', '"');
    if (!value) value = first_key(text) ? "" : take_word(text);
    if (value->find('=') != std::string_view::npos)
      file.refuse(line, fmt::format("the value {} runs into the next key", in_quotes(*value)));
    if (!parameters.emplace(*key, *value).second)
      file.refuse(line, fmt::format("{} is there twice", spelling));
  }
  return parameters;
}

void read_link_speed(const ForeignFile& file, std::string_view text, SlurmSwitch& into) {
  if (const std::optional<double> speed = parse_number(text); speed && *speed >= 0) {
    if (*speed > 0) into.speed = speed;
    return;
  }
  try {
    into.rate = parse_rate(text);
  } catch (const UsageError&) {
    file.refuse(into.line,
                fmt::format("LinkSpeed is {}, which is neither a number nor a rate such as 100Gbit",
                            in_quotes(text)));
  }
}

SlurmSwitch read_switch(const ForeignFile& file, int line, Parameters parameters) {
  SlurmSwitch result{.line = line, .is_block = parameters.contains("blockname")};
  if (result.is_block == parameters.contains("switchname"))
    file.refuse(line, "a line needs either SwitchName or BlockName");
  result.name = file.name(line, parameters[result.is_block ? "blockname" : "switchname"]);
  const auto names = [&](const std::string& key) {
    return names_in_hostlist(file, line, parameters[key] == "(null)" ? "" : parameters[key]);
  };
  result.switches = names("switches");
  // scontrol, which prints a Level, lists with each switch all the nodes below it.
  if (result.switches.empty() || !parameters.contains("level")) result.nodes = names("nodes");
  // It also prints LinkSpeed=1 for a switch that has none.
  const bool is_default = parameters.contains("level") && parameters["linkspeed"] == "1";
  if (!is_default && !parameters["linkspeed"].empty()) read_link_speed(file, parameters["linkspeed"], result);
  return result;
}

/// A prompt or a warning, as opposed to a damaged first line.
bool is_preamble(std::string_view line) {
  const std::string text = lower_case(line);
  return !first_key(text) && !text.starts_with("include ") && text.find("nodes=") == std::string::npos &&
         text.find("switches=") == std::string::npos;
}

SlurmSwitches read_switches(ForeignFile& file) {
  SlurmSwitches switches(file);
  for (LineReader lines = file.lines(); const auto line = lines.next();) {
    if (switches.empty() && is_preamble(line->text)) continue;
    const std::string text = continued(line->text, lines);
    if (lower_case(text).starts_with("include "))
      file.refuse(line->number, "Include is not followed; save what `scontrol show topology` prints instead");
    const Parameters parameters = split_parameters(file, line->number, text);
    const bool only_groups_blocks = parameters.contains("aggregatedblock") ||
                                    (parameters.contains("blocksizes") && parameters.size() == 1);
    if (!only_groups_blocks) switches.add(read_switch(file, line->number, parameters));
  }
  return switches;
}

}  // namespace

bool marks_slurm(std::string_view line) {
  const std::optional<std::string> key = first_key(line);
  return key == "switchname" || key == "blockname" || key == "ringname";
}

LinkList read_slurm(ForeignFile& file) { return read_switches(file).wire_up(); }

}  // namespace collc::importing
