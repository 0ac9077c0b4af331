// The syntax tree. Names and other text are views into the Source, which must outlive it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "compiler/language/source.h"

namespace collc::syntax {

struct Expression;
using ExpressionPtr = std::unique_ptr<Expression>;

/// A name for a value, or several for the items of a list.
struct Pattern {
  std::string_view name;
  std::vector<Pattern> items{};  ///< if there is no name
};

enum class Operator : std::uint8_t {
  logical_or,
  logical_and,
  logical_not,
  equal,
  not_equal,
  less,
  less_equal,
  greater,
  greater_equal,
  in,
  not_in,
  range,
  bit_or,
  bit_xor,
  bit_and,
  shift_left,
  shift_right,
  add,
  subtract,
  multiply,
  divide,
  remainder,
  negate,
};

struct Literal {
  std::variant<std::int64_t, bool, std::string> value;
};
struct Name {
  std::string_view name;
};
struct Unary {
  Operator op;
  ExpressionPtr operand;
};
struct Binary {
  Operator op;
  std::string_view spelling;
  ExpressionPtr left, right;
};
struct SteppedRange {
  ExpressionPtr begin, end, step;
};
struct Conditional {
  ExpressionPtr condition, if_true, if_false;
};
struct List {
  std::vector<ExpressionPtr> items;
};
struct Comprehension {
  /// `for variables in expression`, or with none, `if expression`.
  struct Clause {
    std::optional<Pattern> variables;
    ExpressionPtr expression;
  };
  ExpressionPtr item;
  std::vector<Clause> clauses;
};
struct Index {
  ExpressionPtr list, index;
};
struct Slice {
  ExpressionPtr list, begin, end;  ///< either bound may be null
};
struct Call {
  struct Argument {
    std::string_view name;  ///< empty if given by position
    ExpressionPtr value;
  };
  ExpressionPtr function;
  std::vector<Argument> arguments;
};

struct Expression {
  SourcePosition position;
  std::variant<Literal, Name, Unary, Binary, SteppedRange, Conditional, List, Comprehension, Index, Slice,
               Call>
      node;
};

struct Statement;
using Block = std::vector<Statement>;

struct Function {
  struct Parameter {
    std::string_view name;
    ExpressionPtr fallback;  ///< may be null
  };
  SourcePosition position;
  std::string_view name;
  std::vector<Parameter> parameters;
  Block body;
};

/// A `def` inside a block.
struct LocalFunction {
  Function function;
  std::vector<std::string_view> words;  ///< in its text, sorted: all that it can need from outside
};
struct Let {
  Pattern names;
  ExpressionPtr value;
};
struct Assign {
  Pattern names;
  ExpressionPtr value;
};
struct Param {
  std::string_view name;
  ExpressionPtr value;
  std::string_view value_text;
};
struct Import {
  std::string path;
  /// With `as`: the name under which the file's algorithm becomes a phase. It has no body.
  std::unique_ptr<Function> phase;
};
struct For {
  Pattern variables;
  ExpressionPtr items;
  Block body;
};
struct While {
  ExpressionPtr condition;
  Block body;
};
struct If {
  ExpressionPtr condition;
  Block if_true, if_false;
};
struct Return {
  ExpressionPtr value;  ///< may be null
};
struct Require {
  ExpressionPtr condition;
  std::string_view condition_text;
  std::vector<ExpressionPtr> message;
};
struct Print {
  std::vector<ExpressionPtr> values;
};
/// A call made for its transfers.
struct Perform {
  ExpressionPtr call;
};
struct Transfer {
  enum class Route : std::uint8_t { direct, along, tree };
  bool reduces = false;
  Route route = Route::direct;
  ExpressionPtr chunks;
  ExpressionPtr from;  ///< the sender, the path or the tree
  ExpressionPtr to;    ///< only if direct
};
struct Round {
  Block body;
};
struct Sequence {
  Block body;
};
struct Channel {
  ExpressionPtr number;
  Block body;
};
/// `input` or `output`, in a collective's declaration.
struct Holds {
  bool is_output = false;
  ExpressionPtr chunks;
  ExpressionPtr sources;  ///< may be null
};

struct Statement {
  SourcePosition position;
  std::variant<LocalFunction, Let, Assign, Param, Import, For, While, If, Return, Require, Print, Perform,
               Transfer, Round, Sequence, Channel, Holds>
      node;
};

struct Algorithm {
  SourcePosition position;
  std::string_view collective;
  SourcePosition collective_position;
  ExpressionPtr chunks;  ///< null for one chunk
  Block body;
};

struct File {
  Block statements;  ///< let, param, import, require and print
  std::vector<Function> functions;
  std::vector<Function> collectives;  ///< each with one parameter, the rank
  std::optional<Algorithm> algorithm;
};

}  // namespace collc::syntax
