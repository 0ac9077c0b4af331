#include "runtime/core/flight_log.h"

#include <fmt/core.h>

#include <cstring>

#include "compiler/support/text.h"

namespace collc {
namespace {

template <std::size_t kLength>
std::string text_in(const std::array<char, kLength>& letters) {
  return printable({letters.data(), strnlen(letters.data(), kLength)});
}

std::string describe_elements(const CallNote& note) {
  const auto count = static_cast<std::int64_t>(note.count);
  const bool are_bytes = note.type == DataType::uint8 && !note.label.reduces;
  const std::string type = note.type == DataType::opaque ? "items of " + counted(note.opaque_bytes, "byte")
                           : are_bytes                   ? "bytes"
                                                         : std::string(name_of(note.type));
  if (note.label.uneven) return "uneven counts of " + type;
  return are_bytes ? counted(count, "byte") : fmt::format("{} {}", with_commas(count), type);
}

std::string describe_message(const CallNote& note) {
  const bool sends = note.label.operation == CallLabel::Operation::send;
  const auto tag = static_cast<std::int64_t>(note.number);
  return fmt::format("{} {} {} {}, with {}", sends ? "a send of" : "a receive of up to",
                     describe_elements(note), sends ? "to" : "from",
                     note.label.peer < 0 ? "any rank" : fmt::format("its rank {}", note.label.peer),
                     tag < 0 ? "any tag" : fmt::format("tag {}", tag));
}

}  // namespace

CallLabel CallLabel::of(const Plan& plan, CollectiveKind kind, int root) {
  CallLabel label{.peer = root, .kind = kind, .reduces = plan.shape.reduces, .uneven = plan.shape.uneven};
  std::string_view name = plan.name;
  if (name.size() > label.schedule.size()) name.remove_prefix(name.rfind('/') + 1);
  name.copy(label.schedule.data(), label.schedule.size());
  return label;
}

std::string CallNote::arguments() const {
  if (label.operation != CallLabel::Operation::collective) return describe_message(*this);
  std::string text(label.kind < CollectiveKind::declared ? name_of(label.kind) : "a collective");
  if (label.kind != CollectiveKind::barrier) {
    text += " of " + describe_elements(*this);
    if (label.reduces) text += fmt::format(" ({})", has_own_op ? "an operator of its own" : name_of(op));
    if (has_root(label.kind)) text += fmt::format(", root {}", label.peer);
  }
  return text + ", by " + text_in(label.schedule);
}

std::string CallNote::describe(std::string_view team_name) const {
  return label.operation == CallLabel::Operation::collective
             ? fmt::format("call {} of {}: {}", number + 1, team_name, arguments())
             : fmt::format("a message of {}: {}", team_name, arguments());
}

const char* CallNote::verb() const {
  return outcome == Outcome::finished ? "finished" : outcome == Outcome::failed ? "failed in" : "began";
}

void FlightLog::note_error(std::string_view message) {
  last_error_ = {};
  message.substr(0, message.find('\n')).copy(last_error_.data(), last_error_.size());
}

std::string FlightLog::last_error() const { return text_in(last_error_); }

std::optional<CallNote> FlightLog::read(std::uint64_t index) const {
  const CallNote note = notes_[index % kNotes];
  std::atomic_thread_fence(std::memory_order_acquire);
  return written() - index < kNotes ? std::optional(note) : std::nullopt;
}

std::vector<CallNote> FlightLog::notes() const {
  const std::uint64_t end = written_.load(std::memory_order_acquire);
  std::vector<CallNote> kept;
  for (std::uint64_t index = end - std::min<std::uint64_t>(end, kNotes); index < end; ++index) {
    if (const std::optional<CallNote> note = read(index)) kept.push_back(*note);
  }
  return kept;
}

std::optional<CallNote> FlightLog::find(std::uint64_t team, std::optional<std::uint64_t> number) const {
  const std::uint64_t end = written_.load(std::memory_order_acquire);
  for (std::uint64_t age = 1; age <= std::min<std::uint64_t>(end, kNotes); ++age) {
    const CallNote& note = notes_[(end - age) % kNotes];
    if (note.team == team && note.label.operation == CallLabel::Operation::collective &&
        note.number == number.value_or(note.number))
      return read(end - age);
  }
  return std::nullopt;
}

}  // namespace collc
