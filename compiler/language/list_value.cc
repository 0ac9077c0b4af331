#include "compiler/language/list_value.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace collc {

/// Sums over the items before each position, and the flattened list.
struct ListValue::Index {
  std::vector<std::int64_t> weight_before{0};
  std::vector<std::int64_t> numbers_before{0};
  std::vector<LongRange> runs;
  std::vector<std::int64_t> run_ends;  ///< counted in numbers
  bool has_only_numbers = true;
};

ListValue::ListValue(std::vector<Datum> items, Meter& meter)
    : meter_(meter), range_{0, std::ssize(items)}, items_(std::move(items)) {
  for (const Datum& item : items_) {
    weight_ += item.is_list() ? 1 + item.weight() : 1;
    if (!item.is_integer()) depth_ = std::max(depth_, item.depth() + 1);
  }
  if (depth_ > limits::kNesting)
    throw ProgramFault(fmt::format("lists nest deeper than the limit of {}", limits::kNesting));
  meter.check_length(weight_);
  meter.allocate(length());
}

ListValue::ListValue(Pointer base, LongRange positions)
    : meter_(base->meter_), range_(positions), depth_(base->depth_), base_(std::move(base)) {
  const std::vector<std::int64_t>& before = base_->index().weight_before;
  weight_ = before[positions.end] - before[positions.begin];
}

ListValue::ListValue(Pointer front, Pointer back)
    : meter_(front->meter_),
      range_{0, front->length() + back->length()},
      weight_(range_.size()),
      halves_{std::move(front), std::move(back)} {}

ListValue::~ListValue() { meter_.release(std::ssize(items_) + (index_ ? std::ssize(index_->runs) : 0)); }

ListValue::Pointer ListValue::slice(const Pointer& list, LongRange positions) {
  constexpr std::int64_t kLongestCopy = 16;
  const LongRange moved{list->range_.begin + positions.begin, list->range_.begin + positions.end};
  if (list->is_range_) return std::make_shared<const ListValue>(moved, list->meter_);
  if (positions.size() > kLongestCopy)
    return std::make_shared<const ListValue>(list->base_ ? list->base_ : list, moved);
  const std::span<const Datum> items = list->items().subspan(positions.begin, positions.size());
  return std::make_shared<const ListValue>(std::vector<Datum>(items.begin(), items.end()), list->meter_);
}

ListValue::Pointer ListValue::join(const Pointer& front, const Pointer& back) {
  constexpr std::int64_t kLongestCopy = 64;
  const std::int64_t length = front->length() + back->length();
  front->meter_.check_length(length);
  const auto is_flat = [](const Pointer& list) {
    return list->depth_ == 1 && list->weight_ == list->length() && !list->halves_[0];
  };
  // Sharing must not keep more in memory than a copy would.
  const bool have_one_base = front->base_ && front->base_ == back->base_;
  const std::int64_t held = front->items_held() + (have_one_base ? 0 : back->items_held());
  if (length > kLongestCopy && held <= length && is_flat(front) && is_flat(back))
    return std::make_shared<const ListValue>(front, back);
  std::vector<Datum> items;
  items.reserve(length);
  for (const std::span<const Datum> half : {front->items(), back->items()})
    items.insert(items.end(), half.begin(), half.end());
  return std::make_shared<const ListValue>(std::move(items), front->meter_);
}

std::span<const Datum> ListValue::items() const {
  if (halves_[0]) {
    items_.reserve(length());
    for (const Pointer& half : std::exchange(halves_, {})) {
      for (std::int64_t position = 0; position < half->length(); ++position)
        items_.push_back(half->item(position));
    }
    meter_.allocate(length());
  }
  if (base_) return base_->items().subspan(range_.begin, length());
  if (is_range_ && items_.empty()) {
    meter_.allocate(length());
    items_.reserve(length());
    for (std::int64_t number = range_.begin; number < range_.end; ++number) items_.emplace_back(number);
  }
  return items_;
}

const ListValue::Index& ListValue::index() const {
  if (index_) return *index_;
  Index index;
  std::vector<LongRange> runs;
  std::int64_t numbers = 0;
  for (const Datum& item : items()) {
    index.weight_before.push_back(index.weight_before.back() + (item.is_list() ? 1 + item.weight() : 1));
    runs.clear();
    try {
      if (index.has_only_numbers) item.append_runs(runs, "");
    } catch (const ProgramFault&) {
      index.has_only_numbers = false;  // that is a fault only where numbers are wanted
    }
    for (const LongRange run : runs) {
      index.has_only_numbers &= run.size() > 0;
      append(index.runs, run);
      index.run_ends.resize(index.runs.size());
      index.run_ends.back() = numbers += run.size();
    }
    index.numbers_before.push_back(numbers);
  }
  meter_.allocate(std::ssize(index.runs));
  return *(index_ = std::make_shared<const Index>(std::move(index)));
}

void ListValue::append_runs(std::vector<LongRange>& runs, std::string_view what) const {
  if (length() == 0) return;
  if (is_range_) return append(runs, range_);
  if (halves_[0]) {
    for (const Pointer& half : halves_) half->append_runs(runs, what);
    return;
  }
  if (!base_ || !base_->index().has_only_numbers) {
    meter_.spend(length());
    for (const Datum& item : items()) item.append_runs(runs, what);
    return;
  }
  const Index& index = base_->index();
  const std::int64_t last = index.numbers_before[range_.end];
  std::int64_t next = index.numbers_before[range_.begin];
  for (auto run = std::ranges::upper_bound(index.run_ends, next) - index.run_ends.begin(); next < last;
       next = index.run_ends[run++]) {
    meter_.spend(1);
    const std::int64_t end = index.runs[run].end;
    append(runs,
           {end - (index.run_ends[run] - next), end - std::max<std::int64_t>(index.run_ends[run] - last, 0)});
  }
}

}  // namespace collc
