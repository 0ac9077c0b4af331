#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "compiler/language/parser.h"
#include "compiler/support/text.h"

namespace collc {
namespace {

constexpr std::array<std::string_view, 5> kDefinitionWords{"algorithm", "collective", "def", "param",
                                                           "import"};
constexpr std::array<std::string_view, 14> kStatementWords{"while", "send",  "reduce", "round",   "channel",
                                                           "let",   "for",   "if",     "return",  "require",
                                                           "print", "input", "output", "sequence"};

class StatementParser {
 public:
  explicit StatementParser(const Source& source) : tokens_(source) {}

  syntax::File file() {
    syntax::File file;
    for (skip_separators(); !tokens_.at(Token::Kind::end); end_statement()) {
      const SourcePosition position = tokens_.peek().position;
      if (tokens_.accept("def")) {
        add_unique(file.functions, function(position));
      } else if (tokens_.accept("collective")) {
        add_unique(file.collectives, collective(position));
      } else if (tokens_.accept("algorithm")) {
        if (file.algorithm) {
          fail_at(position, fmt::format("a file has one algorithm, and it is on line {}",
                                        file.algorithm->position.line));
        }
        file.algorithm = algorithm(position);
      } else {
        file.statements.push_back({position, top_level_statement()});
      }
    }
    return file;
  }

 private:
  using Node = decltype(syntax::Statement::node);

  syntax::ExpressionPtr expression() { return parse_expression(tokens_); }

  void skip_separators() {
    while (tokens_.at(Token::Kind::newline) || tokens_.at(";")) tokens_.take();
  }

  void end_statement() {
    if (tokens_.at("}") || tokens_.at(Token::Kind::end)) return;
    if (!tokens_.at(Token::Kind::newline) && !tokens_.at(";")) tokens_.fail_expecting("the end of the line");
    skip_separators();
  }

  static void add_unique(std::vector<syntax::Function>& list, syntax::Function added) {
    const auto twin = std::ranges::find(list, added.name, &syntax::Function::name);
    if (twin != list.end()) {
      fail_at(added.position,
              fmt::format("\"{}\" is already defined on line {}", added.name, twin->position.line));
    }
    list.push_back(std::move(added));
  }

  syntax::Function function(SourcePosition position) {
    syntax::Function function{position, tokens_.expect_name("a name"), {}, {}};
    tokens_.expect("(", "after the name");
    while (!tokens_.accept(")")) {
      const SourcePosition at = tokens_.peek().position;
      const std::string_view name = tokens_.expect_name("a parameter's name");
      if (std::ranges::count(function.parameters, name, &syntax::Function::Parameter::name) > 0) {
        fail_at(at, fmt::format("there are two parameters named \"{}\"", name));
      }
      function.parameters.push_back({name, tokens_.accept("=") ? expression() : nullptr});
      if (!tokens_.at(")")) tokens_.expect(",", "or \")\" after a parameter");
    }
    function.body = block();
    return function;
  }

  syntax::Function collective(SourcePosition position) {
    syntax::Function declaration = function(position);
    if (declaration.parameters.size() != 1) {
      fail_at(position, fmt::format("a collective takes the rank that it describes: collective {}(rank)",
                                    declaration.name));
    }
    return declaration;
  }

  syntax::Algorithm algorithm(SourcePosition position) {
    const SourcePosition name_position = tokens_.peek().position;
    syntax::Algorithm algorithm{
        position, tokens_.expect_name("the name of a collective"), name_position, {}, {}};
    if (tokens_.accept("(") && !tokens_.accept(")")) {
      tokens_.expect("chunks", "as in (chunks = ranks)");
      tokens_.expect("=", "after \"chunks\"");
      algorithm.chunks = expression();
      tokens_.expect(")", "after the number of chunks");
    }
    algorithm.body = block();
    return algorithm;
  }

