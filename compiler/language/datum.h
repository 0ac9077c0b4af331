// The values of a running program. None ever changes, so lists, trees and functions are shared.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

#include "compiler/language/limits.h"
#include "compiler/language/source.h"
#include "compiler/support/range.h"

namespace collc {

/// A program's fault, raised where its position is not known. The evaluator adds the position.
class ProgramFault : public std::runtime_error {
 public:
  explicit ProgramFault(const std::string& message, FaultKind kind = FaultKind::malformed)
      : std::runtime_error(message), kind(kind) {}

  FaultKind kind;
};

struct FunctionValue;
class ListValue;
class RankTree;

/// Charges a program's work and memory to its budget.
class Meter {
 public:
  explicit Meter(const Budget& budget) : budget_(budget) {}

  const Budget& budget() const { return budget_; }
  void spend(std::int64_t operations) {
    if ((operations_ += operations) > budget_.operations) out_of_operations();
  }
  /// Call before building a list.
  void check_length(std::int64_t items) const;
  void allocate(std::int64_t items);
  void release(std::int64_t items) { live_items_ -= items; }
  /// It counts as that many items while it lives.
  template <class Thing>
  std::shared_ptr<const Thing> share(Thing thing, std::int64_t items) {
    allocate(items);
    return {new Thing(std::move(thing)), [this, items](const Thing* gone) {
              release(items);
              delete gone;
            }};
  }

 private:
  [[noreturn]] void out_of_operations() const;

  Budget budget_;
  std::int64_t operations_ = 0;
  std::int64_t live_items_ = 0;
};

class Datum {
 public:
  /// What a function gives when it does not `return` a value.
  Datum() = default;
  explicit Datum(std::int64_t integer) : value_(integer) {}
  explicit Datum(int integer) : value_(std::int64_t{integer}) {}
  explicit Datum(bool truth) : value_(truth) {}
  explicit Datum(const std::string* text) : value_(text) {}
  explicit Datum(std::shared_ptr<const RankTree> tree) : value_(std::move(tree)) {}
  explicit Datum(std::shared_ptr<const FunctionValue> function) : value_(std::move(function)) {}
  Datum(std::vector<Datum> items, Meter& meter);
  Datum(const std::vector<int>& numbers, Meter& meter);
  /// Its items are made only if something asks for `items`.
  Datum(LongRange numbers, Meter& meter);

  bool is_nothing() const { return std::holds_alternative<std::monostate>(value_); }
  bool is_integer() const { return std::holds_alternative<std::int64_t>(value_); }
  bool is_list() const { return std::holds_alternative<std::shared_ptr<const List>>(value_); }
  /// Null if it is none.
  const FunctionValue* function() const {
    const auto* function = std::get_if<std::shared_ptr<const FunctionValue>>(&value_);
    return function != nullptr ? function->get() : nullptr;
  }

  /// Asking for the wrong kind throws ProgramFault: "<what> must be an integer, but is ...".
  std::int64_t integer(std::string_view what) const {
    if (const auto* integer = std::get_if<std::int64_t>(&value_)) return *integer;
    refuse(what, "an integer");
  }
  bool truth(std::string_view what) const;
  std::span<const Datum> items(std::string_view what) const;
  std::int64_t length(std::string_view what) const;
  /// `item` and `slice` must stay within a list. They cost little, however long it or the result is.
  Datum item(std::int64_t position) const;
  Datum slice(LongRange positions) const;
  /// This list, and then the other.
  Datum joined(const Datum& other, std::string_view what) const;
  const RankTree& tree(std::string_view what) const;
  /// The integer itself, or all integers of a list and the lists in it.
  std::vector<std::int64_t> flattened(std::string_view what) const;
  /// What `flattened` gives, as runs of consecutive numbers.
  std::vector<LongRange> runs(std::string_view what) const;

  /// The items of a list and of the lists in it; 1 for anything else.
  std::int64_t weight() const;
  /// How deeply lists and functions nest in it.
  int depth() const;
  bool operator==(const Datum& other) const;
  /// As `print` shows it. Lists are cut short after `most_items`.
  std::string to_string(std::size_t most_items = 8) const;
  [[noreturn]] void refuse(std::string_view what, std::string_view wanted) const;

 private:
  friend class ListValue;
  using List = ListValue;

  explicit Datum(std::shared_ptr<const List> list) : value_(std::move(list)) {}

  const List& list(std::string_view what) const;
  void append_runs(std::vector<LongRange>& runs, std::string_view what) const;
  void print_into(std::string& text, std::size_t& items_left) const;

  std::variant<std::monostate, std::int64_t, bool, const std::string*, std::shared_ptr<const List>,
               std::shared_ptr<const RankTree>, std::shared_ptr<const FunctionValue>>
      value_;
};

}  // namespace collc
