#include "tools/python/requests.h"

#include <fmt/format.h>

#include "compiler/cli/counts_option.h"
#include "compiler/cli/schedule_options.h"
#include "compiler/export/graphviz.h"
#include "compiler/mscclpp/plan_file.h"
#include "compiler/mscclpp/verify_plan.h"
#include "compiler/schedule/limits.h"
#include "compiler/support/command_files.h"
#include "compiler/support/output_file.h"
#include "compiler/support/text.h"
#include "compiler/support/units.h"
#include "compiler/synth/synthesis.h"
#include "compiler/topology/levels.h"
#include "compiler/topology/network_writer.h"
#include "compiler/xml/xml_reader.h"
#include "compiler/xml/xml_writer.h"
#include "sim/mscclpp/plan_timing.h"
#include "sim/nccl/library.h"
#include "sim/plot/pictures.h"
#include "sim/tune/simulator_judge.h"
#include "tools/cli/network/kernel_option.h"
#include "tools/cli/reports/checked.h"
#include "tools/cli/reports/plans.h"
#include "tools/cli/reports/simulated.h"
#include "tools/cli/reports/synthesised.h"
#include "tools/python/arguments.h"
#include "tools/python/workload_requests.h"

namespace collc::python {
namespace {

using cli::Json;

Json pictures_of(const Prediction& prediction, Tracer& tracer, const Routes& routes, std::string_view name,
                 std::size_t bytes) {
  const std::string title = fmt::format("{}, {}, {}", name, format_size(static_cast<double>(bytes)),
                                        cli::describe(routes.network()));
  return {{"timeline", draw_timeline(tracer.events(), static_cast<int>(prediction.rank_seconds.size()),
                                     tracer.dropped() > 0 ? title + "; only the start" : title)},
          {"links", cli::draw_load(routes, prediction, title)}};
}

class Server : Arguments {
 public:
  explicit Server(const ToolchainRequest& request)
      : Arguments(request.arguments), request_(request), network_(network_choice(request.on_note)) {}

  ToolchainReply compile() {
    ToolchainReply reply = reply_with(verify_with_progress(load(options()), options()));
    reply.schedule->is_as_written = is_as_written() || options().instances > 1;
    return reply;
  }

  ToolchainReply check() {
    if (is_plan()) return {cli::CheckedPlan::of(name(), [&] { return load_plan(); }).json()};
    const GpuTarget* gpu = target();
    CompileOptions compile_options = options();
    compile_options.sizes_as_written = gpu != nullptr;
    try {
      return {to_json(cli::check_schedule(
                          name(), [&] { return load(compile_options); }, is_xml(), gpu),
                      gpu)};
    } catch (const ProgramError& error) {
      return {cli::to_json(name(), error, gpu)};
    }
  }

  ToolchainReply simulate() {
    if (network_.has_nccl()) return simulate_nccl();
    if (is_plan()) return simulate_plan();
    const auto [schedule, report] = verify_with_progress(load(options()), options());
    const Routes& routes = network_.routes(schedule.rank_count(), ranks_per_node());
    const Collective collective = schedule.collective();
    const DataType type = parse_type(text("dtype"));
    const ReduceOp op = parse_op(text("op"));
    if (reduces(schedule.kind)) require_applies(op, type);
    const bool is_uneven = has("counts") || schedule.uneven;
    if (is_uneven) cli::require_serves_uneven(schedule);
    const Pattern pattern(
        collective,
        is_uneven ? uneven_counts(collective, type) : count_for_size(collective, size(1 << 20), type), type,
        op, 0);
    const ReplayOptions call{
        pattern.counts(),        pattern.call().type, pattern.call().op, schedule.placements()[0], 1,
        report.summary.buffering};
    Json wrong;
    if (flag("data")) {
      request_.on_stage("replaying");
      cli::require_memory_for(schedule, call, "pass data=False, or a smaller size");
      const ReplayResult replayed = replay(schedule, call);
      if (!replayed.stuck.empty()) throw ScheduleError(replayed.stuck[0]);
      wrong = replayed.mistakes.count;
    }
    request_.on_stage("predicting");
    Tracer tracer;
    const Prediction prediction =
        TimingModel(schedule, call.buffering, call.placement, routes, is_uneven, {},
                    is_as_written() ? cli::as_written(schedule) : KernelChoice())
            .predict(call.count, call.type, call.op, flag("draws") ? &tracer : nullptr);
    Json result = result_of(prediction, tracer, routes, collective, pattern, schedule.name);
    result["wrong"] = wrong;
    return {result, std::make_shared<Compiled>(Compiled{{schedule, report}, is_as_written()})};
  }

