#include "sim/fit/measurement.h"

#include <fmt/ranges.h>

#include <cmath>
#include <filesystem>

#include "collc/error.h"
#include "compiler/support/text.h"
#include "sim/fit/log_table.h"

namespace collc {
namespace {

std::string letters_of(std::string_view text) {
  std::string letters = lower_case(text);
  std::erase_if(letters, [](char c) { return c < 'a' || c > 'z'; });
  return letters;
}

Gpu::Generation generation_of(const std::string& gpu) {
  const auto names_any = [&](std::initializer_list<const char*> names) {
    return std::ranges::any_of(names, [&](const char* name) { return gpu.find(name) != std::string::npos; });
  };
  return names_any({"B100", "B200", "B300"})                 ? Gpu::Generation::blackwell
         : names_any({"H100", "H200", "H800", "H20", "MI3"}) ? Gpu::Generation::hopper
                                                             : Gpu::Generation::ampere;
}

class TableInterpreter {
 public:
  TableInterpreter(const LogTable& table, const std::string& file, const LogOptions& options)
      : table_(table), options_(options), place_{file, table.line} {}

  /// None if it shows nothing of a network.
  std::optional<Measurement> interpret() const {
    const int ranks = table_.ranks > 0 ? table_.ranks : options_.ranks;
    if (ranks == 0) refuse(place_, "no line above the table names its ranks, so give --ranks");
    const auto leave_out = [&](std::string_view reason) {
      options_.on_note(fmt::format("{}: left out, since {}", to_string(place_), reason));
      return std::nullopt;
    };
    if (ranks == 1) return leave_out("it has only one rank");
    if (table_.is_split) return leave_out("NCCL_TESTS_SPLIT has divided its ranks into groups");
    const std::optional<CollectiveKind> kind = find_kind(ranks);
    if (!kind) return leave_out("it is of sendrecv, or of no collective with even counts");
    Measurement found{
        place_, *kind, ranks, ranks_per_host(ranks), table_.schedule, generation_of(table_.gpu)};
    const double floor = launch_floor();
    for (const LogTable::Row& row : table_.rows) {
      if (row.bytes < 0 || row.bytes > std::int64_t{1} << 40)
        refuse({place_.file, row.line}, fmt::format("the size {} is not within 0 and 1 TiB", row.bytes));
      if (row.root >= ranks)
        refuse({place_.file, row.line},
               fmt::format("the root is {}, but there are {}", row.root, counted(ranks, "rank")));
      if ((row.bytes > 0 || *kind == CollectiveKind::barrier) && row.seconds > floor)
        found.rows.push_back({row.bytes, type_of(row), has_root(*kind) ? std::max(row.root, 0) : 0,
                              row.seconds, row.placement, row.algorithm});
    }
    return found.rows.empty() ? std::nullopt : std::optional(found);
  }

 private:
  [[noreturn]] static void refuse(const FileLine& place, std::string_view cause) {
    throw UsageError(fmt::format("{}: error: {}", to_string(place), cause));
  }

  DataType type_of(const LogTable::Row& row) const {
    try {
      return row.type == "char" ? DataType::int8 : row.type == "int" ? DataType::int32 : parse_type(row.type);
    } catch (const UsageError& error) {
      refuse({place_.file, row.line}, error.what());
    }
  }

  /// A thread that launches on several GPUs in turn takes as long for any short call, whatever the network.
  double launch_floor() const {
    constexpr double kMostForAGpu = 15e-6;
    constexpr double kNoise = 1.25;
    const double least = std::ranges::min(table_.rows, {}, &LogTable::Row::seconds).seconds;
    const auto near_least =
        std::ranges::count_if(table_.rows, [&](const auto& row) { return row.seconds < kNoise * least; });
    if (table_.gpus_of_a_thread == 1 || near_least < 3 || least > kMostForAGpu * table_.gpus_of_a_thread)
      return 0;
    options_.on_note(
        fmt::format("{}: one thread launched on {} GPUs, so the {} that show only that are left out",
                    to_string(place_), table_.gpus_of_a_thread, counted(near_least, "row")));
    return kNoise * least;
  }

  int ranks_per_host(int ranks) const {
    if (table_.hosts > 0) return (ranks - 1) / table_.hosts + 1;
    if (options_.ranks_per_host > 0 || table_.devices.empty()) return options_.ranks_per_host;
    std::map<std::string, int> counts;
    int most = 0;
    const bool is_whole = std::ssize(table_.devices) == ranks && !table_.devices.begin()->second.host.empty();
    for (const auto& [rank, device] : table_.devices)
      most = std::max(most, is_whole ? ++counts[device.host] : device.number + 1);
    return std::min(most, ranks);
  }

  /// The collectives whose tables look like this one. `unknown` stands for sendrecv.
  std::vector<CollectiveKind> possible_kinds(int ranks) const {
    using enum CollectiveKind;
    const LogTable::Row& row = *std::ranges::max_element(table_.rows, {}, &LogTable::Row::bytes);
    if (row.count > 0 && static_cast<std::size_t>(row.bytes / row.count) > size_of(type_of(row))) {
      if (row.root >= 0) return {gather, scatter};
      if (row.reduces) return {reduce_scatter};
      if (row.checks_only_out_of_place || (table_.has_operator_column && !table_.has_root_column))
        return {alltoall};
      const bool is_checked = !table_.has_operator_column || row.checks_both;
      return is_checked ? std::vector{allgather} : std::vector{allgather, alltoall};
    }
    if (row.root >= 0) return {row.reduces ? reduce : broadcast};
    const bool is_sendrecv =
        !row.reduces || row.checks_only_out_of_place || (ranks > 2 && std::abs(row.bus_factor - 1) < 0.1);
    return {is_sendrecv ? unknown : allreduce};
  }

  std::optional<CollectiveKind> find_kind(int ranks) const {
    if (!table_.test.empty()) return find_collective(table_.test);
    if (options_.kind) return options_.kind;
    const std::vector<CollectiveKind> kinds = possible_kinds(ranks);
    if (kinds.size() == 1)
      return kinds[0] == CollectiveKind::unknown ? std::nullopt : std::optional(kinds[0]);
    const std::string name = letters_of(std::filesystem::path(place_.file).filename().string());
    const auto is_named = [&](CollectiveKind kind) { return name.find(name_of(kind)) != std::string::npos; };
    if (std::ranges::count_if(kinds, is_named) == 1) return *std::ranges::find_if(kinds, is_named);
    refuse(place_, fmt::format("the table may be of {} or of {}; --collective says which", name_of(kinds[0]),
                               name_of(kinds[1])));
  }

  const LogTable& table_;
  const LogOptions& options_;
  FileLine place_;
};

}  // namespace

std::vector<Measurement> read_log(const TextFile& file, const LogOptions& options) {
  const std::vector<LogTable> tables = tables_in(file);
  if (tables.empty())
    throw UsageError(
        fmt::format("{}: error: it has no table of nccl-tests or collrun, whose header is like "
                    "\"size count type redop root time algbw busbw\"",
                    printable(file.name)));
  std::vector<Measurement> all;
  for (const LogTable& table : tables) {
    if (std::optional<Measurement> found = TableInterpreter(table, file.name, options).interpret())
      all.push_back(*std::move(found));
  }
  return all;
}

}  // namespace collc
