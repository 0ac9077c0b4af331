#pragma once

#include <gmock/gmock.h>
#include <rapidcheck.h>

namespace collc::test {

/// From `begin` up to but not including `end`, evenly.
inline int pick(int begin, int end) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(begin, end));
}

template <class Items>
auto& pick_from(Items& items) {
  return items[pick(0, static_cast<int>(items.size()))];
}

/// Tries a property on this many cases.
/// The seed is fixed, so a failure repeats; it is shrunk before it is shown.
template <class Property>
void check_property(int cases, Property property) {
  rc::detail::TestParams parameters;
  parameters.seed = 2026;
  parameters.maxSuccess = cases;
  const rc::detail::TestResult result =
      rc::detail::checkTestable(property, rc::detail::TestMetadata{}, parameters);
  std::ostringstream message;
  rc::detail::printResultMessage(result, message);
  EXPECT_TRUE(result.is<rc::detail::SuccessResult>()) << message.str();
}

}  // namespace collc::test