  ToolchainReply simulate_nccl() {
    const CollectiveKind kind = parse_collective(text("algorithm"));
    if (given_ranks() == 0) throw UsageError("a collective needs ranks");
    const Routes& routes = network_.routes(given_ranks(), ranks_per_node());
    const int root = integer("root", 0, limits::kRanks - 1, 0);
    const DataType type = parse_type(text("dtype"));
    const Collective collective(kind, routes.ranks(), 1, root);
    const Pattern pattern(
        collective,
        has("counts") ? uneven_counts(collective, type) : count_for_size(collective, size(1 << 20), type),
        type, ReduceOp::sum, 0);
    const BlockCounts& counts = pattern.counts();
    const nccl::Launch launch = nccl::Library(routes).launch(
        {kind, counts.is_uneven()}, static_cast<double>(pattern.largest_bytes()), root);
    Tracer tracer;
    const Prediction prediction =
        launch.model(routes, counts.is_uneven())
            .predict(counts, type, ReduceOp::sum, flag("draws") ? &tracer : nullptr);
    return {result_of(prediction, tracer, routes, collective, pattern, "NCCL's " + launch.name)};
  }

  ToolchainReply simulate_plan() {
    if (has("counts")) throw UsageError("counts are not for a plan, whose chunks are all equally large");
    mscclpp::ExecutionPlan plan = load_plan();
    require_sound(plan);
    network_.expect_gpus();
    const Routes& routes = network_.routes(plan.rank_count(), ranks_per_node());
    std::ranges::for_each(mismatches(plan, routes), request_.on_note);
    const DataType type = parse_type(text("dtype"));
    const Pattern pattern(plan.collective(), count_for_size(plan.collective(), size(1 << 20), type), type,
                          ReduceOp::sum, 0);
    Tracer tracer;
    const Prediction prediction = predict(plan, routes, static_cast<double>(pattern.largest_bytes()),
                                          flag("draws") ? &tracer : nullptr);
    return {result_of(prediction, tracer, routes, plan.collective(), pattern, plan.name)};
  }

  ToolchainReply synthesise() {
    if (has("target") && !targets_plans())
      throw UsageError("the target can be \"mscclpp\"; `collc synth` has the others");
    if (targets_plans()) network_.expect_gpus();
    const std::optional<CollectiveForm> form = find_form(text("collective"));
    const CollectiveKind kind = form ? form->kind : parse_collective(text("collective"));
    if (!is_nccl_collective(kind))
      throw UsageError(fmt::format("there is no synthesis for {}", name_of(kind)));
    const int ranks = has("ranks") ? given_ranks() : network_.ranks_held(ranks_per_node()).value_or(0);
    if (ranks == 0) throw UsageError("the network has as many hosts as a job needs, so give ranks");
    const CompileOptions compile_options = options(ranks);
    require_root(compile_options.root, ranks);
    const Routes& routes = network_.routes(ranks, ranks_per_node());
    SynthesisRequest request{kind, size(256 << 20, 1), compile_options, integer("chunks", 1, 4096, 0)};
    const Collective collective(kind, ranks, 1);
    if (has("counts") || form.value().uneven) {
      request.uneven_counts = uneven_counts(collective, DataType::float32, 256 << 20);
      request.size = std::max<std::int64_t>(
          static_cast<std::int64_t>(largest_buffer(collective, request.uneven_counts.uneven()) *
                                    sizeof(float)),
          1);
    }
    if (targets_plans() && request.uneven_counts.is_uneven())
      throw UsageError("mscclpp has no uneven counts");
    if (targets_plans()) cli::keep_to_plans(request, routes, "");
    Synthesis found = synthesize(request, routes, SimulatorJudge());
    const auto plan =
        targets_plans() ? std::optional(cli::settle_plan(found, request, routes, "").options) : std::nullopt;
    const bool has_kernel = plan || cli::settle_kernel(found.best, request, routes);
    const Bound bound = cli::bound_of(request, routes, BoundOf::machine);
    ToolchainReply reply = reply_with(std::move(found.best.verified));
    reply.result = {{"schedule", reply.result},
                    {"algorithm", found.best.name},
                    {"source", found.best.source()},
                    {"time_us", found.best.seconds * 1e6},
                    {"lower_bound_us", bound.seconds() * 1e6},
                    {"limiting_cut", bound.cut},
                    {"built_in", found.built_in},
                    {"built_in_time_us", found.built_in_seconds * 1e6}};
    reply.schedule->is_as_written = has_kernel;
    reply.schedule->plan = plan;
    return reply;
  }

