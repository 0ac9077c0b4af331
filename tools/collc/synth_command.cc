#include <fmt/ranges.h>

#include "compiler/cli/counts_option.h"
#include "compiler/export/gpu_selection.h"
#include "compiler/export/gpu_slots.h"
#include "compiler/support/output_file.h"
#include "compiler/support/text.h"
#include "compiler/support/units.h"
#include "compiler/synth/synthesis.h"
#include "compiler/topology/lower_bound.h"
#include "compiler/xml/rccl_sizes.h"
#include "compiler/xml/xml_writer.h"
#include "sim/nccl/library.h"
#include "sim/plot/pictures.h"
#include "sim/tune/simulator_judge.h"
#include "tools/cli/network/network_options.h"
#include "tools/cli/reports/plans.h"
#include "tools/cli/reports/synthesised.h"
#include "tools/collc/commands.h"
#include "tools/collc/schedule_output.h"
#include "tools/collc/written.h"

namespace collc::cli {
namespace {

/// Without a ring's order, which is as long as there are ranks.
std::string abridged(std::string spelling) {
  constexpr std::size_t kLongestList = 24;
  const std::size_t open = spelling.find('[');
  if (open != std::string::npos && spelling.find(']') > open + kLongestList)
    spelling.replace(open + 1, spelling.find(']') - open - 1, "...");
  return spelling;
}

/// As lists of one-way links.
std::vector<std::vector<int>> links_of_trees(const Design& design, const Routes& routes) {
  std::vector<Routes::Connection> hops;
  for (int tree = 0; tree < std::ssize(design.trees); ++tree) {
    const Design::Parents& parents = design.trees[tree];
    for (int rank = 0; rank < routes.ranks(); ++rank) {
      if (parents[rank] != rank)
        hops.push_back({parents[rank], rank, design.ways.contains({tree, parents[rank], rank}) ? 1 : 0, 1});
    }
  }
  const std::vector<Routes::Route> found = routes.route(hops);
  std::vector<std::vector<int>> trees(design.trees.size());
  for (std::size_t hop = 0; hop < hops.size(); ++hop) {
    std::ranges::copy_if(found[hop].links, std::back_inserter(trees[hop / (routes.ranks() - 1)]),
                         [&](int link) { return link < routes.fabric().links(); });
  }
  return trees;
}

class SynthCommand {
 public:
  explicit SynthCommand(CommandLine& line)
      : line_(line), options_(line, {.parameters = false, .xml = false}), network_(line), output_(line) {
    line.positional("COLLECTIVE", collective_,
                    "allreduce, allgather, reduce_scatter, alltoall, broadcast, reduce, gather or scatter; "
                    "or an uneven form such as alltoallv");
    network_.offer_library(line, "also show the time of what it would run");
    add_counts_option(line, counts_);
    line.text("-o,--output", "OUT", path_, "x.xml, x.coll, dir/ for one file a rank, or for mscclpp x.json");
    line.size("--size", size_,
              "The size to be fast at: the larger of a rank's input and output (default: 256M)");
    line.integer("--chunks", "N", chunks_, 1, 4096, "Cut each block into just so many (default: few)");
    line.option("--target", "GPU", "Stay within the limits of msccl, mscclpp or rccl, and write its dialect",
                [this](const std::string& name) {
                  writes_plan_ = is_plan_target(name);
                  target_ = writes_plan_ ? nullptr : &find_gpu_target(name);
                });
    line.suggest("--target", kGpuTargetNames);
    line.suggest("--target", std::array{kPlanTarget});
    line.text("--plot", "FILE", plot_path_, "Draw the trees on the network: x.svg, x.png or x.pdf");
    line.require("--output");
    line.exclude("--in-place", "--out-of-place");
    line.examples({"collc synth allgather --network cluster.toml --size 256M -o best.xml",
                   "collc synth alltoallv --counts experts.csv --network cluster.toml -o best.xml",
                   "collc synth broadcast --network dgx1 --root 3 -o best.coll --plot trees.svg",
                   "collc synth allreduce --network topo.xml --hosts 2 --target rccl -o best.xml"});
    line.parse();
  }

