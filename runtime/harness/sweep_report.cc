#include "runtime/harness/sweep_report.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "compiler/support/text.h"
#include "runtime/harness/stopwatch.h"
#include "runtime/kernels/data_type.h"

namespace collc::cli {
namespace {

constexpr std::string_view kLead = "{}{:>11} {:>13} {:>9} {:>7} {:>7}";
constexpr std::string_view kCells = " {:>10} {:>7} {:>7} {:>6}";
constexpr std::string_view kMpiCells = " {:>10} {:>7}";

/// In GB/s.
double algorithm_rate(const Row& row) {
  return row.seconds > 0 ? static_cast<double>(row.bytes) / row.seconds * 1e-9 : 0;
}

std::string microseconds(double seconds) {
  return fmt::format("{:.{}f}", seconds * 1e6, seconds < 1e-4 ? 2 : 1);
}

}  // namespace

SweepReport::SweepReport(const BenchmarkTarget& target, const SweepOptions& options, const Hosts& hosts,
                         bool json)
    : target_(target), options_(options), hosts_(hosts), collective_(target.collective()), json_(json) {}

std::string_view SweepReport::collective_name() const {
  return target_.is_uneven() ? name_of(CollectiveForm{collective_.kind(), true}) : collective_.name();
}

void SweepReport::begin() const {
  if (json_) return;
  std::string placements = fmt::format(kLead, "#", "", "", "", "", "");
  std::string names = fmt::format(kLead, "#", "size", "count", "type", "redop", "root");
  std::string units = fmt::format(kLead, "#", "(B)", "(elements)", "", "", "");
  for (const Placement placement : target_.placements()) {
    names += fmt::format(kCells, "time", "algbw", "busbw", "#wrong");
    units += fmt::format(kCells, "(us)", "(GB/s)", "(GB/s)", "");
    if (options_.versus_mpi) {
      names += fmt::format(kMpiCells, "MPI time", "speedup");
      units += fmt::format(kMpiCells, "(us)", "");
    }
    placements += fmt::format("{:^{}}", placement == Placement::in_place ? "in-place" : "out-of-place",
                              names.size() - placements.size());
  }
  print(fmt::format("# {}: {} on {}, {}; the median of {}\n#{}\n{}\n{}\n{}\n", printable(target_.name()),
                    printable(collective_name()), counted(collective_.ranks(), "rank"),
                    counted(std::ssize(hosts_.nodes), "host"), counted(options_.iterations, "sample"),
                    hosts_.any_oversubscribed
                        ? " Ranks outnumber the processors, so times include their taking turns."
                        : "",
                    trimmed(placements), names, trimmed(units)));
}

std::string SweepReport::cells(const Row& row) const {
  std::string text =
      fmt::format(kCells, microseconds(row.seconds), fmt::format("{:.2f}", algorithm_rate(row)),
                  fmt::format("{:.2f}", algorithm_rate(row) * collective_.bus_factor()),
                  row.mistakes ? std::to_string(row.mistakes->count) : "N/A");
  if (!options_.versus_mpi) return text;
  return text + (row.mpi_seconds ? fmt::format(kMpiCells, microseconds(*row.mpi_seconds),
                                               fmt::format("{:.2f}", row.speedup))
                                 : fmt::format(kMpiCells, "N/A", "N/A"));
}

void SweepReport::add(const std::vector<Row>& rows) {
  const Call& call = rows[0].call;
  std::string line = fmt::format(kLead, " ", rows[0].bytes, rows[0].count, name_of(call.type),
                                 target_.reduces() ? name_of(call.op) : "none",
                                 has_root(collective_.kind()) ? collective_.root() : -1);
  for (const Row& row : rows) {
    line += cells(row);
    rows_.push_back(row);
    if (row.mistakes) mistakes_ += *row.mistakes;
    if (row.mpi_seconds) speedups_.push_back(row.speedup);
  }
  if (!rows[0].choice.empty()) line += "  " + printable(rows[0].choice);
  if (rows.back().choice != rows[0].choice) line += ", " + printable(rows.back().choice);
  if (!json_) print(line + "\n");
}

void SweepReport::end() const {
  json_ ? end_json() : end_table();
  if (mistakes_.count > 0)
    print_note(
        fmt::format("error: {}; the first: {}", counted(mistakes_.count, "wrong element"), mistakes_.first));
}

void SweepReport::end_table() const {
  double total = 0;
  for (const Row& row : rows_) total += algorithm_rate(row) * collective_.bus_factor();
  const std::string verdict =
      !rows_[0].mistakes ? "not checked"
                         : fmt::format("{} {}", mistakes_.count, mistakes_.count == 0 ? "OK" : "FAILED");
  print(fmt::format("# Out of bounds values : {}\n# Avg bus bandwidth    : {:.4g}\n", verdict,
                    total / static_cast<double>(rows_.size())));
  if (!speedups_.empty())
    print(fmt::format("# Speedup over MPI     : {:.2f} (geometric mean)\n", geometric_mean(speedups_)));
}

void SweepReport::end_json() const {
  Json rows = Json::array();
  for (const Row& row : rows_) {
    Json& object = rows.emplace_back(Json{{"bytes", row.bytes},
                                          {"count", row.count},
                                          {"type", name_of(row.call.type)},
                                          {"op", name_of(row.call.op)},
                                          {"in_place", row.placement == Placement::in_place},
                                          {"time_us", row.seconds * 1e6},
                                          {"algbw", algorithm_rate(row)},
                                          {"busbw", algorithm_rate(row) * collective_.bus_factor()},
                                          {"wrong", row.mistakes ? Json(row.mistakes->count) : Json()}});
    if (!row.choice.empty()) object["algorithm"] = row.choice;
    if (!options_.versus_mpi) continue;
    object["mpi_time_us"] = row.mpi_seconds ? Json(*row.mpi_seconds * 1e6) : Json();
    object["speedup"] = row.mpi_seconds ? Json(row.speedup) : Json();
  }
  print_json({{"schedule", target_.name()},
              {"collective", collective_name()},
              {"ranks", collective_.ranks()},
              {"hosts", hosts_.nodes.size()},
              {"wrong", rows_[0].mistakes ? Json(mistakes_.count) : Json()},
              {"rows", rows}});
}

}  // namespace collc::cli
