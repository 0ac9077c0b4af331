// The latest operations, as PyTorch's flight recorder has them. PyTorch does not export its recorder, so
// `collc.torch` adds these to its dumps.
#pragma once

#include <torch/csrc/jit/serialization/pickle.h>
#include <torch/csrc/profiler/combined_traceback.h>

#include <fstream>
#include <mutex>
#include <torch/csrc/distributed/c10d/Utils.hpp>

namespace collc::python {

class FlightRecorder {
 public:
  struct Group {
    std::int64_t id;
    std::string name;
    std::string description;
    std::vector<int> world_ranks;
  };
  struct Operation {
    std::shared_ptr<const Group> group;
    std::string name;  ///< such as "all_reduce" or "send 0->1"
    bool is_message;
    std::int64_t collectives;  ///< of its group so far
    std::int64_t messages;
    std::chrono::milliseconds timeout;
  };
  using Id = std::int64_t;
  static constexpr Id kNoId = -1;

  /// It is never destroyed, since a thread of the runtime may want it at any time.
  static FlightRecorder& instance() {
    static auto& recorder = *new FlightRecorder;
    return recorder;
  }

  void set_rank(int world_rank) { rank_ = world_rank; }

  Id add(Operation operation, const std::vector<at::Tensor>& inputs, const std::vector<at::Tensor>& outputs) {
    if (most_entries_ <= 0) return kNoId;
    Entry entry{std::move(operation), shape_of(inputs), shape_of(outputs), c10::getTime()};
    if (keeps_stacks_) entry.frames = python_stack();
    const std::lock_guard lock(mutex_);
    if (added_ < most_entries_) entries_.emplace_back();
    entries_[added_ % most_entries_] = std::move(entry);
    return added_++;
  }

  void retire(Id id, bool has_succeeded) {
    if (id == kNoId) return;
    const std::lock_guard lock(mutex_);
    if (added_ - id > most_entries_) return;
    entries_[id % most_entries_].is_retired = true;
    entries_[id % most_entries_].completed_at = has_succeeded ? c10::getTime() : 0;
  }

  std::string pickled() {
    Dictionary groups = dictionary();
    List entries(c10::AnyType::get());
    const std::lock_guard lock(mutex_);
    for (Id id = added_ - std::ssize(entries_); id < added_; ++id) {
      const Entry& entry = entries_[id % most_entries_];
      entries.push_back(describe(entry, id));
      const Group& group = *entry.operation.group;
      if (groups.contains(group.name)) continue;
      groups.insert(group.name, dictionary({{"name", group.name},
                                            {"desc", group.description},
                                            {"ranks", c10::str(at::ArrayRef<int>(group.world_ranks))}}));
    }
    const std::vector<char> bytes =
        torch::jit::pickle(dictionary({{"version", "2.10"}, {"pg_config", groups}, {"entries", entries}}));
    return {bytes.begin(), bytes.end()};
  }

  /// Where PyTorch's variables say, or else beside collc's own record.
  static void write(const char* folder) noexcept {
    try {
      const std::string prefix =
          c10d::getCvarString({"TORCH_FR_DUMP_TEMP_FILE", "TORCH_NCCL_DEBUG_INFO_TEMP_FILE"},
                              *folder != '\0' ? c10::str(folder, "/fr_trace_").c_str() : "");
      if (prefix.empty() || instance().most_entries_ <= 0) return;
      const std::string path = c10::str(prefix, instance().rank_.load());
      if (!(std::ofstream(path, std::ios::binary) << instance().pickled() << std::flush))
        std::fprintf(stderr, "collc: warning: cannot write %s\n", path.c_str());
    } catch (const std::exception& error) {
      std::fprintf(stderr, "collc: warning: cannot write PyTorch's flight record: %s\n", error.what());
    }
  }

 private:
  using Dictionary = c10::Dict<c10::IValue, c10::IValue>;
  using List = c10::List<c10::IValue>;

