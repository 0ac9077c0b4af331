#pragma once

#include <vector>

#include "compiler/support/text_file.h"

namespace collc::cli {

/// A count for each rank, or with `takes_matrix` perhaps one for each pair: a row for each sender. Labels
/// above and beside the numbers give their order. Throws UsageError, also if the file has two meanings.
std::vector<std::size_t> parse_counts(const TextFile& file, int ranks, bool takes_matrix);

}  // namespace collc::cli
