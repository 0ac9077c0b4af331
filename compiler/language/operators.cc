#include "compiler/language/operators.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "compiler/support/text.h"

namespace collc {
namespace {

using Op = syntax::Operator;
__extension__ using WideInteger = __int128;

/// Rounds down, so that `a == a / b * b + a % b` for positive b.
WideInteger floor_divide(WideInteger a, WideInteger b) {
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

WideInteger calculate(Op op, std::int64_t a, std::int64_t b) {
  if ((op == Op::divide || op == Op::remainder) && b == 0)
    throw ProgramFault(fmt::format("{} is divided by zero", a));
  if ((op == Op::shift_left || op == Op::shift_right) && (b < 0 || b > 62)) {
    throw ProgramFault(fmt::format("cannot shift by {}; it must be 0 to 62", b));
  }
  switch (op) {
    case Op::add:
      return WideInteger{a} + b;
    case Op::subtract:
      return WideInteger{a} - b;
    case Op::multiply:
      return WideInteger{a} * b;
    case Op::divide:
      return a >= 0 && b > 0 ? a / b : floor_divide(a, b);
    case Op::remainder: {
      const std::int64_t rest = b == -1 ? 0 : a % b;
      return rest >= 0 ? rest : b > 0 ? WideInteger{rest} + b : WideInteger{rest} - b;
    }
    case Op::shift_left:
      return WideInteger{a} * (std::int64_t{1} << b);
    case Op::shift_right:
      return a >> b;
    case Op::bit_and:
      return a & b;
    case Op::bit_or:
      return a | b;
    default:
      return a ^ b;
  }
}

Datum apply_to_integers(Op op, std::string_view spelling, std::int64_t a, std::int64_t b, Meter& meter) {
  if (op == Op::less) return Datum(a < b);
  if (op == Op::less_equal) return Datum(a <= b);
  if (op == Op::greater) return Datum(a > b);
  if (op == Op::greater_equal) return Datum(a >= b);
  if (op == Op::range) return make_range(a, b, meter);
  const WideInteger result = calculate(op, a, b);
  if (result != static_cast<std::int64_t>(result)) {
    throw ProgramFault(fmt::format("{} {} {} does not fit in 64 bits", a, spelling, b));
  }
  return Datum(static_cast<std::int64_t>(result));
}

}  // namespace

Datum apply_operator(Op op, std::string_view spelling, const Datum& left, const Datum& right, Meter& meter) {
  if (op == Op::equal || op == Op::not_equal) {
    meter.spend(std::min(left.weight(), right.weight()));
    return Datum((left == right) == (op == Op::equal));
  }
  if (op == Op::in || op == Op::not_in) {
    const std::span<const Datum> items = right.items("what follows \"in\"");
    meter.spend(right.weight());
    return Datum((std::find(items.begin(), items.end(), left) != items.end()) == (op == Op::in));
  }
  if (left.is_integer() && right.is_integer()) {
    return apply_to_integers(op, spelling, left.integer(""), right.integer(""), meter);
  }
  if (op == Op::add && left.is_list()) return left.joined(right, "what is added to a list");
  (left.is_integer() ? right : left)
      .refuse(fmt::format("the {} side of \"{}\"", left.is_integer() ? "right" : "left", spelling),
              "an integer");
}

Datum index_list(const Datum& list, const Datum& index, Meter& meter) {
  const std::int64_t length = list.length("what is indexed");
  if (index.is_list()) {
    std::vector<Datum> picked;
    for (const Datum& each : index.items("")) picked.push_back(index_list(list, each, meter));
    return {std::move(picked), meter};
  }
  const std::int64_t position = index.integer("an index");
  if (position < -length || position >= length)
    throw ProgramFault(fmt::format("index {} is outside a list of {}", position, counted(length, "item")));
  return list.item(position < 0 ? position + length : position);
}

Datum slice_list(const Datum& list, std::int64_t begin, std::int64_t end) {
  const std::int64_t length = list.length("");
  const LongRange positions{begin < 0 ? begin + length : begin, end < 0 ? end + length : end};
  if (positions.begin < 0 || positions.begin > positions.end || positions.end > length)
    throw ProgramFault(
        fmt::format("the slice {}..{} is not within a list of {}", begin, end, counted(length, "item")));
  return list.slice(positions);
}

Datum make_range(std::int64_t begin, std::int64_t end, Meter& meter) {
  const auto length = static_cast<std::int64_t>(
      std::clamp<WideInteger>(WideInteger{end} - begin, 0, std::numeric_limits<std::int64_t>::max()));
  meter.check_length(length);
  return {LongRange{begin, begin + length}, meter};
}

Datum make_stepped_range(std::int64_t begin, std::int64_t end, std::int64_t step, Meter& meter) {
  if (step == 0) throw ProgramFault("a range's step cannot be 0");
  if (step == 1) return make_range(begin, end, meter);
  const auto length = static_cast<std::int64_t>(std::clamp<WideInteger>(
      -floor_divide(WideInteger{begin} - end, step), 0, std::numeric_limits<std::int64_t>::max()));
  meter.check_length(length);
  std::vector<Datum> items;
  items.reserve(length);
  for (WideInteger i = 0; i < length; ++i) items.emplace_back(static_cast<std::int64_t>(begin + i * step));
  return {std::move(items), meter};
}

}  // namespace collc
