#include <fmt/ranges.h>

#include <future>
#include <nlohmann/json.hpp>
#include <set>

#include "compiler/schedule/limits.h"
#include "compiler/support/output_file.h"
#include "compiler/support/text.h"
#include "compiler/support/units.h"
#include "compiler/topology/network_writer.h"
#include "sim/fit/least_squares.h"
#include "sim/plot/pictures.h"
#include "tools/cli/network/network_options.h"
#include "tools/collsim/commands.h"
#include "tools/collsim/log_model.h"

namespace collc::cli {
namespace {

struct Errors {
  void add(double predicted, double measured) {
    const double error = std::abs(predicted / measured - 1);
    sum += error;
    worst = std::max(worst, error);
    ++count;
  }
  double mean() const { return sum / count; }
  std::string text() const {
    return fmt::format("{:.1f}% on average, {:.1f}% at worst", 100 * mean(), 100 * worst);
  }

  double sum = 0;
  double worst = 0;
  int count = 0;
};

class FitCommand {
 public:
  explicit FitCommand(CommandLine& line) : line_(line), network_(line) {
    line.positionals("LOG", paths_, "What nccl-tests or collrun has printed");
    line.text("-o,--output", "FILE", output_, "The fitted network file");
    line.flag("--as-is", is_as_is_, "Fit nothing, and only show the error of the network");
    line.size("-b,--minbytes", min_bytes_, "Leave out smaller sizes");
    line.size("-e,--maxbytes", max_bytes_, "Leave out larger sizes");
    line.option("--collective", "NAME", "Of tables that do not say",
                [this](const std::string& name) { options_.kind = parse_collective(name); });
    line.suggest("--collective", kCollectiveNames);
    line.integer("--ranks", "N", options_.ranks, 1, limits::kRanks,
                 "Of tables with no lines for their ranks");
    line.integer("--ranks-per-node", "N", options_.ranks_per_host, 1, limits::kRanks,
                 "Of tables of nccl-tests");
    line.text("--plot", "FILE", plot_path_, "Draw predicted against measured times: x.svg, x.png or x.pdf");
    line.require("--network");
    line.exclude("--as-is", "--output");
    line.examples({"collsim fit nccl_8.log nccl_16.log --network dgx-a100 -o fitted.toml --plot fit.svg",
                   "collsim fit nccl_32.log --network fitted.toml --as-is"});
    line.parse();
    if (!output_.empty()) require_writable(output_);
    if (!plot_path_.empty()) require_writable_picture(plot_path_);
  }

  ExitCode run() {
    {
      Progress progress;
      prepare(read_logs(), progress);
      factors_.assign(parameters_.size(), 1);
      if (!is_as_is_) fit(progress);
      predicted_ = predict(factors_);
    }
    if (!output_.empty()) write_file(output_, head_of_file() + to_toml(fitted_));
    if (!plot_path_.empty()) write_picture(plot_path_, picture());
    if (constexpr double kPoorFit = 0.25; !is_as_is_ && errors().mean() > kPoorFit)
      print_note(fmt::format("warning: the fit is poor; check that the machine has the links of {}",
                             printable(network_.name())));
    line_.json() ? print_json(json()) : print(text());
    return kFine;
  }

 private:
  std::vector<Measurement> read_logs() {
    options_.on_note = [](std::string_view note) { print_note(fmt::format("note: {}", note)); };
    std::vector<Measurement> all;
    for (const std::string& path : paths_)
      std::ranges::move(read_log(read_text_file(path, kLargestLog), options_), std::back_inserter(all));
    for (Measurement& measurement : all) {
      std::erase_if(measurement.rows, [&](const Measurement::Row& row) {
        return row.bytes < min_bytes_.value_or(0) || row.bytes > max_bytes_.value_or(INT64_MAX);
      });
    }
    std::erase_if(all, [](const Measurement& measurement) { return measurement.rows.empty(); });
    if (all.empty())
      throw UsageError("the logs have no time of a collective on several ranks, at these sizes");
    for (const Measurement& measurement : all) {
      if (measurement.schedule.has_value() != all[0].schedule.has_value())
        throw UsageError(
            fmt::format("of {} and {}, one is of nccl-tests and one of collrun; fit each by itself",
                        to_string(all[0].place), to_string(measurement.place)));
    }
    return all;
  }

