#include "compiler/language/source.h"

#include <fmt/core.h>

#include <algorithm>

#include "collc/error.h"
#include "compiler/support/text.h"

namespace collc {
namespace {

std::string_view text_before(SourcePosition position) {
  const std::string_view before = std::string_view(position.source->text).substr(0, position.offset);
  return before.substr(before.rfind('\n') + 1);
}

std::size_t characters_in(std::string_view text) {
  std::size_t count = 0;
  for (; !text.empty(); ++count) text.remove_prefix(first_character(text).bytes.size());
  return count;
}

std::string displayed(std::string_view text) {
  std::string plain(text);
  std::ranges::replace(plain, '\t', ' ');
  std::erase(plain, '\r');
  return printable(plain);
}

/// The line, and a caret under it.
std::string excerpt(SourcePosition position) {
  constexpr std::size_t kMostShown = 120;  // on either side of the caret
  std::string_view before = text_before(position);
  if (before.size() > kMostShown) before.remove_prefix(before.size() - kMostShown);
  const std::string_view after = std::string_view(position.source->text).substr(position.offset, kMostShown);
  const std::string left = displayed(before);
  return fmt::format("{}{}\n{}^", left, displayed(after.substr(0, after.find('\n'))),
                     std::string(characters_in(left), ' '));
}

}  // namespace

std::string to_string(SourcePosition position) {
  return fmt::format("{}:{}:{}", printable(position.source->name), position.line,
                     characters_in(text_before(position)) + 1);
}

ProgramError::ProgramError(SourcePosition position, std::string_view message, std::string_view notes,
                           FaultKind kind)
    : ScheduleError(
          fmt::format("{}: error: {}\n{}{}", to_string(position), message, excerpt(position), notes)),
      reason(printable(message)),
      place{position.source->name, position.line},
      kind(kind) {}

void fail_at(SourcePosition position, std::string_view message) { throw ProgramError(position, message); }

}  // namespace collc