  ExitCode run() {
    const auto [kind, is_uneven] = checked_form();
    check_outputs();
    if (writes_plan_) network_.expect_gpus();
    const int ranks = options_.ranks() > 0 ? options_.ranks() : all_ranks();
    require_root(options_.root().value_or(0), ranks);
    const Routes& routes = network_.routes(ranks, options_);
    const BlockCounts counts = is_uneven ? uneven_counts(Collective(kind, ranks, 1)) : BlockCounts();
    use_ = {size(), routes.hosts().size() != 1};
    std::optional<Written> written;
    {
      Progress progress;
      SynthesisRequest request{kind, size(), network_.compile_options(options_, progress, ranks), chunks_};
      request.uneven_counts = counts;
      std::optional<double> seconds_without_limits;
      if (target_ != nullptr) {
        const std::int64_t elements = checked_elements(Collective(kind, ranks, 1));
        seconds_without_limits = synthesize(request, routes, SimulatorJudge()).best.seconds;
        request.as_loaded = [this](const Schedule& schedule) { return as_loaded(schedule); };
        request.chunks_divide = elements;
        request.most_steps = target_->steps_per_lane;
      }
      if (writes_plan_) keep_to_plans(request, routes, output_.protocol());
      Synthesis synthesis = synthesize(request, routes, SimulatorJudge());
      if (writes_plan_) plan_ = settle_plan(synthesis, request, routes, output_.protocol());
      kernel_ = plan_ ? plan_->kernel : settle_kernel(synthesis.best, request, routes, given_protocol());
      if (synthesis.built_in == synthesis.best.name) synthesis.built_in_seconds = synthesis.best.seconds;
      explain(synthesis, request, routes, seconds_without_limits);
      written = write(synthesis.best, routes, progress);
    }
    report_written(line_, path_, *written, text_, json_);
    return kFine;
  }

 private:
  std::int64_t size() const { return size_.value_or(256 << 20); }
  bool writes_source() const {
    return equal_ignoring_case(std::filesystem::path(path_).extension().string(), ".coll");
  }

  std::optional<Protocol> given_protocol() const {
    if (output_.protocol().empty()) return std::nullopt;
    return static_cast<Protocol>(position_among(kProtocolNames, output_.protocol(), "a protocol"));
  }

  /// The size becomes that of their largest buffer.
  BlockCounts uneven_counts(const Collective& collective) {
    const Proportions proportions(counts_, collective,
                                  options_.placements() == std::vector{Placement::in_place});
    const std::optional<BlockCounts>& as_written = proportions.as_written();
    BlockCounts counts =
        !size_ && as_written ? *as_written : proportions.for_largest_buffer(size() / sizeof(float));
    size_ = std::max<std::int64_t>(
        static_cast<std::int64_t>(largest_buffer(collective, counts.uneven()) * sizeof(float)), 1);
    check_size();
    return counts;
  }

  CollectiveForm checked_form() const {
    std::optional<CollectiveForm> form = find_form(collective_);
    if (form && !counts_.empty()) form->uneven = true;
    if (form && target_ != nullptr && (form->uneven || target_->spelling_of(form->kind).empty()))
      throw UsageError(
          fmt::format("{} has no {}", target_->name, form->uneven ? "uneven counts" : name_of(form->kind)));
    if (form && writes_plan_ && form->uneven) throw UsageError("mscclpp has no uneven counts");
    if (form && is_nccl_collective(form->kind)) return *form;
    throw UsageError(fmt::format("{} is none of {}", in_quotes(collective_),
                                 fmt::join(std::span(kCollectiveNames).first<8>(), ", ")));
  }

  /// What the chunks of a block must divide.
  std::int64_t checked_elements(const Collective& collective) const {
    const std::int64_t elements = divisible_elements(collective, size());
    if (chunks_ == 0 || elements % chunks_ == 0) return elements;
    throw UsageError(fmt::format(
        "--chunks {} does not divide the {} of a block at {}, so {} would ignore the file", chunks_,
        counted(elements, "element"), format_size(static_cast<double>(size())), target_->name));
  }

