#include "runtime/check/pattern.h"

#include <numeric>

#include "runtime/check/element_pattern.h"

namespace collc {

Mistakes& Mistakes::operator+=(const Mistakes& other) {
  if (count == 0) first = other.first;
  count += other.count;
  return *this;
}

Pattern::Pattern(Collective collective, BlockCounts counts, DataType type, ReduceOp op, std::uint64_t seed)
    : collective_(std::move(collective)), counts_(std::move(counts)), type_(type), op_(op), seed_(seed) {
  if (collective_.kind() == CollectiveKind::barrier) {
    counts_ = 1;
    type_ = kBarrierType;
    op_ = kBarrierOp;
  }
  before_.resize(counts_.uneven().size() + 1);
  std::partial_sum(counts_.uneven().begin(), counts_.uneven().end(), before_.begin() + 1);
}

template <class Visitor>
auto Pattern::visit_elements(Visitor&& visit) const {
  return visit_type(type_,
                    [&]<class T>(T) { return visit(ElementPattern<T>(collective_.ranks(), op_, seed_)); });
}

std::size_t Pattern::start_in_input(int rank, int block) const {
  if (!counts_.is_uneven()) return block * counts_.of(0);
  const int first = collective_.input_chunk(rank, 0) / collective_.block_chunks();
  return before_[first + block] - before_[first];
}

std::vector<Extent> Pattern::input_blocks(int rank) const {
  const int chunks = collective_.block_chunks();
  std::vector<Extent> blocks;
  for (int index = 0; collective_.has_input(rank) && index < collective_.input_size(rank); index += chunks)
    blocks.push_back({static_cast<std::ptrdiff_t>(start_in_input(rank, index / chunks)),
                      counts_.of(collective_.input_chunk(rank, index) / chunks)});
  return blocks;
}

std::vector<Extent> Pattern::output_blocks(int rank) const {
  const int chunks = collective_.block_chunks();
  std::vector<Extent> blocks;
  for (int index = 0; collective_.has_output(rank) && index < collective_.output_size(rank); index += chunks)
    blocks.push_back({static_cast<std::ptrdiff_t>(elements_in(blocks)),
                      counts_.of(collective_.output_chunk(rank, index) / chunks)});
  return blocks;
}

std::size_t Pattern::elements_in(const std::vector<Extent>& blocks) {
  return blocks.empty() ? 0 : blocks.back().offset + blocks.back().count;
}

std::size_t Pattern::bytes_before(int chunk) const {
  const int block = chunk / collective_.block_chunks();
  return (counts_.is_uneven() ? before_[block] : block * counts_.of(0)) * size_of(type_);
}

std::size_t Pattern::largest_bytes() const {
  if (collective_.kind() == CollectiveKind::barrier) return 0;
  return counts_.is_uneven() ? largest_buffer(collective_, counts_.uneven()) * size_of(type_)
                             : bytes_before(collective_.loop_chunks());
}

Call Pattern::call() const {
  const bool all_know_counts = CollectiveForm{collective_.kind(), true}.all_know_counts();
  return {.count = !counts_.is_uneven() ? counts_.of(0)
                   : all_know_counts    ? before_.back()
                                        : 0,
          .type = type_,
          .op = op_};
}

void Pattern::fill_input(int rank, std::byte* input) const {
  visit_elements([&](const auto& elements) { elements.fill(rank, input, elements_in(input_blocks(rank))); });
}

void Pattern::poison_output(int rank, std::byte* output) const {
  std::fill_n(output, output_bytes(rank), std::byte{0xff});  // a NaN in every floating-point type
}

Mistakes Pattern::check_input(int rank, const std::byte* input) const {
  const std::array<std::pair<int, std::uint64_t>, 1> itself{{{rank, 0}}};
  return visit_elements([&](const auto& elements) {
    return elements.check(itself, input, 0, elements_in(input_blocks(rank)),
                          fmt::format("rank {}'s input", rank));
  });
}

Mistakes Pattern::check_output(int rank, const std::byte* output) const {
  Mistakes mistakes;
  if (collective_.kind() == CollectiveKind::unknown) return mistakes;
  const int block_chunks = collective_.block_chunks();
  const std::string name = fmt::format("rank {}'s output", rank);
  int index = 0;
  for (const Extent& block : output_blocks(rank)) {
    std::vector<std::pair<int, std::uint64_t>> sources;
    for (const Range ranks : collective_.sources(rank, index)) {
      for (int source = ranks.begin; source < ranks.end; ++source) {
        const int position = collective_.input_index(source, collective_.output_chunk(rank, index)).value();
        sources.emplace_back(source, start_in_input(source, position / block_chunks));
      }
    }
    mistakes += visit_elements([&](const auto& elements) {
      return elements.check(sources, output, block.offset, block.count, name);
    });
    index += block_chunks;
  }
  return mistakes;
}

std::size_t count_for_size(const Collective& collective, std::size_t bytes, DataType type) {
  return bytes / size_of(type) / (collective.loop_chunks() / collective.block_chunks());
}

}  // namespace collc
