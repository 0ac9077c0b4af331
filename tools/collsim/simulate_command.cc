#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "compiler/cli/counts_option.h"
#include "compiler/cli/schedule_options.h"
#include "compiler/mscclpp/verify_plan.h"
#include "compiler/support/output_file.h"
#include "compiler/support/text.h"
#include "compiler/support/units.h"
#include "compiler/topology/lower_bound.h"
#include "runtime/kernels/data_type.h"
#include "sim/mscclpp/plan_timing.h"
#include "sim/nccl/library.h"
#include "sim/plot/pictures.h"
#include "sim/replay/replay.h"
#include "sim/timing/timing.h"
#include "tools/cli/choice/automatic_choice.h"
#include "tools/cli/network/kernel_option.h"
#include "tools/cli/reports/plans.h"
#include "tools/cli/reports/simulated.h"
#include "tools/collsim/commands.h"

namespace collc::cli {
namespace {

class SimulateCommand {
 public:
  explicit SimulateCommand(CommandLine& line)
      : line_(line),
        schedule_options_(line),
        network_options_(line),
        choice_(line, network_options_),
        kernel_option_(line) {
    network_options_.offer_library(line, "simulate what it would run for that collective");
    line.positional("SCHEDULE", spelling_,
                    std::string(kScheduleOrPlanHelp) + "; or a collective, for the automatic choice");
    line.size("--size", size_, "The larger of a rank's input and output (default: 1M)");
    line.integer("--count", "N", count_, 0, std::int64_t{1} << 40,
                 "Or an exact number of elements (a block's, if there are blocks)");
    add_counts_option(line, counts_);
    line.option("-d,--type", "TYPE", fmt::format("{} (default: float)", fmt::join(kTypeNames, ", ")),
                [this](const std::string& name) { replay_.type = parse_type(name); });
    line.suggest("--type", kTypeNames);
    line.option("-o,--op", "OP", fmt::format("{} (default: sum)", fmt::join(kOpNames, ", ")),
                [this](const std::string& name) { replay_.op = parse_op(name); });
    line.suggest("--op", kOpNames);
    line.integer("--seed", "N", replay_.seed, 0, INT64_MAX,
                 "Chooses the data and the interleaving (default: 1)");
    line.flag("--no-data", no_data_, "Only predict the time");
    line.flag("--every-slice", times_every_slice_, "Simulate in full: every slice, at exact rates");
    line.flag("--no-verify", no_verify_, "Run a wrong schedule, to see its fault happen");
    line.text("--trace", "FILE", trace_path_, "Write the predicted run as a Perfetto trace");
    line.text("--timeline", "FILE", timeline_path_, "Draw ranks against time: x.svg, x.png or x.pdf");
    line.text("--plot", "FILE", plot_path_, "Draw the network, with the load of each link");
    line.redirect({"-b", "-e", "-f"}, "give one --size, or use `collsim compare` for a range");
    line.exclude("--size", "--count");
    line.exclude("--no-data", "--no-verify");
    line.exclude("--in-place", "--out-of-place");
    line.examples({"collsim ring8.xml --size 1M", "collsim allreduce --ranks 32 --network fat-tree --size 1M",
                   "collsim allreduce/tree --ranks 64 --size 64K --latency 5us --bandwidth 25Gbit",
                   "collsim allreduce --library nccl --ranks 64 --size 16M --network dgx-h100 --no-data",
                   "collsim alltoall/direct --ranks 16 --counts skewed --size 16M",
                   "collsim allreduce/hierarchical --ranks 256 --network fat-tree --size 64M --no-data"});
    line.parse();
    for (const std::string& path : {timeline_path_, plot_path_}) {
      if (!path.empty()) require_writable_picture(path);
    }
    if (!trace_path_.empty()) require_writable(trace_path_);
  }

  ExitCode run() {
    const ExitCode code = names_plan(spelling_) ? simulate_plan() : simulate();
    line_.json() ? print_json(json_) : print(text_);
    if (!faults_.empty()) print_note(faults_);
    return code;
  }

 private:
  ExitCode simulate() {
    Progress progress;
    load(progress);
    const Routes& routes = network_options_.routes(collective().ranks(), schedule_options_);
    if (!no_data_) {
      progress.show("replaying with data (--no-data skips this)");
      if (!replay_all()) return kWrong;
    }
    if (!report_.sound()) return kWrong;
    progress.show("predicting the time");
    predict(routes);
    return kFine;
  }

