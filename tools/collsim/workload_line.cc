#include "tools/collsim/workload_line.h"

#include <fmt/core.h>

#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <charconv>

#include "compiler/schedule/limits.h"
#include "compiler/support/text.h"
#include "compiler/support/units.h"
#include "sim/trace/read_workload.h"

namespace collc::cli {
namespace {

std::vector<std::string> parts_of(const std::string& text, const char* separators) {
  std::vector<std::string> parts;
  boost::split(parts, text, boost::is_any_of(separators));
  for (std::string& part : parts) part = std::string(trimmed(part));
  return parts;
}

int parse_rank(const std::string& text) {
  const std::optional<std::int64_t> rank = parse_integer(text);
  if (!rank || *rank < 0 || *rank >= limits::kRanks)
    throw UsageError(fmt::format("{} is no rank", in_quotes(text)));
  return static_cast<int>(*rank);
}

double parse_positive(const std::string& text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size() || !(number >= 1e-6 && number <= 1e6))
    throw UsageError(fmt::format("{} is no number from 0.000001 to 1000000", in_quotes(text)));
  return number;
}

}  // namespace

WorkloadLine::WorkloadLine(CommandLine& line) : line_(line) {
  add_trace_options();
  add_what_ifs();
}

void WorkloadLine::add_trace_options() {
  static constexpr std::array<std::string_view, 2> kMissing{"copy", "ready"};
  line_.text("--groups", "FILE", trace_.groups_file,
             "Chakra's groups: JSON from names to ranks (default: PREFIX.json)");
  line_.option("--missing-ranks", "HOW",
               "Ranks with no trace copy one that has, or are ready for each call (default: copy)",
               [this](const std::string& text) {
                 trace_.missing = static_cast<TraceOptions::Missing>(
                     position_among(kMissing, text, "a way to fill in ranks"));
               });
  line_.suggest("--missing-ranks", kMissing);
  line_.option("--tflops", "N",
               fmt::format("Of a rank, for computations that have no time (default: {:g})",
                           TraceOptions::kUsualFlops * 1e-12),
               [this](const std::string& text) { trace_.flops = parse_positive(text) * 1e12; });
  line_.option("--memory-bandwidth", "RATE",
               fmt::format("The same, for their tensors (default: {:g}GB/s)",
                           TraceOptions::kUsualMemoryBandwidth * 1e-9),
               [this](const std::string& text) { trace_.memory_bandwidth = parse_rate(text); });
  line_.integer("--element-bytes", "N", trace_.element_bytes, 1, 64,
                fmt::format("Chakra's sizes count elements of so many bytes (default: 1, or for STAGE {})",
                            TraceOptions::kUsualElementBytes));
}

void WorkloadLine::add_what_ifs() {
  line_.option("--order", "R,R...", "The ranks, as they take the network's places",
               [this](const std::string& text) {
                 what_if_.order.clear();
                 for (const std::string& rank : parts_of(text, ","))
                   what_if_.order.push_back(parse_rank(rank));
               });
  line_.option("--slow", "RANK:FACTOR", "That rank computes so many times as long; may be repeated",
               [this](const std::string& text) {
                 const std::vector<std::string> parts = parts_of(text, ":=");
                 if (parts.size() != 2)
                   throw UsageError(fmt::format("{} is not like 3:1.5", in_quotes(text)));
                 what_if_.run.slowdowns[parse_rank(parts[0])] = parse_positive(parts[1]);
               });
  line_.option("--fail", "A,B", "The link between these nodes or switches has failed; may be repeated",
               [this](const std::string& text) {
                 const std::vector<std::string> ends = parts_of(text, ",");
                 if (ends.size() != 2)
                   throw UsageError(fmt::format("{} is not like \"leaf 0,spine 1\"", in_quotes(text)));
                 what_if_.failed_links.emplace_back(ends[0], ends[1]);
               });
  line_.flag(
      "--model", uses_model_,
      "Choose as a job does with this network in COLLC_NETWORK (default, unless it was recorded without)");
  line_.flag("--no-model", ignores_model_, "Choose as a job does that has no COLLC_NETWORK");
  line_.exclude("--model", "--no-model");
  line_.flag("--every-message", follows_every_message_,
             "Simulate no call in outline, however long that takes");
}

const char* WorkloadLine::given_option() const {
  for (const char* option :
       {"--groups", "--missing-ranks", "--tflops", "--memory-bandwidth", "--element-bytes", "--order",
        "--slow", "--fail", "--model", "--no-model", "--every-message"}) {
    if (line_.given(option)) return option;
  }
  return nullptr;
}

std::unique_ptr<WorkloadStudy> WorkloadLine::study(const std::string& path, NetworkOptions& network,
                                                   const ScheduleOptions& placement, int ranks) {
  network.default_to_the_environment();
  network.network();  // its errors come before any work
  trace_.ranks = ranks;
  what_if_.ranks_per_node = placement.ranks_per_node();
  what_if_.is_round_robin = placement.is_round_robin();
  if (uses_model_ || ignores_model_) what_if_.has_model = uses_model_;
  if (follows_every_message_) what_if_.run.most_pieces = kUnlimited;
  Workload workload = read_workload(path, trace_);
  if (workload.meetings.empty())
    print_note(
        "warning: the workload has no calls of a known size, so no network or schedule changes its time");
  return std::make_unique<WorkloadStudy>(std::move(workload), network, what_if_);
}

}  // namespace collc::cli
