#include "compiler/topology/import/foreign_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "compiler/support/file_line.h"
#include "compiler/support/pasted_text.h"
#include "compiler/support/text.h"
#include "compiler/support/units.h"

namespace collc::importing {

ForeignFile::ForeignFile(const TextFile& file, const ImportOptions& options)
    : name_(file.name), text_(as_printed(file.text)), options_(options) {}

std::optional<double> ForeignFile::use_bandwidth_option() {
  has_used_bandwidth_ = true;
  return options_.bandwidth;
}

std::optional<double> ForeignFile::use_latency_option() {
  has_used_latency_ = true;
  return options_.latency;
}

double ForeignFile::missing_latency() {
  if (!has_used_latency_ && !options_.latency) {
    note(fmt::format("where it gives no latency, a cable is taken to have {}; --latency sets another",
                     format_time(kUsualLatency)));
  }
  return use_latency_option().value_or(kUsualLatency);
}

double ForeignFile::missing_bandwidth(int line, std::string_view lack) {
  if (const std::optional<double> given = use_bandwidth_option()) return *given;
  refuse(line, fmt::format("{}; give a cable's rate with --bandwidth, such as --bandwidth 100Gbit", lack));
}

int ForeignFile::integer(int line, std::string_view what, std::string_view text, int least, int most) const {
  const std::optional<std::int64_t> value = parse_integer(trimmed(text));
  if (value && *value >= least && *value <= most) return static_cast<int>(*value);
  refuse(line, fmt::format("{} is {}, but must be a whole number from {} to {}", what, in_quotes(text), least,
                           with_commas(most)));
}

double ForeignFile::number(int line, std::string_view what, std::string_view text) const {
  if (const std::optional<double> value = parse_number(trimmed(text))) return *value;
  refuse(line, fmt::format("{} is {}, which is not a finite number", what, in_quotes(text)));
}

std::string ForeignFile::name(int line, std::string_view text) const {
  std::string name = printable(text.substr(0, kLongestName + 1));
  if (name.empty() || name.size() > kLongestName)
    refuse(line, fmt::format("the name {} must have 1 to {} characters", in_quotes(text), kLongestName));
  return name;
}

void ForeignFile::add_link(int line, LinkList& list, LinkList::Link link) const {
  constexpr double kSlowest = 1.0 / 8;
  constexpr double kFastest = 1e21;
  constexpr double kLongestLatency = 1e6;
  const auto refuse_link = [&](std::string_view complaint) {
    refuse(line,
           fmt::format("the link from {} to {} {}", in_quotes(link.from), in_quotes(link.to), complaint));
  };
  if (link.from == link.to) refuse_link("must join two different places");
  if (!(link.bandwidth >= kSlowest && link.bandwidth <= kFastest))
    refuse_link(
        fmt::format("has {:g} B/s; a rate must be from 1 bit/s to {:g} B/s", link.bandwidth, kFastest));
  if (!(link.latency >= 0 && link.latency <= kLongestLatency))
    refuse_link(
        fmt::format("takes {:g} s; a latency must be from 0 to {:g} s", link.latency, kLongestLatency));
  if (list.links.size() == kMostLinks)
    refuse(line, fmt::format("there are more links than the limit of {}", with_commas(kMostLinks)));
  list.links.push_back(std::move(link));
}

void ForeignFile::refuse(int line, std::string_view complaint) const {
  throw UsageError(fmt::format("{}: error: {}", to_string(FileLine{name_, line}), complaint));
}

void ForeignFile::note(std::string_view remark) {
  std::string note = fmt::format("{}: {}", printable(name_), remark);
  if (std::ranges::find(notes_, note) == notes_.end()) notes_.push_back(std::move(note));
}

void ForeignFile::deliver_notes() {
  if (options_.bandwidth && !has_used_bandwidth_)
    note("--bandwidth has no effect, since no cable lacks a rate");
  if (options_.latency && !has_used_latency_) note("--latency has no effect, since no cable lacks a latency");
  if (!options_.on_note) return;
  for (const std::string& each : notes_) options_.on_note(each);
}

}  // namespace collc::importing
