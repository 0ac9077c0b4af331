#include "sim/trace/torch_events.h"

#include <fmt/core.h>

#include <istream>
#include <nlohmann/json.hpp>

#include "compiler/schedule/limits.h"
#include "compiler/support/text.h"
#include "sim/trace/trace_file.h"
#include "sim/workload/workload.h"

namespace collc::torch_trace {
namespace {

using Json = nlohmann::json;

const Json& member(const Json& object, const char* key) {
  static const Json none;
  const auto found = object.find(key);
  return found != object.end() ? *found : none;
}

std::optional<double> number_in(const Json& object, const char* key) {
  const Json& value = member(object, key);
  return value.is_number() ? std::optional(value.get<double>()) : std::nullopt;
}

std::string text_of(const Json& value) {
  return value.is_string() ? value.get<std::string>() : value.is_null() ? "" : value.dump();
}

std::optional<Event::Category> category_named(const std::string& name) {
  using enum Event::Category;
  static const std::map<std::string, Event::Category> known{
      {"cpu_op", operation},    {"user_annotation", operation},
      {"operator", operation},  {"cuda_runtime", runtime},
      {"cuda_driver", runtime}, {"runtime", runtime},
      {"kernel", kernel},       {"gpu_memcpy", copy},
      {"gpu_memset", copy},     {"memcpy", copy},
      {"memset", copy}};
  const auto found = known.find(lower_case(name));
  return found != known.end() ? std::optional(found->second) : std::nullopt;
}

/// Of a tensor with these dimensions, or of a list of tensors.
double elements_in(const Json& dimensions) {
  const bool is_list = dimensions.is_array() && !dimensions.empty() && dimensions[0].is_array();
  double elements = is_list ? 0 : 1;
  for (const Json& each : dimensions)
    elements =
        is_list ? elements + elements_in(each) : elements * (each.is_number() ? each.get<double>() : 1);
  return elements;
}

CallFacts facts_in(const Json& arguments) {
  const auto text = [&](const char* key) { return text_of(member(arguments, key)); };
  CallFacts facts{text("Collective name"),
                  number_in(arguments, "In msg nelems"),
                  number_in(arguments, "Out msg nelems"),
                  text("dtype"),
                  text("Process Group Name"),
                  number_in(arguments, "Group size"),
                  text("Process Group Ranks"),
                  text("In split size"),
                  number_in(arguments, arguments.contains("Dst Rank") ? "Dst Rank" : "Src Rank")};
  const Json& dimensions = member(arguments, "Input Dims");
  const Json& types = member(arguments, "Input type");
  if (!facts.input_elements && dimensions.is_array() && !dimensions.empty())
    facts.input_elements = elements_in(dimensions[0]);
  if (facts.type.empty() && types.is_array() && !types.empty()) facts.type = text_of(types[0]);
  for (const Json& input : member(arguments, "Concrete Inputs")) {
    if (parse_integer(text_of(input))) facts.scalars.push_back(text_of(input));
  }
  return facts;
}

class EventReader {
 public:
  explicit EventReader(const std::filesystem::path& path) : file_(path), trace_{file_.name()} {}

  Trace read() && {
    std::istream stream(&file_);
    try {
      add_job(Json::parse(stream, [this](int depth, Json::parse_event_t event, const Json& value) {
        return keeps(depth, event, value);
      }));
    } catch (const Json::exception& error) {
      const std::string_view message = error.what();
      file_.refuse(message.find("unexpected end of input") != std::string_view::npos || file_.sgetc() == EOF
                       ? "it is empty or cut off"
                       : printable(message.substr(message.find(' ') + 1, 200)));
    }
    if (trace_.events.empty())
      file_.refuse("it has no operators or kernels in traceEvents, so it is no trace of PyTorch's profiler");
    std::ranges::stable_sort(trace_.events, {}, &Event::begin);
    return std::move(trace_);
  }

 private:
  /// Each event is taken out of the document as it comes, so the memory does not grow with the text.
  bool keeps(int depth, Json::parse_event_t event, const Json& parsed) {
    using Event = Json::parse_event_t;
    constexpr int kDeepest = 64;
    if (depth > kDeepest) file_.refuse(fmt::format("it nests deeper than {}", kDeepest));
    if (depth == 1 && event == Event::key) {
      is_among_events_ = parsed == "traceEvents";
      file_.begin_item();
    }
    if (!is_among_events_ || depth != 2 || event != Event::object_end) return true;
    add_event(parsed);
    file_.begin_item();
    return false;
  }

  void add_event(const Json& event) {
    const std::optional<Event::Category> category = category_named(text_of(member(event, "cat")));
    if (!category || member(event, "ph") != "X") return;
    const std::string name = text_of(member(event, "name"));
    const std::optional<double> begin = number_in(event, "ts");
    const double seconds = number_in(event, "dur").value_or(0) * 1e-6;
    if (!begin) file_.refuse(fmt::format("the event {} has no number in ts", in_quotes(name)));
    if (!origin_) origin_ = begin;
    const double since = (*begin - origin_.value()) * 1e-6;
    if (!(std::abs(since) + std::abs(seconds) < limits::kComputationSeconds / 2))
      file_.refuse(fmt::format("the event {} has ts {} and dur {}, which is months from the first",
                               in_quotes(name), *begin, seconds * 1e6));
    if (std::ssize(trace_.events) == limits::kActivities)
      file_.refuse(fmt::format("it has more than {} events", with_commas(limits::kActivities)));
    const Json& arguments = member(event, "args");
    const Json& stream = member(arguments, "stream");
    trace_.events.push_back(
        {*category, name.substr(0, 100), since, since + std::max(seconds, 0.0),
         text_of(stream.is_null() || *category < Event::Category::kernel ? member(event, "tid") : stream),
         number_in(arguments, "correlation")});
    if (!arguments.contains("Collective name") && !name.starts_with("nccl:") && !name.starts_with("gloo:") &&
        !name.starts_with("c10d::"))
      return;
    trace_.events.back().facts = static_cast<int>(trace_.facts.size());
    trace_.facts.push_back(facts_in(arguments));
  }

  int rank_in(const Json& value, std::string_view what, int most) const {
    if (!value.is_number_unsigned() || value > most)
      file_.refuse(
          fmt::format("{} is {}, which is no integer from 0 to {}", what, in_quotes(text_of(value)), most));
    return value;
  }

  void add_job(const Json& document) {
    trace_.host = text_of(member(document, "host_name"));
    const Json& job = member(document, "distributedInfo");
    if (job.contains("rank")) trace_.rank = rank_in(job["rank"], "the rank", limits::kRanks - 1);
    if (job.contains("world_size")) trace_.ranks = rank_in(job["world_size"], "world_size", limits::kRanks);
    for (const Json& group : member(job, "pg_config")) {
      std::vector<int>& members = trace_.groups[text_of(member(group, "pg_name"))];
      for (const Json& rank : member(group, "ranks"))
        members.push_back(rank_in(rank, "a rank of a group", limits::kRanks - 1));
    }
  }

  TraceFile file_;
  Trace trace_;
  bool is_among_events_ = false;
  std::optional<double> origin_;  ///< microseconds since 1970 would lose their fractions as seconds
};

}  // namespace

Trace read_events(const std::filesystem::path& path) { return EventReader(path).read(); }

}  // namespace collc::torch_trace
