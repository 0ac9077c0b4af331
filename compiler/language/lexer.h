#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "compiler/language/source.h"

namespace collc {

struct Token {
  /// Keywords are words too: most are special only in their own statement, which the parser knows.
  enum class Kind : std::uint8_t { word, integer, string, symbol, newline, end };

  Kind kind;
  std::string_view text;  ///< a string's has its quotes
  SourcePosition position;
};

/// Ends with an `end` token. Line breaks inside ( ) and [ ] are dropped.
std::vector<Token> tokenize(const Source& source);

/// What a string token stands for.
std::string unquote(std::string_view token);

}  // namespace collc
