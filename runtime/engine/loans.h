#pragma once

#include <vector>

#include "runtime/engine/link.h"

namespace collc {

/// Memory that links are still sending from. A lane goes on past such a send; only a write to that memory,
/// and the end of the call, wait for it.
class Loans {
 public:
  bool empty() const { return loans_.empty(); }
  void lend(Outlet& outlet, const Strided& data, Stamp stamp);
  /// Recalls any loan that overlaps `memory`. False means try again.
  bool free_to_write(const Strided& memory);
  /// Forgets the loans that have come back, and says whether there were any.
  bool collect();
  bool involve(const Outlet* outlet) const;

 private:
  struct Loan {
    Outlet* outlet;
    Outlet::Ticket ticket;
    Strided data;
  };

  std::vector<Loan> loans_;
};

}  // namespace collc