  ExitCode simulate_plan() {
    for (const char* option : {"--counts", "--no-verify", "--proto", "--library", "--no-model", "--op"}) {
      if (line_.given(option))
        throw UsageError(fmt::format(
            "{} is not for a plan; `collsim compare` sets one beside NCCL and other schedules", option));
    }
    Progress progress;
    progress.show("verifying and timing the plan");
    mscclpp::ExecutionPlan plan = load_plan(spelling_, schedule_options_);
    const Verdict verdict = require_sound(plan).verdict;
    network_options_.expect_gpus();
    const Routes& routes = network_options_.routes(plan.rank_count(), schedule_options_);
    const Collective collective = plan.collective();
    const std::size_t blocks = collective.loop_chunks() / collective.block_chunks();
    replay_.count = even_count(collective);
    bytes_ = replay_.count.of(0) * blocks * size_of(replay_.type);
    if (const auto reason = reason_to_refuse(plan, static_cast<std::int64_t>(bytes_)))
      progress.note("note: " + *reason);
    for (const std::string& mismatch : mismatches(plan, routes)) progress.note("note: " + mismatch);
    add_line("plan", fmt::format("{}: {}: {}", printable(spelling_), describe(plan), name_of(verdict)));
    add_line("data",
             fmt::format("{} of {}", format_size(static_cast<double>(bytes_)), name_of(replay_.type)));
    json_ = {{"schedule", spelling_},
             {"verdict", name_of(verdict)},
             {"collective", printable(plan.collective_name())},
             {"ranks", plan.rank_count()},
             {"bytes", bytes_},
             {"count", replay_.count.of(0)},
             {"type", name_of(replay_.type)},
             {"wrong", nullptr}};
    show(mscclpp::predict(plan, routes, static_cast<double>(bytes_), tracer()), collective, routes,
         plan.name);
    return kFine;
  }

  Tracer* tracer() { return trace_path_.empty() && timeline_path_.empty() ? nullptr : &tracer_; }

  void add_line(std::string_view label, std::string_view text) {
    text_ += fmt::format("{:<15}{}\n", label, text);
  }

  Collective collective() const { return asked_for_ ? *asked_for_ : schedule_.collective(); }

  Schedule choose_as_nccl(CollectiveForm form, std::size_t bytes) {
    if (line_.given("--proto"))
      throw UsageError("--proto is for an algorithm or a schedule; NCCL chooses its own");
    const int ranks = schedule_options_.ranks();
    launch_ = nccl::Library(network_options_.routes(ranks, schedule_options_))
                  .launch(form, static_cast<double>(bytes), schedule_options_.root().value_or(0));
    if (form.kind == CollectiveKind::barrier) count_ = 1;
    if (std::ssize(launch_->ends) > ranks) asked_for_.emplace(CollectiveKind::allreduce, ranks, 1);
    spelling_ = "NCCL's " + launch_->name;
    Schedule schedule = launch_->verified->schedule;
    schedule.uneven = form.uneven;
    return schedule;
  }

  Schedule choose(CollectiveForm form, Progress& progress) {
    const int ranks = schedule_options_.ranks();
    if (ranks == 0) throw UsageError(fmt::format("the automatic choice for {} needs --ranks", name_of(form)));
    for (const char* option : {"--set", "--instances", "--levels", "--as"}) {
      if (line_.given(option))
        throw UsageError(
            fmt::format("{} needs an algorithm, such as {}", option, built_in_names(form.kind)[0]));
    }
    form.uneven |= !counts_.empty();
    if (form.uneven) require_uneven_form(name_of(form.kind), form.kind);
    const Collective collective(form.kind, ranks, 1);
    const Pattern pattern(
        collective, form.uneven ? counts_in(Proportions(counts_, collective, false)) : even_count(collective),
        replay_.type, replay_.op, 0);
    if (network_options_.has_nccl()) return choose_as_nccl(form, pattern.largest_bytes());
    choice_.choose(schedule_options_, progress, form, static_cast<std::int64_t>(pattern.largest_bytes()),
                   {.type = replay_.type, .op = replay_.op});
    spelling_ = choice_.rule().name;
    add_line("choice", choice_.reason());
    for (const std::string& remark : choice_.remarks()) add_line("", remark);
    Schedule whole = choice_.whole_schedule();
    whole.uneven = form.uneven;
    return whole;
  }