  Node top_level_statement() {
    if (tokens_.accept("param")) {
      const std::string_view name = tokens_.expect_name("the parameter's name");
      tokens_.expect("=", "and a default value");
      const SourcePosition start = tokens_.peek().position;
      return syntax::Param{name, expression(), tokens_.text_since(start)};
    }
    if (tokens_.accept("import")) {
      if (!tokens_.at(Token::Kind::string)) tokens_.fail_expecting("a file name in double quotes");
      syntax::Import import{unquote(tokens_.take().text), nullptr};
      if (tokens_.accept("as"))
        import.phase = std::make_unique<syntax::Function>(syntax::Function{
            tokens_.peek().position, tokens_.expect_name("a name for its algorithm"), {}, {}});
      return import;
    }
    if (tokens_.at("let") || tokens_.at("require") || tokens_.at("print")) return statement();
    const Token& token = tokens_.peek();
    if (std::ranges::count(kStatementWords, token.text) > 0) {
      fail_at(token.position,
              fmt::format("\"{}\" belongs inside an algorithm, a collective or a function", token.text));
    }
    fail_at(token.position,
            fmt::format("expected algorithm, collective, def, param, let or import, but found {}{}",
                        in_quotes(token.text), did_you_mean(token.text, kDefinitionWords)));
  }

  syntax::Block block() {
    const TokenStream::Nesting nesting(tokens_);
    tokens_.expect("{", "to start the block");
    syntax::Block block;
    for (skip_separators(); !tokens_.accept("}"); end_statement()) {
      const SourcePosition position = tokens_.peek().position;
      block.push_back({position, statement()});
    }
    return block;
  }

  Node statement() {
    if (at_assignment()) return binding<syntax::Assign>();
    if (tokens_.at("def")) return local_function();
    if (at_while()) return while_loop();
    if (tokens_.accept("send")) return transfer(false);
    if (tokens_.accept("reduce")) return transfer(true);
    if (tokens_.accept("round")) return syntax::Round{block()};
    if (tokens_.peek(1).text == "{" && tokens_.accept("sequence")) return syntax::Sequence{block()};
    if (tokens_.accept("channel")) return syntax::Channel{expression(), block()};
    if (tokens_.accept("let")) return binding<syntax::Let>();
    if (tokens_.accept("for")) return loop();
    if (tokens_.accept("if")) return branch();
    if (tokens_.accept("return")) return syntax::Return{at_end_of_statement() ? nullptr : expression()};
    if (tokens_.accept("require")) return require();
    if (tokens_.accept("print")) return print();
    if (tokens_.accept("input")) return syntax::Holds{false, expression(), nullptr};
    if (tokens_.accept("output"))
      return syntax::Holds{true, expression(), tokens_.accept_continuation("from") ? expression() : nullptr};
    return call();
  }

  bool at_end_of_statement(std::size_t ahead = 0) const {
    const Token& token = tokens_.peek(ahead);
    return token.kind == Token::Kind::newline || token.kind == Token::Kind::end || token.text == ";" ||
           token.text == "}";
  }

  /// How far ahead the token is that follows the round brackets which open at `ahead`.
  std::size_t after_brackets(std::size_t ahead) const {
    ++ahead;
    for (int depth = 1; depth > 0 && tokens_.peek(ahead).kind != Token::Kind::end; ++ahead)
      depth += tokens_.at("(", ahead) ? 1 : tokens_.at(")", ahead) ? -1 : 0;
    return ahead;
  }

  /// Whether one pair of round brackets holds all the rest of the statement, unlike in `(r + 1) % ranks`.
  bool at_argument_list() const { return tokens_.at("(") && at_end_of_statement(after_brackets(0)); }

  bool at_assignment() const {
    return tokens_.at(Token::Kind::word) && !is_reserved(tokens_.peek().text) &&
           (tokens_.at("=", 1) || tokens_.at(",", 1));
  }

  /// The word is not reserved, so `while(x)` with no block calls a function of that name.
  bool at_while() const {
    if (!tokens_.at("while") || !tokens_.at("(", 1)) return tokens_.at("while");
    std::size_t ahead = after_brackets(1);
    if (!at_end_of_statement(ahead)) return true;
    while (tokens_.peek(ahead).kind == Token::Kind::newline) ++ahead;
    return tokens_.at("{", ahead);
  }

