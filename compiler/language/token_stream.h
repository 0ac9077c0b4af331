#pragma once

#include <string>
#include <vector>

#include "compiler/language/lexer.h"

namespace collc {

/// A parser's cursor.
class TokenStream {
 public:
  /// Counts levels of nesting while it lives, which bounds the recursion of parser and evaluator.
  class Nesting {
   public:
    explicit Nesting(TokenStream& tokens) : tokens_(tokens), outer_depth_(tokens.depth_) { deepen(); }
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;
    ~Nesting() { tokens_.depth_ = outer_depth_; }

    void deepen();

   private:
    TokenStream& tokens_;
    int outer_depth_;
  };

  explicit TokenStream(const Source& source) : tokens_(tokenize(source)) {}

  const Token& peek(std::size_t ahead = 0) const {
    return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
  }
  const Token& take();
  bool at(std::string_view text, std::size_t ahead = 0) const { return peek(ahead).text == text; }
  bool at(Token::Kind kind) const { return peek().kind == kind; }
  bool accept(std::string_view text);
  /// Takes the word even if it is on a following line.
  bool accept_continuation(std::string_view text);
  void expect(std::string_view text, std::string_view context);
  /// A word that is not reserved.
  std::string_view expect_name(std::string_view what);
  void skip_newlines();

  /// The source from `start` to the end of the last token taken.
  std::string_view text_since(SourcePosition start) const;
  /// The distinct words from there on, sorted.
  std::vector<std::string_view> words_since(SourcePosition start) const;
  /// "expected <what>, but found ...".
  [[noreturn]] void fail_expecting(std::string_view what) const;

 private:
  std::vector<Token> tokens_;
  std::size_t next_ = 0;
  int depth_ = 0;
};

bool is_reserved(std::string_view word);

}  // namespace collc
