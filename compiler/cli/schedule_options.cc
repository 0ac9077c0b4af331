#include "compiler/cli/schedule_options.h"

#include <fmt/ranges.h>

#include "compiler/language/evaluate.h"
#include "compiler/support/text.h"

namespace collc::cli {
namespace {

std::vector<int> parse_rank_counts(std::string_view text) {
  std::vector<int> sizes;
  for (std::size_t begin = 0, end = 0; end != std::string_view::npos; begin = end + 1) {
    end = text.find(',', begin);
    const std::string_view part = trimmed(text.substr(begin, end - begin));
    const std::int64_t size = parse_integer(part).value_or(0);
    if (size < 1 || size > limits::kRanks)
      throw UsageError(
          fmt::format("{} is no number from 1 to {}", in_quotes(part), with_commas(limits::kRanks)));
    sizes.push_back(static_cast<int>(size));
  }
  return sizes;
}

}  // namespace

ScheduleOptions::ScheduleOptions(CommandLine& line, Offers offers) {
  if (offers.rank_counts) {
    line.option("--ranks", "N,N...", "The numbers of ranks", [this](const std::string& text) {
      for (const int count : parse_rank_counts(text)) {
        if (std::ranges::count(rank_counts_, count) == 0) rank_counts_.push_back(count);
      }
    });
  } else if (offers.ranks) {
    line.integer("--ranks", "N", ranks_, 1, limits::kRanks,
                 offers.call ? "The number of ranks, for an algorithm" : "More ranks than the trace has");
  }
  if (offers.ranks) {
    line.integer("--ranks-per-node", "K", ranks_per_node_, 1, limits::kRanks,
                 "Consecutive ranks that share a host");
    line.flag("--round-robin", is_round_robin_, "Deal the ranks out to those hosts in turn");
  }
  if (!offers.call) return;
  line.integer("-r,--root", "R", root_, 0, limits::kRanks - 1, "The root rank (default: 0, or the file's)");
  if (offers.parameters) {
    line.option("--set", "NAME=VALUE", "Set a parameter of the algorithm; may be repeated",
                [this](const std::string& assignment) { assignments_.push_back(assignment); });
    line.option("--levels", "K,K...",
                "The sizes of other groups of consecutive ranks, such as sockets and racks",
                [this](const std::string& text) { group_sizes_ = parse_rank_counts(text); });
    line.integer("--instances", "K", instances_, 1, limits::kChannels,
                 "Run K copies side by side, each on 1/K of the data");
  }
  if (offers.xml) {
    line.option("--as", "COLLECTIVE", "What XML computes, if it does not say or says otherwise",
                [this](const std::string& name) { form_ = parse_form(name); });
    line.suggest("--as", form_names());
  }
  line.flag("--in-place", in_place_, "Input and output share memory");
  line.flag("--out-of-place", out_of_place_, "Input and output are separate");
}

std::vector<Placement> ScheduleOptions::placements() const {
  std::vector<Placement> placements;
  if (out_of_place_) placements.push_back(Placement::out_of_place);
  if (in_place_) placements.push_back(Placement::in_place);
  return placements;
}

CompileOptions ScheduleOptions::compile_options(Progress* progress, int ranks) const {
  CompileOptions options{.ranks = ranks_ > 0 ? ranks_ : ranks,
                         .root = root_.value_or(0),
                         .placement = in_place_ ? Placement::in_place : Placement::out_of_place,
                         .instances = instances_};
  if (ranks_per_node_ > 0) options.nodes = consecutive_nodes(options.ranks, ranks_per_node_);
  if (is_round_robin_ && !options.nodes.empty())
    options.nodes = round_robin_nodes(options.ranks, static_cast<int>(options.nodes.size()));
  options.groupings = groupings(options.ranks, options.nodes);
  if (progress != nullptr) {
    options.on_print = [progress](std::string_view line) { progress->note(line); };
    options.on_stage = [progress](std::string_view stage) { progress->show(stage); };
  }
  return options;
}

std::vector<Grouping> ScheduleOptions::groupings(int ranks, const Grouping& nodes) const {
  std::vector<Grouping> groupings;
  for (const int size : ranks > 0 ? group_sizes_ : std::vector<int>()) {
    const Grouping& added = groupings.emplace_back(consecutive_nodes(ranks, size));
    if (size == 1 || std::ranges::count(nested_levels(ranks, nodes, groupings), added) > 0) continue;
    throw UsageError(fmt::format("--levels: groups of {} do not nest with the hosts and the other levels",
                                 counted(size, "rank")));
  }
  return groupings;
}

Schedule ScheduleOptions::load(const std::string& schedule, const CompileOptions& options) const {
  if (!names_xml(schedule)) {
    if (form_) throw UsageError(fmt::format("--as is for XML, but {} is an algorithm", printable(schedule)));
    if (in_place_ && out_of_place_)
      throw UsageError(fmt::format("{} is an algorithm, so give --in-place or --out-of-place, not both",
                                   printable(schedule)));
    Algorithm algorithm = find_algorithm(schedule);
    for (const std::string& assignment : assignments_) algorithm.set(assignment);
    return compile_unverified(algorithm, options);
  }
  if (sets_parameters()) {
    throw UsageError(fmt::format("--set and --instances are for algorithms, but {} is compiled already",
                                 printable(schedule)));
  }
  Schedule loaded = load_unverified(schedule, options);
  if (form_) {
    loaded.kind = form_->kind;
    loaded.uneven = form_->uneven;
    loaded.declaration = nullptr;
  }
  if (in_place_ || out_of_place_) {
    loaded.in_place = in_place_;
    loaded.out_of_place = out_of_place_;
  }
  if (root_ && has_root(loaded.kind) && loaded.root.value_or(*root_) != *root_) {
    throw UsageError(
        fmt::format("{} is a schedule for root {}, not {}", printable(schedule), *loaded.root, *root_));
  }
  if (root_) loaded.root = root_;
  return loaded;
}

std::string describe(const Schedule& schedule) {
  std::vector<std::string_view> placements;
  for (const Placement placement : schedule.placements()) placements.push_back(name_of(placement));
  return fmt::format("{} on {}{}, {}", printable(schedule.collective_name()),
                     counted(schedule.rank_count(), "rank"),
                     has_root(schedule.kind) && schedule.root ? fmt::format(", root {}", *schedule.root) : "",
                     fmt::join(placements, " and "));
}

}  // namespace collc::cli
