#include "compiler/cli/counts_option.h"

#include <fmt/core.h>

#include <filesystem>
#include <numeric>

#include "compiler/cli/counts_file.h"
#include "compiler/support/hash.h"
#include "compiler/support/text.h"

namespace collc::cli {
namespace {

constexpr std::int64_t kLargestFile = 1 << 28;
constexpr std::size_t kUnit = 1 << 24;
constexpr std::array<std::string_view, 3> kShapes{"even", "random", "skewed"};

/// Skewed counts follow Zipf's law, as the tokens that go to the experts of a model tend to.
std::size_t weight_of(std::string_view shape, std::size_t sender, std::size_t receiver) {
  if (shape == "random") return hash_with(1, sender, receiver) % kUnit;
  return shape == "skewed" ? kUnit / (receiver + 1) : kUnit;
}

std::vector<std::size_t> read_weights(const std::string& path, int ranks, bool takes_matrix) {
  if (std::error_code ignored; !std::filesystem::exists(path, ignored))
    throw UsageError(fmt::format("--counts {} is neither a file nor even, random or skewed{}",
                                 in_quotes(path), did_you_mean(path, kShapes)));
  return parse_counts(read_text_file(path, kLargestFile), ranks, takes_matrix);
}

}  // namespace

Proportions::Proportions(const std::string& spelling, const Collective& collective, bool symmetric)
    : collective_(collective) {
  require_uneven_form(collective.name(), collective.kind());
  const bool is_matrix = collective.kind() == CollectiveKind::alltoall;
  const std::size_t ranks = collective.ranks();
  const std::string shape = spelling.empty() ? "even" : lower_case(spelling);
  const bool is_file = std::ranges::count(kShapes, shape) == 0;
  const std::vector<std::size_t> written =
      is_file ? read_weights(spelling, collective.ranks(), is_matrix) : std::vector<std::size_t>();
  for (std::size_t sender = 0; sender < (is_matrix ? ranks : 1); ++sender) {
    for (std::size_t receiver = 0; receiver < ranks; ++receiver) {
      const bool mirrors = is_matrix && symmetric && receiver < sender;
      const std::size_t weight = is_file ? written[(sender * ranks + receiver) % written.size()]
                                         : weight_of(shape, sender, receiver);
      weights_.push_back(mirrors ? weights_[receiver * ranks + sender] : weight);
      if (is_file && weights_.back() != weight) {
        throw UsageError(
            fmt::format("{}: in place, a rank gets as much from another as it sends it, but rank {} sends "
                        "rank {} {} and gets {}",
                        printable(spelling), sender, receiver, weight, weights_.back()));
      }
    }
  }
  if (is_file) as_written_.emplace(weights_);
}

Proportions::Proportions(const std::vector<std::size_t>& counts, const Collective& collective)
    : collective_(collective) {
  require_uneven_form(collective.name(), collective.kind());
  const std::size_t ranks = collective.ranks();
  const std::size_t blocks = collective.kind() == CollectiveKind::alltoall ? ranks * ranks : ranks;
  if (counts.size() != ranks && counts.size() != blocks)
    throw UsageError(fmt::format("there are {}, but {}", counted(std::ssize(counts), "count"),
                                 counted(collective.ranks(), "rank")));
  for (std::size_t block = 0; block < blocks; ++block) weights_.push_back(counts[block % counts.size()]);
  as_written_.emplace(weights_);
}

void require_serves_uneven(const Schedule& schedule) {
  require_uneven_form(schedule.collective_name(), schedule.kind);
  if (schedule.contents && schedule.contents->names_every_chunk) return;
  throw UsageError(
      fmt::format("{} cannot serve uneven counts: the verifier cannot tell which block each step moves",
                  to_string(FileLine{schedule.place.file})));
}

Proportions Proportions::for_schedule(const std::string& spelling, const Schedule& schedule) {
  require_serves_uneven(schedule);
  return {spelling, schedule.collective(), !schedule.out_of_place};
}

BlockCounts Proportions::scaled(std::size_t by, std::size_t over) const {
  std::vector<std::size_t> counts = weights_;
  for (std::size_t& count : counts)
    count = over == 0
                ? 0
                : static_cast<std::size_t>(__extension__ static_cast<unsigned __int128>(count) * by / over);
  return BlockCounts(std::move(counts));
}

BlockCounts Proportions::for_largest_buffer(std::size_t elements) const {
  return scaled(elements, largest_buffer(collective_, weights_));
}

BlockCounts Proportions::for_mean_block(std::size_t elements) const {
  return scaled(elements * weights_.size(), std::reduce(weights_.begin(), weights_.end()));
}

std::uint64_t Proportions::hash() const {
  return std::accumulate(weights_.begin(), weights_.end(), std::uint64_t{0}, hash_with<std::size_t>);
}

void require_uneven_form(std::string_view name, CollectiveKind kind) {
  if (has_rank_blocks(kind)) return;
  throw UsageError(
      fmt::format("--counts is for allgather, gather, scatter, alltoall and reduce_scatter, but this is {}",
                  printable(name)));
}

void add_counts_option(CommandLine& line, std::string& spelling) {
  line.text("--counts", "COUNTS", spelling,
            "Uneven blocks: even, random, skewed, or a CSV file of elements, which a size then scales");
  line.suggest("--counts", std::array{"even", "random", "skewed"});
}

}  // namespace collc::cli
