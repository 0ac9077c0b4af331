#include <fmt/core.h>

#include <cstdlib>
#include <nlohmann/json.hpp>

#include "compiler/cli/schedule_options.h"
#include "compiler/language/evaluate.h"
#include "compiler/support/environment.h"
#include "compiler/support/output_file.h"
#include "compiler/support/text.h"
#include "compiler/support/units.h"
#include "compiler/xml/xml_writer.h"
#include "runtime/planner/network_model.h"
#include "runtime/planner/planner.h"
#include "tools/collc/commands.h"
#include "tools/collc/written.h"

namespace collc::cli {
namespace {

std::vector<int> peers_of(const Plan& plan) {
  std::vector<int> peers;
  for (const PlanLane& lane : plan.lanes) {
    for (const QueueId queue : {lane.in, lane.out}) {
      if (queue) peers.push_back(queue.peer);
    }
  }
  std::ranges::sort(peers);
  peers.erase(std::unique(peers.begin(), peers.end()), peers.end());
  return peers;
}

std::int64_t steps_of(const Plan& plan) {
  std::int64_t steps = 0;
  for (const PlanLane& lane : plan.lanes) steps += std::ssize(lane.steps);
  return steps;
}

std::string describe_lanes(const Plan& plan) {
  constexpr std::size_t kMostShown = 40;
  std::string text;
  for (const PlanLane& lane : std::span(plan.lanes).first(std::min(plan.lanes.size(), kMostShown))) {
    const auto traffic = [&](bool StepTraits::*does, QueueId queue, std::string_view direction) {
      std::int64_t messages = 0;
      std::int64_t chunks = 0;
      for (const PlanStep& step : lane.steps) {
        messages += step.does.*does ? 1 : 0;
        chunks += step.does.*does ? step.count : 0;
      }
      return queue ? fmt::format("; {} with {} {} rank {}", counted(messages, "message"),
                                 counted(chunks, "chunk"), direction, queue.peer)
                   : "";
    };
    text += fmt::format("  lane {}: {}{}{}\n", lane.id, counted(std::ssize(lane.steps), "step"),
                        traffic(&StepTraits::receives, lane.in, "from"),
                        traffic(&StepTraits::sends, lane.out, "to"));
  }
  return plan.lanes.size() > kMostShown
             ? text + fmt::format("  and {}\n", counted(std::ssize(plan.lanes) - kMostShown, "more lane"))
             : text;
}

class PlanCommand {
 public:
  explicit PlanCommand(CommandLine& line) : line_(line), options_(line, {.parameters = false, .xml = false}) {
    line.positional("COLLECTIVE", collective_, "Such as allreduce or alltoallv");
    line.size("--size", size_, "The bytes of the larger buffer (default: 1M)");
    line.integer("--rank", "R", rank_, 0, limits::kRanks - 1, "The rank to show (default: 0)");
    line.flag("--round-robin", is_round_robin_, "Deal the ranks out to the hosts in turn");
    line.flag("--in-order", is_in_order_, "For an operator that does not commute");
    line.text("-o,--output", "OUT", path_, "Write all ranks' parts as one schedule: x.xml, or dir/");
    line.require("--ranks");
    line.exclude("--in-place", "--out-of-place");
    line.examples({"collc plan allreduce --ranks 65536 --ranks-per-node 64 --size 1M --rank 777",
                   "collc plan allreduce --ranks 96 --ranks-per-node 8 --size 1M -o all.xml"});
  }

  ExitCode run() {
    line_.parse();
    const CollectiveForm form = parse_form(collective_);
    CompileOptions options = options_.compile_options(nullptr);
    if (options.nodes.empty()) options.nodes = consecutive_nodes(options.ranks, options.ranks);
    require_root(options.root, options.ranks);
    if (rank_ >= options.ranks)
      throw UsageError(fmt::format("--rank is {}, but the ranks are 0 to {}", rank_, options.ranks - 1));
    if (!path_.empty()) check_output(line_, path_);
    const JobLayout layout{is_round_robin_ ? dealt_out(options) : options.nodes, false,
                           groupings_within_hosts(options)};
    NetworkModel model = layout.hosts() > 1 ? model_from_environment() : NetworkModel();
    for (int host = 0; host < layout.hosts(); ++host) model.hosts.push_back(host);
    const HostGroup alone{rank_, {rank_}};
    const std::string folder = environment_variable("COLLC_SCHEDULES");
    Planner planner(layout, alone, folder.empty() ? nullptr : std::make_shared<ScheduleFolder>(folder, alone),
                    model);

    const Operator ordered([](const void*, void*, std::size_t) {}, 1, false);
    const Call call{.user_op = is_in_order_ ? &ordered : nullptr,
                    .uneven = form.uneven ? &kSomeBlocks : nullptr};
    planner.choose(form.kind, form.all_know_counts() ? std::optional(size()) : std::nullopt, call,
                   [&](std::size_t rule) {
                     key_ = {rule, has_root(form.kind) ? options.root : 0, options.placement, form.uneven};
                     return (plan_ = planner.make(key_)).get();
                   });
    path_.empty() ? show(planner, form) : write(planner);
    return kFine;
  }

