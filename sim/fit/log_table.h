// A table of a log as it is written, with what the lines above it say.
#pragma once

#include <map>

#include "sim/fit/measurement.h"

namespace collc {

struct LogTable {
  struct Row {
    int line = 0;
    std::int64_t bytes = 0;
    std::int64_t count = 0;
    std::string type{};
    bool reduces = false;
    int root = -1;
    double seconds = 0;
    Placement placement = Placement::out_of_place;
    double bus_factor = 0;  ///< bus bandwidth over algorithm bandwidth; 0 where they have too few digits
    bool checks_both = false;
    bool checks_only_out_of_place = false;
    std::string algorithm{};
  };
  struct Device {
    std::string host;
    int number;
  };

  int line = 0;
  std::string test{};  ///< such as "all_reduce"
  std::optional<std::string> schedule{};
  int ranks = 0;
  int hosts = 0;  ///< if it says
  std::map<int, Device> devices{};
  std::string gpu{};
  bool is_split = false;  ///< into groups that run side by side
  int gpus_of_a_thread = 1;
  bool has_operator_column = false;
  bool has_root_column = false;
  std::vector<Row> rows{};
};

/// Throws UsageError.
std::vector<LogTable> tables_in(const TextFile& file);

}  // namespace collc
