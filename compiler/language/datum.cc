#include "compiler/language/datum.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "compiler/language/function_value.h"
#include "compiler/language/list_value.h"
#include "compiler/language/rank_tree.h"
#include "compiler/support/text.h"

namespace collc {

void Meter::out_of_operations() const {
  throw ProgramFault(
      fmt::format("the program runs past the limit of {}", counted(budget_.operations, "operation")));
}

void Meter::check_length(std::int64_t items) const {
  if (items <= budget_.list_items) return;
  throw ProgramFault(fmt::format("a list of {} is longer than the limit of {}", counted(items, "item"),
                                 with_commas(budget_.list_items)));
}

void Meter::allocate(std::int64_t items) {
  spend(items);
  if (live_items_ + items > budget_.live_list_items) {
    throw ProgramFault(fmt::format("the program's lists hold more than the limit of {} at once",
                                   counted(budget_.live_list_items, "item")));
  }
  live_items_ += items;
}

Datum::Datum(std::vector<Datum> items, Meter& meter)
    : value_(std::make_shared<const List>(std::move(items), meter)) {}

Datum::Datum(const std::vector<int>& numbers, Meter& meter)
    : Datum(std::vector<Datum>(numbers.begin(), numbers.end()), meter) {}

Datum::Datum(LongRange numbers, Meter& meter) : value_(std::make_shared<const List>(numbers, meter)) {}

void Datum::refuse(std::string_view what, std::string_view wanted) const {
  const bool is_text = std::holds_alternative<const std::string*>(value_);
  throw ProgramFault(fmt::format("{} must be {}, but is {}{}", what, wanted, is_list() ? "the list " : "",
                                 is_text ? in_quotes(to_string()) : to_string()));
}

bool Datum::truth(std::string_view what) const {
  if (const bool* truth = std::get_if<bool>(&value_)) return *truth;
  refuse(what, "true or false");
}

const ListValue& Datum::list(std::string_view what) const {
  if (const auto* list = std::get_if<std::shared_ptr<const List>>(&value_)) return **list;
  refuse(what, "a list");
}

std::span<const Datum> Datum::items(std::string_view what) const { return list(what).items(); }
std::int64_t Datum::length(std::string_view what) const { return list(what).length(); }
Datum Datum::item(std::int64_t position) const { return list("").item(position); }

Datum Datum::slice(LongRange positions) const {
  return Datum(List::slice(std::get<std::shared_ptr<const List>>(value_), positions));
}

Datum Datum::joined(const Datum& other, std::string_view what) const {
  if (!other.is_list()) other.refuse(what, "a list");
  using Pointer = std::shared_ptr<const List>;
  return Datum(List::join(std::get<Pointer>(value_), std::get<Pointer>(other.value_)));
}

const RankTree& Datum::tree(std::string_view what) const {
  if (const auto* tree = std::get_if<std::shared_ptr<const RankTree>>(&value_)) return **tree;
  refuse(what, "a tree");
}

std::int64_t Datum::weight() const {
  return is_list() ? std::get<std::shared_ptr<const List>>(value_)->weight() : 1;
}

int Datum::depth() const {
  return is_list() ? list("").depth() : function() != nullptr ? function()->depth : 0;
}

std::vector<std::int64_t> Datum::flattened(std::string_view what) const {
  std::vector<std::int64_t> numbers;
  numbers.reserve(weight());
  for (const LongRange run : runs(what)) {
    numbers.push_back(run.begin);
    for (std::int64_t offset = 1; offset < run.size(); ++offset) numbers.push_back(run.begin + offset);
  }
  return numbers;
}

std::vector<LongRange> Datum::runs(std::string_view what) const {
  std::vector<LongRange> all;
  append_runs(all, what);
  return all;
}

// No range can hold the largest number, so an empty one stands for it.
void Datum::append_runs(std::vector<LongRange>& runs, std::string_view what) const {
  if (is_list()) return list(what).append_runs(runs, what);
  const std::int64_t number = integer(what);
  number < std::numeric_limits<std::int64_t>::max() ? append(runs, {number, number + 1})
                                                    : runs.push_back({number, number});
}

bool Datum::operator==(const Datum& other) const {
  if (is_list() && other.is_list()) return std::ranges::equal(items(""), other.items(""));
  if (function() != nullptr && other.function() != nullptr) return function()->is_same_as(*other.function());
  const auto* text = std::get_if<const std::string*>(&value_);
  const auto* other_text = std::get_if<const std::string*>(&other.value_);
  return text != nullptr && other_text != nullptr ? **text == **other_text : value_ == other.value_;
}

std::string Datum::to_string(std::size_t most_items) const {
  std::string text;
  print_into(text, most_items);
  return text;
}

void Datum::print_into(std::string& text, std::size_t& items_left) const {
  if (is_nothing()) {
    text += "nothing";
  } else if (is_integer()) {
    text += std::to_string(integer(""));
  } else if (const bool* truth = std::get_if<bool>(&value_)) {
    text += *truth ? "true" : "false";
  } else if (const auto* string = std::get_if<const std::string*>(&value_)) {
    text += printable(**string);
  } else if (function() != nullptr) {
    text += fmt::format("the function {}", function()->name());
  } else if (!is_list()) {
    text += fmt::format("a tree of {} with root {}", counted(std::ssize(tree("").top_down()), "rank"),
                        tree("").root());
  } else {
    text += '[';
    for (std::int64_t position = 0; position < length(""); ++position) {
      if (text.back() != '[') text += ", ";
      if (items_left == 0) {
        text += "...";
        break;
      }
      --items_left;
      item(position).print_into(text, items_left);
    }
    text += ']';
  }
}

}  // namespace collc
