#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "compiler/schedule/limits.h"
#include "compiler/support/output_file.h"
#include "compiler/support/text.h"
#include "compiler/xml/xml_writer.h"
#include "tools/cli/choice/automatic_choice.h"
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
  explicit PlanCommand(CommandLine& line)
      : line_(line),
        options_(line, {.parameters = false, .xml = false}),
        network_(line),
        choice_(line, network_) {
    line.positional("COLLECTIVE", collective_, "Such as allreduce or alltoallv");
    line.size("--size", size_, "The bytes of the larger buffer (default: 1M)");
    line.integer("--rank", "R", rank_, 0, limits::kRanks - 1, "The rank to show (default: 0)");
    line.flag("--in-order", is_in_order_, "For an operator that does not commute");
    line.text("-o,--output", "OUT", path_, "Write all ranks' parts as one schedule: x.xml, or dir/");
    line.require("--ranks");
    line.exclude("--in-place", "--out-of-place");
    line.examples({"collc plan allreduce --ranks 65536 --ranks-per-node 64 --size 1M --rank 777",
                   "collc plan allreduce --ranks 16 --network ethernet --size 64K",
                   "collc plan allreduce --ranks 96 --ranks-per-node 8 --size 1M -o all.xml"});
  }

  ExitCode run() {
    line_.parse();
    const CollectiveForm form = parse_form(collective_);
    if (rank_ >= options_.ranks())
      throw UsageError(fmt::format("--rank is {}, but the ranks are 0 to {}", rank_, options_.ranks() - 1));
    if (!path_.empty()) check_output(line_, path_);
    const Operator ordered([](const void*, void*, std::size_t) {}, 1, false);
    {
      Progress progress;
      choice_.choose(options_, progress, form, size_.value_or(1 << 20),
                     {.user_op = is_in_order_ ? &ordered : nullptr}, rank_);
    }
    path_.empty() ? show() : write();
    return kFine;
  }

 private:
  Json summary() const {
    const Plan& plan = choice_.plan();
    Json json{{"algorithm", choice_.rule().name}, {"rank", rank_},
              {"steps", steps_of(plan)},          {"peers", peers_of(plan).size()},
              {"lanes", plan.lanes.size()},       {"chunks", plan.shape.block_chunks}};
    json.update(choice_.competition_json());
    return json;
  }

  void show() const {
    if (line_.json()) return print_json(summary());
    const Plan& plan = choice_.plan();
    std::string text =
        fmt::format("rank {} of {} runs {}: {}{}\n", rank_, with_commas(options_.ranks()),
                    printable(choice_.rule().name), choice_.reason(), is_in_order_ ? ", in rank order" : "");
    for (const std::string& remark : choice_.remarks()) text += fmt::format("  {}\n", remark);
    text += choice_.competition_text();
    text +=
        fmt::format("  {} with {}; a block has {}\n", counted(steps_of(plan), "step"),
                    counted(std::ssize(peers_of(plan)), "peer"), counted(plan.shape.block_chunks, "chunk"));
    print(text + describe_lanes(plan));
  }

  void write() {
    VerifiedSchedule verified;
    {
      Progress progress;
      progress.show(fmt::format("planning {}", counted(options_.ranks(), "rank")));
      verified = verify_with_progress(choice_.whole_schedule(), options_.compile_options(&progress));
      progress.show(fmt::format("writing {}", printable(path_)));
      write_schedule(verified.schedule, path_, XmlExtensions::keep);
    }
    if (!line_.json())
      return report_written(line_, path_, Written::of(verified.schedule, verified.report.verdict));
    Json report = summary();
    report.update(
        {{"output", path_}, {"verdict", name_of(verified.report.verdict)}, {"ranks", options_.ranks()}});
    print_json(report);
  }

  CommandLine& line_;
  ScheduleOptions options_;
  NetworkOptions network_;
  AutomaticChoice choice_;
  std::string collective_;
  std::optional<std::int64_t> size_;
  int rank_ = 0;
  bool is_in_order_ = false;
  std::string path_;
};

}  // namespace

ExitCode plan_command(CommandLine& line) { return PlanCommand(line).run(); }

}  // namespace collc::cli
