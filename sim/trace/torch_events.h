// A trace of PyTorch's profiler, with what we need of its events. Times are in seconds.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <vector>

namespace collc::torch_trace {

/// What an event's arguments say of a call. Older releases say less.
struct CallFacts {
  std::string collective{};
  std::optional<double> input_elements{};
  std::optional<double> output_elements{};
  std::string type{};
  std::string group{};
  std::optional<double> group_size{};
  std::string group_ranks{};   ///< as Python prints a list, and cut short if it is long
  std::string input_splits{};  ///< as Python prints a list, and cut short if it is long
  std::optional<double> peer{};
  std::vector<std::string> scalars{};  ///< an operator's arguments, where they are numbers
};

struct Event {
  enum class Category : std::uint8_t { operation, runtime, kernel, copy };

  Category category;
  std::string name;
  double begin;
  double end;
  std::string thread;                   ///< or stream
  std::optional<double> correlation{};  ///< of a launch and its work on the GPU
  int facts = -1;                       ///< among the trace's
};

struct Trace {
  std::string file;
  int rank = 0;
  int ranks = 0;
  std::string host{};
  std::map<std::string, std::vector<int>> groups{};
  std::vector<Event> events{};  ///< by their beginnings
  std::vector<CallFacts> facts{};
};

/// Plain or gzipped. Throws UsageError.
Trace read_events(const std::filesystem::path& path);

}  // namespace collc::torch_trace