  void prepare(const std::vector<Measurement>& all, Progress& progress) {
    const auto any = [&](auto holds) { return std::ranges::any_of(all, holds); };
    const bool has_gpus = !all[0].schedule || network_.network().gpu;
    if (!is_as_is_)
      parameters_ = has_gpus ? parameters_of_gpus()
                             : parameters_of_cpus(
                                   any([](const auto& each) { return each.ranks > each.ranks_per_host; }),
                                   any([](const auto& each) { return each.ranks_per_host > 1; }));
    const auto started = [&](Network network) {
      if (has_gpus && !network.gpu) network.give_ranks_gpus(Gpu::usual(all[0].generation));
      for (const Parameter& parameter : parameters_) parameter.scale(network, 1);
      return network;
    };
    fitted_ = start_ = started(network_.network());
    for (const Measurement& measurement : all) {
      progress.show(fmt::format("planning the calls of {}", to_string(measurement.place)));
      const Network grown = started(network_.grown_for(measurement.ranks, measurement.ranks_per_host));
      fitted_.ranks_per_node = std::max(fitted_.ranks_per_node, grown.ranks_per_node);
      logs_.emplace_back(measurement, grown);
    }
  }

  std::vector<std::vector<double>> predict(std::span<const double> factors) const {
    std::vector<std::future<std::vector<double>>> running;
    running.reserve(logs_.size());
    for (const LogModel& log : logs_)
      running.push_back(std::async([&] { return log.predict(parameters_, factors); }));
    std::vector<std::vector<double>> seconds(logs_.size());
    std::ranges::transform(running, seconds.begin(), [](auto& each) { return each.get(); });
    return seconds;
  }

  void fit(Progress& progress) {
    int trials = 0;
    std::vector<double> spreads(parameters_.size());
    std::ranges::transform(parameters_, spreads.begin(), &Parameter::spread);
    factors_ = fit_factors(spreads, [&](std::span<const double> factors) {
      progress.show(fmt::format("fitting, trial {}", ++trials));
      std::vector<double> ratios;
      for (std::size_t log = 0; const std::vector<double>& seconds : predict(factors)) {
        std::ranges::transform(seconds, logs_[log++].measurement().rows, std::back_inserter(ratios),
                               std::divides(), {}, &Measurement::Row::seconds);
      }
      return ratios;
    });
    for (std::size_t each = 0; each < factors_.size(); ++each)
      parameters_[each].scale(fitted_, factors_[each]);
  }

  /// Of one log, or of all.
  Errors errors(std::optional<std::size_t> only = {}) const {
    Errors found;
    for (std::size_t log = only.value_or(0); log < (only ? *only + 1 : logs_.size()); ++log) {
      for (std::size_t row = 0; row < predicted_[log].size(); ++row)
        found.add(predicted_[log][row], logs_[log].measurement().rows[row].seconds);
    }
    return found;
  }

  static std::string title_of(const Measurement& log) {
    return fmt::format("{} on {}", name_of(log.kind), counted(log.ranks, "rank"));
  }

  std::string head_of_file() const {
    std::vector<std::string> names(paths_.size());
    std::ranges::transform(paths_, names.begin(), printable);
    return fmt::format("# {}, fitted by `collsim fit` to {}.\n# The error is {}.\n",
                       printable(network_.name()), fmt::join(names, ", "), errors().text());
  }