  struct Shape {
    c10::DimVector sizes;
    at::ScalarType type;
  };
  struct Entry {
    Operation operation;
    std::optional<Shape> input;
    std::optional<Shape> output;
    c10::time_t created_at = 0;
    c10::time_t completed_at = 0;
    bool is_retired = false;
    std::vector<torch::unwind::Frame> frames{};
  };

  /// The analyser expects a list of tensors to have been flattened into one.
  static std::optional<Shape> shape_of(const std::vector<at::Tensor>& tensors) {
    if (tensors.empty()) return std::nullopt;
    if (tensors.size() == 1) return Shape{c10::DimVector(tensors[0].sizes()), tensors[0].scalar_type()};
    Shape flat{{0}, tensors[0].scalar_type()};
    for (const at::Tensor& tensor : tensors) flat.sizes[0] += tensor.numel();
    return flat;
  }

  static std::vector<torch::unwind::Frame> python_stack() {
    const auto stack = torch::CapturedTraceback::gather(true, false, false);
    const torch::SymbolizedTracebacks symbols = torch::symbolize({stack.get()});
    std::vector<torch::unwind::Frame> frames;
    for (const std::uint64_t frame : symbols.tracebacks.at(0)) frames.push_back(symbols.all_frames.at(frame));
    return frames;
  }

  static Dictionary dictionary(std::initializer_list<std::pair<const char*, c10::IValue>> items = {}) {
    Dictionary made(c10::AnyType::get(), c10::AnyType::get());
    for (const auto& [key, value] : items) made.insert(key, value);
    return made;
  }

  static Dictionary describe(const Entry& entry, Id id) {
    const auto& [group, name, is_message, collectives, messages, timeout] = entry.operation;
    List frames(c10::AnyType::get());
    for (const torch::unwind::Frame& frame : entry.frames) {
      frames.push_back(dictionary({{"name", frame.funcname},
                                   {"filename", frame.filename},
                                   {"line", static_cast<std::int64_t>(frame.lineno)}}));
    }
    const bool is_completed = entry.completed_at != 0;
    // The analyser refuses the name of any back end that PyTorch does not know.
    Dictionary described = dictionary(
        {{"record_id", id},
         {"pg_id", group->id},
         {"process_group", std::tuple(group->name, group->description)},
         {"collective_seq_id", collectives},
         {"p2p_seq_id", messages},
         {"op_id", collectives + messages},
         {"profiling_name", "gloo:" + name},
         {"is_p2p", is_message},
         {"timeout_ms", timeout.count()},
         {"time_created_ns", entry.created_at},
         {"time_discovered_started_ns", entry.created_at},
         {"time_discovered_completed_ns", is_completed ? c10::IValue(entry.completed_at) : c10::IValue()},
         {"state", is_completed ? "completed" : "started"},
         {"retired", entry.is_retired},
         {"frames", frames},
         {"thread_id", ""},
         {"thread_name", ""}});
    for (const auto& [side, shape] : {std::pair("input", &entry.input), std::pair("output", &entry.output)}) {
      List sizes(c10::AnyType::get());
      List types(c10::AnyType::get());
      if (*shape) {
        List dimensions(c10::AnyType::get());
        for (const std::int64_t size : (*shape)->sizes) dimensions.push_back(size);
        sizes.push_back(dimensions);
        types.push_back(c10::toString((*shape)->type));
      }
      described.insert(c10::str(side, "_sizes"), sizes);
      described.insert(c10::str(side, "_dtypes"), types);
    }
    return described;
  }

  const std::vector<std::string> size_variables_{"TORCH_FR_BUFFER_SIZE", "TORCH_NCCL_TRACE_BUFFER_SIZE"};
  const std::int64_t most_entries_ = c10d::getCvarInt(size_variables_, 2000);
  /// A stack takes longer than a short call, so it is kept only for a user who asks for the recorder.
  const bool keeps_stacks_ = c10d::getCvarInt(size_variables_, 0) > 0;
  std::atomic<int> rank_ = 0;
  std::mutex mutex_;
  std::vector<Entry> entries_;
  Id added_ = 0;
};

}  // namespace collc::python