  /// Throws ScheduleError unless the loader runs it at this size.
  VerifiedSchedule as_loaded(const Schedule& schedule) const {
    Schedule converted = with_standard_sizes(output_.converted(schedule, *target_, use_).schedule);
    const std::optional<SlotShortage> shortage = find_slot_shortage(converted, *target_);
    if (shortage && shortage->safe_bytes < size()) throw ScheduleError("it would hang at this size");
    // For more ranks, a lane to each peer is already too many, and the export warns of that.
    const auto is_crowded = [](const Rank& rank) { return std::ssize(rank.lanes) > kA100Multiprocessors; };
    if (converted.rank_count() <= kA100Multiprocessors && std::ranges::any_of(converted.ranks, is_crowded))
      throw ScheduleError("its lanes would not all run at once");
    return require_sound(std::move(converted));
  }

  void check_size() const {
    if (size() < 1 || size() > std::int64_t{1} << 40)
      throw UsageError(fmt::format("--size {} is not within 1 byte and 1 TiB", size()));
  }

  void check_outputs() const {
    check_size();
    check_output(line_, path_, Sources::may_be_written);
    output_.require_in_range(size());
    if (writes_source() && output_.has_settings())
      throw UsageError("--min-bytes, --max-bytes and --proto are for XML, not for a .coll file");
    if (writes_plan_ && writes_source())
      throw UsageError("--target mscclpp writes a plan, such as x.json, and no .coll file");
    if (!writes_plan_ && lower_case(path_).ends_with(".json"))
      throw UsageError("for a plan in JSON, give --target mscclpp");
    if (!plot_path_.empty()) require_writable_picture(plot_path_);
  }

  int all_ranks() {
    if (const std::optional<int> ranks = network_.ranks_held(options_.ranks_per_node())) return *ranks;
    throw UsageError(fmt::format("{} has as many hosts as a job needs, so give --ranks",
                                 network_.name().empty() ? "a flat network" : printable(network_.name())));
  }

  void add_line(std::string_view label, std::string_view line) {
    text_ += fmt::format("{:<15}{}\n", label, line);
  }

  void compare_with_nccl(const SynthesisRequest& request, const Routes& routes, double seconds) {
    const bool is_uneven = request.uneven_counts.is_uneven();
    const nccl::Launch launch = nccl::Library(routes).launch(
        {request.kind, is_uneven}, static_cast<double>(size()), request.options.root);
    const double theirs =
        launch.model(routes, is_uneven)
            .predict(counts_of(request, Collective(request.kind, routes.ranks(), 1)), DataType::float32)
            .seconds;
    add_line("NCCL", fmt::format("{} takes {}; the gain is {:.2f}x", launch.name, format_time(theirs),
                                 theirs / seconds));
    json_.update({{"library_algorithm", launch.name}, {"library_time_us", theirs * 1e6}});
  }