  void load(Progress& progress) {
    std::error_code ignored;
    const auto form = std::filesystem::exists(spelling_, ignored) ? std::nullopt : find_form(spelling_);
    if (!form && line_.given("--no-model"))
      throw UsageError("--no-model is for the automatic choice, as in `collsim allreduce --ranks 8`");
    if (!form && network_options_.has_nccl())
      throw UsageError(
          "--library takes a collective, as in `collsim allreduce --library nccl`; `collsim compare` sets a "
          "schedule beside it");
    is_xml_ = !form && names_xml(spelling_);
    schedule_ = form ? choose(*form, progress)
                     : schedule_options_.load(spelling_,
                                              network_options_.compile_options(schedule_options_, progress));
    progress.show(fmt::format("verifying {}", counted(schedule_.step_count(), "step")));
    report_ = verify(schedule_);
    if (!no_verify_ || report_.verdict == Verdict::malformed) throw_if_unsound(schedule_, report_);
    complete(schedule_, report_);

    const Collective collective = schedule_.collective();
    // Where the verifier stopped early, links must hold everything,
    // so that only the real fault can block a lane.
    replay_.buffering = report_.verdict > Verdict::race ? report_.summary.buffering : 1 << 24;
    placements_ = schedule_options_.placements();
    if (placements_.empty() || launch_) placements_ = schedule_.placements();
    if (schedule_.kind < CollectiveKind::declared ? reduces(schedule_.kind) : report_.summary.reduces)
      require_applies(replay_.op, replay_.type);
    const Pattern pattern(collective, choose_counts(collective), replay_.type, replay_.op, 0);
    replay_.count = pattern.counts();
    replay_.type = pattern.call().type;
    replay_.op = pattern.call().op;
    schedule_.uneven = replay_.count.is_uneven();
    bytes_ = pattern.largest_bytes();
    add_line("schedule", fmt::format("{}: {}: {}", printable(spelling_),
                                     asked_for_ ? fmt::format("allreduce on {} and their switches",
                                                              counted(asked_for_->ranks(), "rank"))
                                                : describe(schedule_),
                                     name_of(report_.verdict)));
    add_line(
        "data",
        fmt::format(
            "{} of {}{}{}", format_size(static_cast<double>(bytes_)), name_of(replay_.type),
            report_.summary.reduces ? fmt::format(", {}", name_of(replay_.op)) : "",
            schedule_.uneven ? fmt::format(" in the largest buffer; counts: {}", printable(counts_)) : ""));
    json_ = {
        {"schedule", spelling_},
        {"verdict", name_of(report_.verdict)},
        {"collective", asked_for_ ? asked_for_->name() : schedule_.collective_name()},
        {"ranks", this->collective().ranks()},
        {"bytes", bytes_},
        {"count", bytes_ / size_of(replay_.type) / (collective.loop_chunks() / collective.block_chunks())},
        {"type", name_of(replay_.type)},
        {"op", name_of(replay_.op)},
        {"seed", replay_.seed},
        {"wrong", nullptr},
        {"time_us", nullptr},
        {"lower_bound_us", nullptr}};
    if (schedule_.uneven) json_["counts"] = counts_;
    if (form)
      json_.update({{"algorithm", spelling_},
                    {"reason", launch_ ? "it is the fastest by NCCL's own estimate" : choice_.reason()}});
  }

  std::int64_t size() const { return size_.value_or(1 << 20); }
  BlockCounts even_count(const Collective& collective) const {
    return count_.value_or(count_for_size(collective, size(), replay_.type));
  }
  BlockCounts counts_in(const Proportions& proportions) const {
    if (count_) return proportions.for_mean_block(*count_);
    if (!size_ && proportions.as_written()) return *proportions.as_written();
    return proportions.for_largest_buffer(size() / size_of(replay_.type));
  }

  BlockCounts choose_counts(const Collective& collective) {
    if (counts_.empty() && !schedule_.uneven) return even_count(collective);
    if (counts_.empty()) counts_ = "even";
    if (collective.kind() == CollectiveKind::alltoall)
      placements_.resize(1);  // in place would need other counts
    return counts_in(Proportions::for_schedule(counts_, schedule_));
  }

  /// A race shows under only some interleavings, so a wrong schedule gets several.
  bool replay_all() {
    constexpr int kSeedsForAFault = 32;
    const int seeds = report_.sound() || line_.given("--seed") ? 1 : kSeedsForAFault;
    const std::uint64_t first_seed = replay_.seed;
    for (int attempt = 0; attempt < seeds; ++attempt) {
      replay_.seed = first_seed + attempt;
      for (const Placement placement : placements_) {
        replay_.placement = placement;
        require_memory_for(schedule_, replay_, "use --no-data, or a smaller --size");
        const ReplayResult result = replay(schedule_, replay_);
        if (result.mistakes.count == 0 && result.stuck.empty()) continue;
        report_fault(result);
        return false;
      }
    }
    json_["wrong"] = 0;
    if (!report_.sound())
      faults_ =
          fmt::format("the fault did not show with {}; `collc check` explains it", counted(seeds, "seed"));
    add_line("replay", report_.verdict == Verdict::unchecked
                           ? "finished; the collective has no definition to check it by"
                           : "0 wrong elements");
    return true;
  }