  ToolchainReply network() {
    const Routes routes = network_.overview(0, 0);
    if (!has("as")) return {cli::to_json(routes)};
    return {text("as") == "svg" ? draw_network(routes.fabric(), {}, cli::heading(routes))
                                : to_toml(routes.network(), routes.fabric())};
  }

  /// To the path, or else as the result.
  ToolchainReply write() {
    if (targets_plans()) return write_plan();
    const GpuTarget* gpu = target();
    Schedule schedule = compiled().schedule;
    if (gpu != nullptr) {
      schedule.protocol = protocol_between_hosts(schedule);
      schedule = convert_for_target(schedule, *gpu).schedule;
    }
    const XmlExtensions extensions = gpu != nullptr ? XmlExtensions::omit : XmlExtensions::keep;
    if (!has("path")) return {to_xml(schedule, extensions)};
    if (gpu != nullptr && is_directory_name(text("path")))
      throw UsageError(fmt::format("{} loads one file, not a directory", gpu->name));
    write_schedule(schedule, text("path"), extensions);
    return {};
  }

  ToolchainReply draw() {
    const auto only = [&](int count) {
      std::vector<int> ranks;
      for (const Json& rank : at("only")) ranks.push_back(in_range("a rank", rank, 0, count - 1));
      return ranks;
    };
    if (is_plan()) {
      const mscclpp::ExecutionPlan plan = load_plan();
      const Report report = verify(plan);
      if (report.verdict == Verdict::malformed) throw_if_unsound(plan, report);
      return {render_dot(draw_plan(plan, report, only(plan.rank_count())), "svg")};
    }
    const auto& [schedule, report] = compiled();
    return {render_dot(has("chunk") ? draw_chunk(schedule, integer("chunk", 0, limits::kTotalChunks, 0))
                                    : draw_steps(schedule, report, only(schedule.rank_count())),
                       "svg")};
  }

  ToolchainReply save_picture() {
    write_picture(text("path"), text("svg"));
    return {};
  }

 private:
  Json result_of(const Prediction& prediction, Tracer& tracer, const Routes& routes,
                 const Collective& collective, const Pattern& pattern, std::string_view name) const {
    const std::size_t bytes = pattern.largest_bytes();
    Json result = cli::to_json(
        prediction, lower_bound(collective, pattern.counts(), size_of(pattern.call().type), routes),
        collective, bytes);
    result.update({{"bytes", bytes}, {"wrong", nullptr}});
    if (flag("draws")) result.update(pictures_of(prediction, tracer, routes, name, bytes));
    return result;
  }

  bool is_plan() const {
    return has("plan") || (!request_.schedule && !has("source") && !has("xml") && names_plan(name()));
  }
  bool targets_plans() const { return has("target") && cli::is_plan_target(text("target")); }

  mscclpp::ExecutionPlan load_plan() const {
    mscclpp::ExecutionPlan plan =
        has("plan") ? mscclpp::parse_plan({name(), text("plan")}) : mscclpp::read_plan(name());
    if (has("root")) plan.root = integer("root", 0, limits::kRanks - 1, 0);
    if (has("ranks") && given_ranks() != plan.rank_count())
      throw UsageError(fmt::format("{} is a plan for {}, not {}", printable(name()),
                                   counted(plan.rank_count(), "GPU"), given_ranks()));
    return plan;
  }

  /// What synthesis has settled holds unless an argument says otherwise.
  ToolchainReply write_plan() {
    const Schedule& schedule = compiled().schedule;
    const std::optional<PlanOptions>& settled = request_.schedule->plan;
    PlanOptions options = settled.value_or(PlanOptions{});
    if (!settled || has("network") || ranks_per_node() > 0) {
      network_.expect_gpus();
      options.hosts = cli::hosts_for_plan(
          schedule.rank_count(),
          has("network") ? &network_.routes(schedule.rank_count(), ranks_per_node()) : nullptr,
          ranks_per_node(), false, request_.on_note);
    }
    if (!settled || has("protocol") || has("size"))
      options.uses_packets =
          cli::uses_packets(schedule, has("protocol") ? text("protocol") : "",
                            has("size") ? std::optional<std::int64_t>(size(0)) : std::nullopt);
    const std::string json = export_plan(schedule, options).json;
    if (has("path")) write_file(text("path"), json);
    return {json};
  }

