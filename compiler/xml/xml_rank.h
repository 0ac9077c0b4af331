// Reads one <gpu> element.
#pragma once

#include "compiler/schedule/schedule.h"
#include "compiler/xml/xml_element.h"

namespace collc {

struct ParsedRank {
  int id = 0;
  Rank rank;
  Declaration::Part declared;
};

/// Sorts lanes and steps by id, and turns dependencies from ids into positions.
/// `declared_budget` is how many more numbers a collective's definition may expand to.
ParsedRank read_rank(XmlTree& tree, int rank_count, std::int64_t& declared_budget);

}  // namespace collc