  syntax::While while_loop() {
    tokens_.take();
    return {condition(), block()};
  }

  syntax::ExpressionPtr condition() {
    syntax::ExpressionPtr value = expression();
    if (tokens_.at("=")) fail_at(tokens_.peek().position, R"(write "==" to compare)");
    return value;
  }

  syntax::LocalFunction local_function() {
    const SourcePosition position = tokens_.take().position;
    return {function(position), tokens_.words_since(position)};
  }

  syntax::Transfer transfer(bool reduces) {
    using Route = syntax::Transfer::Route;
    syntax::Transfer transfer{.reduces = reduces, .chunks = expression(), .from = {}, .to = {}};
    const std::string_view tree_word = reduces ? "up" : "down";
    if (tokens_.accept_continuation("along")) {
      transfer.route = Route::along;
    } else if (tokens_.accept_continuation(tree_word)) {
      transfer.route = Route::tree;
    } else if (!tokens_.accept_continuation("from")) {
      tokens_.fail_expecting(fmt::format(R"("from", "along" or "{}" after the chunks)", tree_word));
    }
    transfer.from = expression();
    if (transfer.route != Route::direct) return transfer;
    tokens_.expect(reduces ? "into" : "to", "and the receiver");
    transfer.to = expression();
    return transfer;
  }

  template <class Binding>
  Binding binding() {
    syntax::Pattern names = parse_pattern(tokens_, "a name");
    tokens_.expect("=", "after the name");
    tokens_.skip_newlines();
    syntax::ExpressionPtr value = expression();
    if (tokens_.at(",")) fail_at(tokens_.peek().position, "several values go in a list: a, b = [1, 2]");
    return {std::move(names), std::move(value)};
  }

  syntax::For loop() {
    syntax::Pattern variables = parse_pattern(tokens_, "the loop's variable");
    tokens_.expect("in", "after the loop's variable");
    return {std::move(variables), expression(), block()};
  }

  syntax::If branch() {
    const TokenStream::Nesting nesting(tokens_);
    syntax::If branch{condition(), block(), {}};
    if (!tokens_.accept_continuation("else")) return branch;
    const SourcePosition position = tokens_.peek().position;
    if (tokens_.accept("if")) {
      branch.if_false.push_back({position, this->branch()});
    } else {
      branch.if_false = block();
    }
    return branch;
  }

  std::vector<syntax::ExpressionPtr> expressions() {
    std::vector<syntax::ExpressionPtr> values;
    do {
      tokens_.skip_newlines();
      values.push_back(expression());
    } while (tokens_.accept(","));
    return values;
  }

  syntax::Require require() {
    const SourcePosition start = tokens_.peek().position;
    syntax::Require require{expression(), tokens_.text_since(start), {}};
    if (tokens_.accept(",")) require.message = expressions();
    return require;
  }

  syntax::Print print() {
    if (!at_argument_list()) return {expressions()};
    tokens_.take();
    syntax::Print print{expressions()};
    tokens_.expect(")", "after what to print");
    return print;
  }

  syntax::Perform call() {
    const Token& token = tokens_.peek();
    if (std::ranges::count(kDefinitionWords, token.text) > 0) {
      fail_at(token.position, fmt::format("\"{}\" belongs at the top level of the file", token.text));
    }
    const auto refuse = [&] {
      fail_at(token.position, fmt::format("expected a statement, but found {}{}", in_quotes(token.text),
                                          did_you_mean(token.text, kStatementWords)));
    };
    if (token.kind != Token::Kind::word || !(tokens_.at("(", 1) || tokens_.at("[", 1))) refuse();
    const bool is_indexed = tokens_.at("[", 1);
    syntax::ExpressionPtr value = expression();
    if (is_indexed && tokens_.at("="))
      fail_at(token.position, "a list never changes; build another, and give it the name");
    if (is_indexed && !std::holds_alternative<syntax::Call>(value->node)) refuse();
    return {std::move(value)};
  }

  TokenStream tokens_;
};

}  // namespace

syntax::File parse_file(const Source& source) { return StatementParser(source).file(); }

}  // namespace collc
