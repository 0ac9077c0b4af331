#include "sim/trace/torch_calls.h"

#include <fmt/core.h>

#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <numeric>

#include "collc/error.h"
#include "compiler/schedule/limits.h"
#include "compiler/support/text.h"

namespace collc::torch_trace {
namespace {

/// The collective within a name such as "_reduce_scatter_base" or "all_to_allv".
std::optional<CollectiveKind> collective_in(const std::string& letters) {
  using enum CollectiveKind;
  for (const CollectiveKind kind :
       {allreduce, reduce_scatter, allgather, alltoall, broadcast, barrier, reduce, gather, scatter}) {
    std::string name(name_of(kind));
    std::erase(name, '_');
    if (letters.find(name) != std::string::npos) return kind;
  }
  return std::nullopt;
}

/// One as large as PyTorch's or C++'s type of that name.
std::optional<DataType> type_named(std::string_view name) {
  using enum DataType;
  static const std::map<std::string, DataType, std::less<>> known{{"float", float32},
                                                                  {"double", float64},
                                                                  {"half", float16},
                                                                  {"bfloat16", bfloat16},
                                                                  {"long", int64},
                                                                  {"long int", int64},
                                                                  {"int", int32},
                                                                  {"short", int16},
                                                                  {"short int", int16},
                                                                  {"byte", uint8},
                                                                  {"unsigned char", uint8},
                                                                  {"char", int8},
                                                                  {"signed char", int8},
                                                                  {"bool", uint8},
                                                                  {"complexfloat", float64},
                                                                  {"complexdouble", complex128}};
  const std::string plain = lower_case(name.substr(name.starts_with("c10::") ? 5 : 0));
  if (plain.starts_with("float8")) return plain.starts_with("float8_e5") ? float8_e5m2 : float8_e4m3;
  const auto found = known.find(plain);
  return found != known.end() ? std::optional(found->second) : std::nullopt;
}

/// The numbers before any "...".
std::vector<std::int64_t> numbers_in(const std::string& list) {
  std::vector<std::string> words;
  boost::split(words, list.substr(0, list.find("...")), boost::is_any_of("[], "));
  std::vector<std::int64_t> numbers;
  for (const std::string& word : words) {
    if (const auto number = parse_integer(word)) numbers.push_back(*number);
  }
  return numbers;
}

class CallAdder {
 public:
  CallAdder(const Trace& source, const CallFacts& facts, RankTrace& trace)
      : source_(source), facts_(facts), trace_(trace) {}

  void add(RankTrace::Node node) {
    using enum CollectiveKind;
    std::string letters = lower_case(facts_.collective);
    std::erase(letters, '_');
    const std::optional<CollectiveKind> kind = collective_in(letters);
    const bool is_message = letters == "send" || letters == "recv";
    if (kind != barrier && (!facts_.input_elements || !(kind || (is_message && facts_.peer)))) {
      trace_.assume(
          "a call whose size or peer is not in the trace takes its recorded time; record_shapes=True records "
          "more");
      return trace_.nodes.push_back(std::move(node));
    }
    const RankTrace::Group group = find_group();
    const auto size = static_cast<double>(group.members.empty() ? trace_.ranks : std::ssize(group.members));
    const double input = facts_.input_elements.value_or(0);
    const double output = facts_.output_elements.value_or(0);
    node.seconds = 0;
    node.kind = kind                ? RankTrace::Kind::collective
                : letters == "send" ? RankTrace::Kind::send
                                    : RankTrace::Kind::receive;
    node.collective = kind.value_or(unknown);
    node.group = trace_.number_of(group);
    node.type = kind == barrier ? DataType::uint8 : find_type();
    node.bytes = bytes_of(kind == scatter ? std::max(input, output * size)
                          : kind          ? input
                                          : std::max(input, output),
                          node.type);
    if (is_message || has_root(node.collective))
      node.peer = static_cast<int>(checked(facts_.peer.value_or(0), limits::kRanks, "the peer"));
    if (has_root(node.collective) && !facts_.peer)
      trace_.assume("the root of a call is the first rank of its group");
    const std::vector<std::int64_t> splits = numbers_in(facts_.input_splits);
    kind == alltoall && !splits.empty() ? add_messages(node, splits, static_cast<int>(size))
                                        : trace_.nodes.push_back(std::move(node));
  }