 private:
  static constexpr UnevenBlocks kSomeBlocks{};

  static std::vector<std::vector<int>> dealt_out(const CompileOptions& options) {
    std::vector<std::vector<int>> nodes(options.nodes.size());
    for (int rank = 0; rank < options.ranks; ++rank) nodes[rank % nodes.size()].push_back(rank);
    return nodes;
  }

  std::vector<Grouping> groupings_within_hosts(const CompileOptions& options) const {
    if (is_round_robin_) return {};
    std::vector<Grouping> levels = nested_levels(options.ranks, options.nodes, options.groupings);
    std::erase_if(levels, [&](const Grouping& level) { return level.size() <= options.nodes.size(); });
    return levels;
  }

  std::int64_t size() const { return size_.value_or(1 << 20); }

  std::string reason(const Planner& planner, CollectiveForm form) const {
    if (planner.is_modelled(key_.rule))
      return "it is the fastest at this size, by the model in COLLC_NETWORK";
    const Rule& rule = planner.rules()[key_.rule];
    const std::string sizes = !form.all_know_counts() ? "calls whose size no rank knows"
                              : rule.max_bytes == kAnySize
                                  ? "the largest calls"
                                  : "calls of up to " + format_size(static_cast<double>(rule.max_bytes));
    return fmt::format("it is {} for {}{}",
                       planner.is_users(key_.rule) ? "the first in COLLC_SCHEDULES" : "the built-in choice",
                       sizes, is_in_order_ ? ", in rank order" : "");
  }

  nlohmann::ordered_json summary(const Planner& planner) const {
    return {{"algorithm", planner.rules()[key_.rule].name},
            {"rank", rank_},
            {"steps", steps_of(*plan_)},
            {"peers", peers_of(*plan_).size()},
            {"lanes", plan_->lanes.size()},
            {"chunks", plan_->shape.block_chunks}};
  }

  void show(const Planner& planner, CollectiveForm form) const {
    if (line_.json()) return print_json(summary(planner));
    const std::vector<int> peers = peers_of(*plan_);
    std::string text = fmt::format("rank {} of {} runs {}: {}\n", rank_, with_commas(options_.ranks()),
                                   printable(planner.rules()[key_.rule].name), reason(planner, form));
    for (const std::string& remark : planner.remarks()) text += fmt::format("  {}\n", remark);
    text += fmt::format("  {} with {}; a block has {}\n", counted(steps_of(*plan_), "step"),
                        counted(std::ssize(peers), "peer"), counted(plan_->shape.block_chunks, "chunk"));
    print(text + describe_lanes(*plan_));
  }

  void write(Planner& planner) const {
    VerifiedSchedule verified;
    {
      Progress progress;
      progress.show(fmt::format("planning {}", counted(options_.ranks(), "rank")));
      verified = verify_with_progress(planner.whole_schedule(key_), options_.compile_options(&progress));
      progress.show(fmt::format("writing {}", printable(path_)));
      write_schedule(verified.schedule, path_, XmlExtensions::keep);
    }
    if (!line_.json()) return report_written(line_, path_, verified.schedule, verified.report.verdict);
    nlohmann::ordered_json report = summary(planner);
    report.update(
        {{"output", path_}, {"verdict", name_of(verified.report.verdict)}, {"ranks", options_.ranks()}});
    print_json(report);
  }

  CommandLine& line_;
  ScheduleOptions options_;
  std::string collective_;
  std::optional<std::int64_t> size_;
  int rank_ = 0;
  bool is_round_robin_ = false;
  bool is_in_order_ = false;
  std::string path_;
  Planner::Key key_{};
  std::shared_ptr<const Plan> plan_;
};

}  // namespace

ExitCode plan_command(CommandLine& line) { return PlanCommand(line).run(); }

}  // namespace collc::cli
