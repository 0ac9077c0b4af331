#include "compiler/language/datum.h"

#include <fmt/core.h>

#include <algorithm>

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

struct Datum::List {
  List(std::vector<Datum> all, Meter& charged) : items(std::move(all)), meter(charged) {
    for (const Datum& item : items) {
      const auto* inner = std::get_if<std::shared_ptr<const List>>(&item.value_);
      weight += inner != nullptr ? 1 + (*inner)->weight : 1;
      if (inner != nullptr) depth = std::max(depth, (*inner)->depth + 1);
    }
    if (depth > limits::kNesting)
      throw ProgramFault(fmt::format("lists nest deeper than the limit of {}", limits::kNesting));
    meter.check_length(weight);
    meter.allocate(std::ssize(items));
  }
  List(const List&) = delete;
  List& operator=(const List&) = delete;
  ~List() { meter.release(std::ssize(items)); }

  std::vector<Datum> items;
  Meter& meter;
  std::int64_t weight = 0;
  int depth = 1;
};

Datum::Datum(std::vector<Datum> items, Meter& meter)
    : value_(std::make_shared<const List>(std::move(items), meter)) {}

Datum::Datum(const std::vector<int>& numbers, Meter& meter)
    : Datum(std::vector<Datum>(numbers.begin(), numbers.end()), meter) {}

void Datum::refuse(std::string_view what, std::string_view wanted) const {
  const bool is_text = std::holds_alternative<const std::string*>(value_);
  throw ProgramFault(fmt::format("{} must be {}, but is {}{}", what, wanted, is_list() ? "the list " : "",
                                 is_text ? in_quotes(to_string()) : to_string()));
}

bool Datum::truth(std::string_view what) const {
  if (const bool* truth = std::get_if<bool>(&value_)) return *truth;
  refuse(what, "true or false");
}

std::span<const Datum> Datum::items(std::string_view what) const {
  if (const auto* list = std::get_if<std::shared_ptr<const List>>(&value_)) return (*list)->items;
  refuse(what, "a list");
}

const RankTree& Datum::tree(std::string_view what) const {
  if (const auto* tree = std::get_if<std::shared_ptr<const RankTree>>(&value_)) return **tree;
  refuse(what, "a tree");
}

std::int64_t Datum::weight() const {
  return is_list() ? std::get<std::shared_ptr<const List>>(value_)->weight : 1;
}

std::vector<std::int64_t> Datum::flattened(std::string_view what) const {
  std::vector<std::int64_t> numbers;
  numbers.reserve(weight());
  flatten_into(numbers, what);
  return numbers;
}

void Datum::flatten_into(std::vector<std::int64_t>& numbers, std::string_view what) const {
  if (!is_list()) return numbers.push_back(integer(what));
  for (const Datum& item : items(what)) item.flatten_into(numbers, what);
}

bool Datum::operator==(const Datum& other) const {
  if (is_list() && other.is_list()) return std::ranges::equal(items(""), other.items(""));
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
  } else if (!is_list()) {
    text += fmt::format("a tree of {} with root {}", counted(std::ssize(tree("").top_down()), "rank"),
                        tree("").root());
  } else {
    text += '[';
    for (const Datum& item : items("")) {
      if (text.back() != '[') text += ", ";
      if (items_left == 0) {
        text += "...";
        break;
      }
      --items_left;
      item.print_into(text, items_left);
    }
    text += ']';
  }
}

}  // namespace collc
