// Which rank each row and column of a counts file is for, going by its label.
#pragma once

#include "compiler/cli/counts_table.h"

namespace collc::cli {

/// For each rank, or each sender and receiver, the index of its cell. Throws MalformedError if the labels
/// contradict each other or leave the order in doubt.
std::vector<std::size_t> cells_in_rank_order(const std::string& file, const CountsTable& table,
                                             std::size_t ranks);

}  // namespace collc::cli