  void explain(const Synthesis& synthesis, const SynthesisRequest& request, const Routes& routes,
               std::optional<double> seconds_without_limits) {
    const Synthesised& best = synthesis.best;
    const Collective collective = best.verified.schedule.collective();
    const Bound bound = bound_of(request, routes, BoundOf::machine);
    const int lanes = (target_ != nullptr ? as_loaded(best.verified.schedule).report : best.verified.report)
                          .summary.most_lanes;
    add_line("schedule", fmt::format("{}; {} a block, up to {} a rank", abridged(best.name),
                                     counted(collective.block_chunks(), "chunk"), counted(lanes, "lane")));
    if (kernel_)
      add_line("kernel",
               describe(*kernel_) + (writes_source()
                                         ? fmt::format(", if compiled with --instances {} --proto {}",
                                                       kernel_->blocks_per_lane, name_of(kernel_->protocol))
                                         : ""));
    add_line("time",
             fmt::format("{} for {}", format_time(best.seconds), format_size(static_cast<double>(size()))));
    if (bound.seconds() > 0) {
      add_line("lower bound", fmt::format("{}; the time is {:.2f}x that", format_time(bound.seconds()),
                                          best.seconds / bound.seconds()));
      add_line("limited by", bound.limit());
    }
    const bool may_differ = routes.network().gpu || !routes.fabric().reducing_switches.empty();
    const double in_reach = (may_differ ? bound_of(request, routes, BoundOf::schedules) : bound).seconds();
    if (in_reach > bound.seconds())
      add_line(
          "within reach",
          fmt::format(
              "{} at the rates that ranks reach, with switches that only forward; the time is {:.2f}x that",
              format_time(in_reach), best.seconds / in_reach));
    json_ = {{"time_us", best.seconds * 1e6},
             {"busiest_link_us", request.uneven_counts.is_uneven()
                                     ? Json()
                                     : Json(SizeTimer(best.verified, routes, SizeTimer::Skipping::always,
                                                      {.exact = plan_ ? std::nullopt : kernel_})
                                                .busiest_seconds(size()) *
                                            1e6)},
             {"lower_bound_us", bound.seconds() * 1e6},
             {"within_reach_us", in_reach * 1e6},
             {"limiting_cut", bound.cut},
             {"chunks", collective.block_chunks()},
             {"lanes", lanes},
             {"algorithm", best.name},
             {"built_in", nullptr},
             {"built_in_time_us", nullptr}};
    if (!synthesis.built_in.empty() && best.seconds > 0) {
      add_line("best built-in",
               fmt::format("{0} takes {1}{2}; the gain is {1}{3:.2f}x", abridged(synthesis.built_in),
                           synthesis.is_floor ? "at least " : "", format_time(synthesis.built_in_seconds),
                           synthesis.built_in_seconds / best.seconds));
      json_.update(
          {{"built_in", synthesis.built_in}, {"built_in_time_us", synthesis.built_in_seconds * 1e6}});
    }
    if (network_.has_nccl() && best.seconds > 0) compare_with_nccl(request, routes, best.seconds);
    if (target_ != nullptr && collective.block_chunks() > 1)
      add_line("chosen for", fmt::format("counts that are multiples of {}", collective.block_chunks()));
    if (!seconds_without_limits || best.seconds == 0) return;
    const double unlimited = std::min(*seconds_without_limits, best.seconds);
    add_line(fmt::format("{}'s limits", target_->name),
             fmt::format("{} lanes of {} steps; they cost {:.0f}%, since it would take {} without them",
                         target_->lanes_per_rank, target_->steps_per_lane,
                         100 * (best.seconds / unlimited - 1), format_time(unlimited)));
    json_["time_without_limits_us"] = unlimited * 1e6;
  }

  Written write(Synthesised& best, const Routes& routes, Progress& progress) const {
    if (!plot_path_.empty()) {
      const std::string title =
          fmt::format("{} on {}: {}", collective_, printable(routes.network().name), abridged(best.name));
      if (best.design.trees.empty())
        progress.note(
            "note: the schedule is not made of packed trees, so the picture shows the bare network");
      write_picture(plot_path_,
                    best.design.trees.empty()
                        ? draw_network(routes.fabric(), {}, title)
                        : draw_trees(routes.fabric(), links_of_trees(best.design, routes), title));
    }
    if (plan_) return output_.write_plan(best.verified.schedule, plan_->options, path_, progress);
    writes_source() ? write_file(path_, best.source())
                    : output_.write(best.verified, target_, path_, progress, use_);
    return Written::of(best.verified.schedule, best.verified.report.verdict);
  }

  CommandLine& line_;
  ScheduleOptions options_;
  NetworkOptions network_;
  ScheduleOutput output_;
  std::string collective_;
  std::string counts_;
  std::string path_;
  std::string plot_path_;
  std::optional<std::int64_t> size_;
  int chunks_ = 0;
  const GpuTarget* target_ = nullptr;
  bool writes_plan_ = false;
  std::optional<FastestPlan> plan_;
  IntendedUse use_;
  std::optional<GpuKernel> kernel_;
  std::string text_;
  Json json_;
};

}  // namespace

ExitCode synth_command(CommandLine& line) { return SynthCommand(line).run(); }

}  // namespace collc::cli