 private:
  double checked(double value, double most, std::string_view what) const {
    if (value >= 0 && value <= most) return value;
    throw UsageError(fmt::format("{}: error: {} of a call {} is {}, which is not within 0 and {}",
                                 source_.file, what, in_quotes(facts_.collective), value, most));
  }
  std::uint64_t bytes_of(double elements, DataType type) const {
    return static_cast<std::uint64_t>(
        checked(elements * static_cast<double>(size_of(type)), limits::kCallBytes, "the size"));
  }

  DataType find_type() {
    const std::optional<DataType> type = type_named(facts_.type);
    if (!type) trace_.assume(fmt::format("the type {} has 4 bytes", in_quotes(facts_.type)));
    return type.value_or(DataType::float32);
  }

  RankTrace::Group find_group() {
    if (const auto known = source_.groups.find(facts_.group); known != source_.groups.end())
      return {facts_.group, known->second};
    std::vector<int> members;
    for (const std::int64_t rank : numbers_in(facts_.group_ranks))
      members.push_back(static_cast<int>(checked(static_cast<double>(rank), limits::kRanks, "a rank")));
    const auto size =
        static_cast<int>(checked(facts_.group_size.value_or(0), limits::kRanks, "the group's size"));
    if (members.empty() && size > 0 && size < trace_.ranks) {
      trace_.assume("a group whose ranks are not in the trace has consecutive ones");
      members.resize(size);
      std::iota(members.begin(), members.end(), trace_.rank / size * size);
    }
    if (members.empty() && size == 0 && source_.groups.size() != 1)
      trace_.assume("a call whose group is not in the trace has all ranks");
    while (members.size() > 1 && std::ssize(members) < size)
      members.push_back(
          static_cast<int>(checked(members.back() + members[1] - members[0], limits::kRanks, "a rank")));
    trace_.ranks = source_.ranks > 0 ? source_.ranks : std::max(trace_.ranks, size);
    return {facts_.group, members};
  }

  /// An alltoall with splits, which are rows of the tensor, is a send to each rank and a receive from each.
  void add_messages(const RankTrace::Node& call, const std::vector<std::int64_t>& splits, int ranks) {
    constexpr int kTag = -1;
    const double rows =
        std::reduce(splits.begin(), splits.end(), 0.0, [](double a, double b) { return a + b; });
    const bool has_all = std::ssize(splits) == ranks && rows > 0 && std::ranges::min(splits) >= 0;
    if (std::ssize(splits) != ranks)
      trace_.assume("an alltoall whose splits are cut short sends as much to each rank");
    RankTrace::Node end{call.name};
    for (int peer = 0; peer < ranks; ++peer) {
      for (const RankTrace::Kind kind : {RankTrace::Kind::send, RankTrace::Kind::receive}) {
        end.after.push_back(static_cast<int>(trace_.nodes.size()));
        RankTrace::Node& message = trace_.nodes.emplace_back(call);
        message.kind = kind;
        message.peer = peer;
        message.tag = kTag;
        message.bytes =
            static_cast<std::uint64_t>(static_cast<double>(call.bytes) *
                                       (has_all ? static_cast<double>(splits[peer]) / rows : 1.0 / ranks));
      }
    }
    trace_.nodes.push_back(std::move(end));
  }

  const Trace& source_;
  const CallFacts& facts_;
  RankTrace& trace_;
};

}  // namespace

void add_call(const Trace& source, const CallFacts& facts, RankTrace::Node node, RankTrace& trace) {
  CallAdder(source, facts, trace).add(std::move(node));
}

}  // namespace collc::torch_trace