  std::string text() const {
    std::string text;
    for (std::size_t log = 0; log < logs_.size(); ++log) {
      const Measurement& table = logs_[log].measurement();
      text += fmt::format("{}: {}\n{:>10}{:>11}{:>11}{:>8}  algorithm\n", to_string(table.place),
                          title_of(table), "size", "measured", "predicted", "error");
      for (std::size_t row = 0; row < table.rows.size(); ++row) {
        const double measured = table.rows[row].seconds;
        text += fmt::format("{:>10}{:>11}{:>11}{:>+7.0f}%  {}\n",
                            format_size(static_cast<double>(table.rows[row].bytes)), format_time(measured),
                            format_time(predicted_[log][row]), 100 * (predicted_[log][row] / measured - 1),
                            printable(logs_[log].algorithm_of(row)));
      }
      text += fmt::format("The error is {}.\n\n", errors(log).text());
    }
    for (const Parameter& parameter : parameters_) {
      const std::string before = parameter.text_of(start_);
      const std::string after = parameter.text_of(fitted_);
      text +=
          fmt::format("{:<20}{:>10}{}\n", parameter.name, after, after == before ? "" : ", from " + before);
    }
    return text + fmt::format("{}In all, the error is {}.{}\n", parameters_.empty() ? "" : "\n",
                              errors().text(),
                              output_.empty() ? "" : fmt::format(" Wrote {}.", printable(output_)));
  }

  Json json() const {
    Json logs = Json::array();
    for (std::size_t log = 0; log < logs_.size(); ++log) {
      const Measurement& table = logs_[log].measurement();
      Json rows = Json::array();
      for (std::size_t row = 0; row < table.rows.size(); ++row) {
        rows.push_back({{"bytes", table.rows[row].bytes},
                        {"measured_us", table.rows[row].seconds * 1e6},
                        {"time_us", predicted_[log][row] * 1e6},
                        {"algorithm", printable(logs_[log].algorithm_of(row))}});
      }
      logs.push_back({{"file", printable(table.place.file)},
                      {"collective", name_of(table.kind)},
                      {"ranks", table.ranks},
                      {"mean_error", errors(log).mean()},
                      {"worst_error", errors(log).worst},
                      {"rows", rows}});
    }
    return {{"mean_error", errors().mean()},
            {"worst_error", errors().worst},
            {"output", output_.empty() ? Json() : Json(output_)},
            {"logs", logs}};
  }

  std::string picture() const {
    std::set<std::int64_t> sizes;
    for (const LogModel& log : logs_) {
      for (const Measurement::Row& row : log.measurement().rows) sizes.insert(row.bytes);
    }
    CurvePlot plot{
        .curves = {},
        .sizes = {sizes.begin(), sizes.end()},
        .title = fmt::format("{}: the error is {}", printable(output_.empty() ? network_.name() : output_),
                             errors().text())};
    for (std::size_t log = 0; log < logs_.size(); ++log) {
      const Measurement& table = logs_[log].measurement();
      plot.curves.push_back({title_of(table), std::vector<double>(sizes.size())});
      plot.measured.emplace_back(sizes.size());
      for (std::size_t row = 0; row < table.rows.size(); ++row) {
        const auto at = std::ranges::lower_bound(plot.sizes, table.rows[row].bytes) - plot.sizes.begin();
        plot.curves.back().seconds[at] = predicted_[log][row];
        plot.measured.back()[at] = table.rows[row].seconds;
      }
    }
    return draw_fit(plot);
  }

  CommandLine& line_;
  NetworkOptions network_;
  std::vector<std::string> paths_;
  std::string output_;
  std::string plot_path_;
  bool is_as_is_ = false;
  std::optional<std::int64_t> min_bytes_;
  std::optional<std::int64_t> max_bytes_;
  LogOptions options_;

  std::vector<Parameter> parameters_;
  Network start_;
  Network fitted_;
  std::vector<LogModel> logs_;
  std::vector<double> factors_;                 ///< by parameter
  std::vector<std::vector<double>> predicted_;  ///< by log and row
};

}  // namespace

ExitCode fit_command(CommandLine& line) { return FitCommand(line).run(); }

}  // namespace collc::cli
