// Small things that messages and readers share.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace collc {

/// An ASCII letter, a digit or an underscore.
constexpr bool is_word_part(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

std::string lower_case(std::string_view text);
bool equal_ignoring_case(std::string_view a, std::string_view b);
std::string_view trimmed(std::string_view text);
/// The whole of `text` as a decimal integer.
std::optional<std::int64_t> parse_integer(std::string_view text);

/// The code of a byte that begins no character of UTF-8.
inline constexpr char32_t kNoCharacter = 0xffffffff;
struct Character {
  char32_t code;
  std::string_view bytes;
};
/// The text must not be empty.
Character first_character(std::string_view text);
std::vector<Character> characters_of(std::string_view text);

/// Valid UTF-8 with no control characters; whatever else `text` held is spelled `\xNN`.
std::string printable(std::string_view text);
/// Printable, in double quotes, and cut short if long.
std::string in_quotes(std::string_view text);
/// Printable, and safe inside an XML attribute or element.
std::string xml_escaped(std::string_view text);

/// "1 rank", "1,024 ranks".
std::string counted(std::int64_t count, std::string_view noun);
/// "1,048,576".
std::string with_commas(std::int64_t number);
/// "3", "0 and 1", "0, 2 and 5 to 9"; a long list ends in "and 12 more".
std::string listed(std::vector<int> numbers);

/// "; did you mean "ring"?" if one of `known` is close to `name`, else nothing.
std::string did_you_mean(std::string_view name, std::span<const std::string_view> known);
std::string did_you_mean(std::string_view name, const std::vector<std::string>& known);

/// The position of `name` among `names`, in any letter case. Throws UsageError: "... is not <what>; there are
/// ...".
std::ptrdiff_t position_among(std::span<const std::string_view> names, std::string_view name,
                              std::string_view what);

}  // namespace collc