  int given_ranks() const { return integer("ranks", 1, limits::kRanks, 0); }
  const GpuTarget* target() const { return has("target") ? &find_gpu_target(text("target")) : nullptr; }
  const VerifiedSchedule& compiled() const { return request_.schedule->verified; }
  std::string name() const { return request_.schedule ? compiled().schedule.name : text("algorithm"); }
  bool is_xml() const { return has("xml") || (!request_.schedule && !has("source") && names_xml(name())); }

  bool is_as_written() const { return request_.schedule ? request_.schedule->is_as_written : is_xml(); }

  /// "counts" is as --counts, or else has the numbers. A size scales them.
  BlockCounts uneven_counts(const Collective& collective, DataType type,
                            std::int64_t usual_size = 1 << 20) const {
    const bool is_listed = has("counts") && at("counts").is_array();
    const cli::Proportions proportions =
        is_listed ? cli::Proportions(listed_counts(), collective)
                  : cli::Proportions(has("counts") ? text("counts") : "", collective, flag("in_place"));
    const std::optional<BlockCounts>& as_written = proportions.as_written();
    return as_written && !has("size") ? *as_written
                                      : proportions.for_largest_buffer(size(usual_size) / size_of(type));
  }

  CompileOptions options(int ranks = 0) {
    CompileOptions options{.ranks = ranks > 0 ? ranks : given_ranks(),
                           .root = integer("root", 0, limits::kRanks - 1, 0),
                           .placement = flag("in_place") ? Placement::in_place : Placement::out_of_place,
                           .instances = integer("instances", 1, 1024, 1),
                           .on_print = request_.on_note,
                           .on_stage = request_.on_stage};
    if (options.ranks == 0) return options;
    if (ranks_per_node() > 0) options.nodes = consecutive_nodes(options.ranks, ranks_per_node());
    if (!has("network")) return options;
    const Routes& routes = network_.routes(options.ranks, ranks_per_node());
    if (routes.network().knows_hosts) options.nodes = routes.hosts();
    options.groupings = groupings_of(routes);
    return options;
  }

  Schedule load(const CompileOptions& options) const {
    const Json parameters = request_.arguments.value("parameters", Json::object());
    if (request_.schedule || is_xml()) {
      if (!parameters.empty() || options.instances != 1)
        throw UsageError(fmt::format(
            "parameters and instances are for algorithms, but {} is compiled already", printable(name())));
      Schedule schedule = request_.schedule ? compiled().schedule
                          : has("xml")      ? parse_schedule(text("xml"), name())
                                            : load_unverified(name(), options);
      if (options.ranks > 0 && options.ranks != schedule.rank_count())
        throw UsageError(fmt::format("{} is a schedule for {}, not {}", printable(name()),
                                     counted(schedule.rank_count(), "rank"), options.ranks));
      return schedule;
    }
    Algorithm algorithm =
        has("source") ? algorithm_from_text(name(), text("source")) : find_algorithm(name());
    if (options.ranks == 0)
      throw UsageError(
          fmt::format("{} is an algorithm for any number of ranks, so give ranks", printable(name())));
    for (const auto& [key, value] : parameters.items())
      algorithm.set(key + "=" + (value.is_string() ? value.get<std::string>() : value.dump()));
    return compile_unverified(algorithm, options);
  }

  static ToolchainReply reply_with(VerifiedSchedule verified) {
    const cli::Checked checked{verified.schedule.name, verified.schedule, verified.report};
    Json result = to_json(checked, nullptr);
    result["chunks"] = verified.schedule.collective().block_chunks();
    return {result, std::make_shared<Compiled>(Compiled{std::move(verified)})};
  }

  const ToolchainRequest& request_;
  cli::ChosenNetwork network_;
};

}  // namespace

ToolchainReply serve(const ToolchainRequest& request) {
  const std::map<std::string, ToolchainReply (Server::*)()> functions{{"check", &Server::check},
                                                                      {"compile", &Server::compile},
                                                                      {"draw", &Server::draw},
                                                                      {"network", &Server::network},
                                                                      {"save_picture", &Server::save_picture},
                                                                      {"simulate", &Server::simulate},
                                                                      {"synthesise", &Server::synthesise},
                                                                      {"write", &Server::write}};
  if (request.function == "algorithms") return {built_in_names()};
  const CommandFiles files;
  if (request.function == "simulate_workload") return {simulate_workload(request)};
  if (request.function == "save_workload") return {save_workload(request)};
  if (request.schedule) std::ranges::for_each(request.schedule->sources, CommandFiles::note_input);
  ToolchainReply reply = (Server(request).*functions.at(request.function))();
  if (reply.schedule) reply.schedule->sources = files.inputs();
  return reply;
}

}  // namespace collc::python
