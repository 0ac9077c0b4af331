#pragma once

#include <functional>

#include "compiler/schedule/finding.h"

namespace collc {

/// One of a cycle, which waits for the next.
struct CycleLink {
  FileLine place;
  std::string name;
  std::string_view reason;  ///< "depends on"
};

/// `noun` is what a link is: "a step". Only the ends of a long cycle are spelled out.
Finding describe_cycle(std::vector<StepId> cycle, std::string_view noun,
                       const std::function<CycleLink(std::ptrdiff_t)>& link_at);

}  // namespace collc