  void report_fault(const ReplayResult& result) {
    constexpr std::size_t kMostShown = 32;
    json_["seed"] = replay_.seed;
    json_["wrong"] = result.mistakes.count;
    json_["stuck"] = result.stuck;
    const std::string outcome = result.stuck.empty() ? counted(result.mistakes.count, "wrong element")
                                                     : counted(std::ssize(result.stuck), "stuck lane");
    add_line("replay", outcome);
    faults_ = fmt::format("collsim: error: {} {}; repeat it with --seed {}", outcome,
                          name_of(replay_.placement), replay_.seed);
    if (result.stuck.empty())
      faults_ += "\n  " + (json_["first_wrong"] = result.mistakes.first).get<std::string>();
    for (std::size_t i = 0; i < std::min(result.stuck.size(), kMostShown); ++i)
      faults_ += "\n  " + result.stuck[i];
    if (result.stuck.size() > kMostShown) faults_ += "\n  ...; --json lists all";
  }

  void predict(const Routes& routes) {
    TimingModel model =
        launch_ ? launch_->model(routes, schedule_.uneven)
                : TimingModel(schedule_, report_.summary.buffering, placements_[0], routes, schedule_.uneven,
                              {}, kernel_option_.choice_for(schedule_, is_xml_));
    if (times_every_slice_) model.skip_ahead_above(-1);
    show(model.predict(replay_.count, replay_.type, replay_.op, tracer()), collective(), routes,
         schedule_.name);
  }

  void show(const Prediction& prediction, const Collective& collective, const Routes& routes,
            std::string_view name) {
    const Bound bound = lower_bound(collective, replay_.count, size_of(replay_.type), routes);
    json_.update(to_json(prediction, bound, collective, bytes_));
    const CriticalPath& path = prediction.path;

    add_line("network", describe(routes.network()));
    if (prediction.kernel && !launch_)
      add_line("kernel", describe(*prediction.kernel) + (prediction.kernel->blocks_per_lane > 1
                                                             ? fmt::format(", as with --instances {}",
                                                                           prediction.kernel->blocks_per_lane)
                                                             : ""));
    add_line("time", fmt::format("{}, bus bandwidth {:.3g} GB/s", format_time(prediction.seconds),
                                 json_["busbw"].get<double>()));
    if (bound.seconds() > 0)
      add_line("lower bound", fmt::format("{}; the time is {:.2f}x that", format_time(bound.seconds()),
                                          prediction.seconds / bound.seconds()));
    if (bound.seconds() > 0) add_line("limited by", bound.limit());
    add_line("critical path",
             fmt::format("{} latency + {} wire + {} compute + {} waiting", format_time(path.latency),
                         format_time(path.wire), format_time(path.compute), format_time(path.waiting)));
    for (const Prediction::LinkLoad& link : prediction.busiest_links) {
      add_line(&link == prediction.busiest_links.data() ? "busiest links" : "",
               fmt::format("{}: {}, busy {:.0f}% of the time", link.name, format_size(link.bytes),
                           link.busy * 100));
    }
    write_files(routes, prediction, name);
  }

  void write_files(const Routes& routes, const Prediction& prediction, std::string_view name) {
    const std::string title = fmt::format("{}, {}, {}", spelling_, format_size(static_cast<double>(bytes_)),
                                          describe(routes.network()));
    if (!timeline_path_.empty())
      write_picture(timeline_path_,
                    draw_timeline(tracer_.events(), static_cast<int>(prediction.rank_seconds.size()),
                                  tracer_.dropped() > 0 ? title + "; only the start" : title));
    if (!plot_path_.empty()) write_picture(plot_path_, draw_load(routes, prediction, title));
    if (!trace_path_.empty()) write_file(trace_path_, chrome_trace(tracer_.events(), name));
    if (tracer_.dropped() > 0)
      faults_ = fmt::format("warning: the trace stops after {}", counted(Tracer::kMostEvents, "event"));
  }

  CommandLine& line_;
  ScheduleOptions schedule_options_;
  NetworkOptions network_options_;
  AutomaticChoice choice_;
  KernelOption kernel_option_;
  std::string spelling_;
  std::optional<std::int64_t> size_;
  std::optional<std::size_t> count_;
  std::string counts_;
  bool no_data_ = false;
  bool times_every_slice_ = false;
  bool no_verify_ = false;
  std::string trace_path_;
  std::string timeline_path_;
  std::string plot_path_;
  ReplayOptions replay_;

  Schedule schedule_;
  std::optional<nccl::Launch> launch_;
  std::optional<Collective> asked_for_;  ///< where the schedule has switches among its ranks
  bool is_xml_ = false;
  Report report_;
  std::vector<Placement> placements_;
  std::size_t bytes_ = 0;
  Tracer tracer_;
  Json json_;
  std::string text_;
  std::string faults_;
};

}  // namespace

ExitCode simulate_command(CommandLine& line) { return SimulateCommand(line).run(); }

}  // namespace collc::cli
