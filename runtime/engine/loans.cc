#include "runtime/engine/loans.h"

#include <algorithm>
#include <cstdint>

namespace collc {
namespace {

/// Exact if the strides are equal, as they are within one buffer; otherwise it errs toward true.
bool overlap(const Strided& a, const Strided& b) {
  const auto address = [](const std::byte* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); };
  if (address(a.end()) <= address(b.first) || address(b.end()) <= address(a.first)) return false;
  if (a.stride != b.stride || a.stride == 0) return true;
  const auto [low, high] = address(a.first) <= address(b.first) ? std::pair{&a, &b} : std::pair{&b, &a};
  const std::size_t phase = (address(high->first) - address(low->first)) % a.stride;
  return phase < low->width || phase + high->width > a.stride;
}

}  // namespace

void Loans::lend(Outlet& outlet, const Strided& data, Stamp stamp) {
  collect();
  loans_.push_back({&outlet, outlet.lend(data, stamp), data});
}

bool Loans::free_to_write(const Strided& memory) {
  std::erase_if(loans_, [&](const Loan& loan) {
    return overlap(loan.data, memory) && loan.outlet->returned(loan.ticket, true);
  });
  return std::ranges::none_of(loans_, [&](const Loan& loan) { return overlap(loan.data, memory); });
}

bool Loans::involve(const Outlet* outlet) const {
  return std::ranges::count(loans_, outlet, &Loan::outlet) > 0;
}

bool Loans::collect() {
  return std::erase_if(loans_, [](const Loan& loan) { return loan.outlet->returned(loan.ticket, false); }) >
         0;
}

}  // namespace collc
