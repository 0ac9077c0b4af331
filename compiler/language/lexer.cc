#include "compiler/language/lexer.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "compiler/support/text.h"

namespace collc {
namespace {

/// Longer ones first.
constexpr std::array<std::string_view, 25> kSymbols{"..", "==", "!=", "<=", ">=", "<<", ">>", "(", ")",
                                                    "[",  "]",  "{",  "}",  ",",  ";",  "=",  "<", ">",
                                                    "+",  "-",  "*",  "/",  "%",  "&",  "|"};

/// Habits from other languages.
constexpr std::array<std::pair<std::string_view, std::string_view>, 12> kAdvice{{
    {"<<<<<<<", "this is a merge-conflict marker; resolve the conflict first"},
    {"&&", R"(write "and" for "&&")"},
    {"||", R"(write "or" for "||")"},
    {"//", R"(a comment starts with "#", and "/" already rounds down)"},
    {"/*", R"(a comment starts with "#")"},
    {"**", R"(there is no "**"; write pow(base, exponent))"},
    {"+=", R"(there is no "+="; write n = n + 1)"},
    {"..=", "ranges are half-open: write a..b + 1"},
    {"^", R"(write "xor" for "^")"},
    {"'", "a string takes double quotes"},
    {":", "a block goes in { }, and a slice is list[a..b]"},
    {"<algo ", "this is an XML schedule, not a .coll program"},
}};

bool is_digit(char c) { return c >= '0' && c <= '9'; }

class Lexer {
 public:
  explicit Lexer(const Source& source) : rest_(source.text), position_{.source = &source} {}

  std::vector<Token> run() {
    while (!rest_.empty()) {
      const char c = rest_[0];
      if (c == '\n') {
        end_line();
      } else if (c == ' ' || c == '\t' || c == '\r') {
        skip(1);
      } else if (rest_.starts_with("\xc2\xa0")) {  // a no-break space, pasted from a web page
        skip(2);
      } else if (c == '#') {
        skip(std::min(rest_.find('\n'), rest_.size()));
      } else if (is_word_part(c)) {
        take(is_digit(c) ? Token::Kind::integer : Token::Kind::word,
             std::ranges::find_if_not(rest_, is_word_part) - rest_.begin());
      } else if (c == '"') {
        take_string();
      } else {
        take_symbol();
      }
    }
    if (!open_.empty())
      fail_at(open_.back().position, fmt::format("this \"{}\" is never closed", open_.back().text));
    take(Token::Kind::end, 0);
    return std::move(tokens_);
  }

 private:
  void skip(std::size_t length) {
    rest_.remove_prefix(length);
    position_.offset += static_cast<int>(length);
  }

  void take(Token::Kind kind, std::size_t length) {
    tokens_.push_back({kind, rest_.substr(0, length), position_});
    skip(length);
  }

  void end_line() {
    if (open_.empty() || open_.back().text == "{") {
      take(Token::Kind::newline, 1);
    } else {
      skip(1);
    }
    ++position_.line;
  }

  void take_string() {
    std::size_t end = 1;
    for (; end < rest_.size() && rest_[end] != '"' && rest_[end] != '\n'; ++end) {
      if (rest_.substr(end).starts_with("\\\"") || rest_.substr(end).starts_with("\\\\")) ++end;
    }
    if (end == rest_.size() || rest_[end] != '"') fail_at(position_, "this string does not end on its line");
    take(Token::Kind::string, end + 1);
  }

  void take_symbol() {
    for (const auto& [habit, advice] : kAdvice) {
      if (rest_.starts_with(habit)) fail_at(position_, advice);
    }
    const auto* symbol =
        std::ranges::find_if(kSymbols, [&](std::string_view s) { return rest_.starts_with(s); });
    if (symbol == kSymbols.end()) refuse_character();
    take(Token::Kind::symbol, symbol->size());
    match_bracket(tokens_.back());
  }

  [[noreturn]] void refuse_character() const {
    if (rest_[0] == '!') fail_at(position_, R"(write "not" for "!")");
    if (rest_[0] == '.') fail_at(position_, R"(numbers are whole, and a range has two dots: 0..ranks)");
    fail_at(position_, fmt::format("unexpected character {}", in_quotes(first_character(rest_).bytes)));
  }

  void match_bracket(const Token& token) {
    constexpr std::string_view kOpening = "([{";
    if (kOpening.find(token.text) != std::string_view::npos) return open_.push_back(token);
    const std::size_t pair = std::string_view(")]}").find(token.text);
    if (pair == std::string_view::npos) return;
    if (open_.empty()) fail_at(token.position, fmt::format("this \"{}\" closes nothing", token.text));
    if (open_.back().text[0] != kOpening[pair]) {
      fail_at(open_.back().position, fmt::format(R"(this "{}" is still open at the "{}" on line {})",
                                                 open_.back().text, token.text, token.position.line));
    }
    open_.pop_back();
  }

  std::string_view rest_;
  SourcePosition position_;
  std::vector<Token> tokens_;
  std::vector<Token> open_;
};

}  // namespace

std::vector<Token> tokenize(const Source& source) { return Lexer(source).run(); }

std::string unquote(std::string_view token) {
  std::string text;
  for (std::size_t i = 1; i + 1 < token.size(); ++i) {
    if (token[i] == '\\' && (token[i + 1] == '"' || token[i + 1] == '\\')) ++i;
    text += token[i];
  }
  return text;
}

}  // namespace collc
