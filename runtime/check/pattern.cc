#include "runtime/check/pattern.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <span>

#include "compiler/support/hash.h"
#include "runtime/kernels/data_type.h"

namespace collc {
namespace {

constexpr std::size_t kBatch = 1024;

/// A bijection of 32 bits, cheap enough to vectorise.
std::uint32_t mix(std::uint32_t x) {
  x = (x ^ (x >> 16)) * 0x7feb352dU;
  x = (x ^ (x >> 15)) * 0x846ca68bU;
  return x ^ (x >> 16);
}

/// Every whole number up to this is exact in T.
template <class T>
constexpr std::uint32_t kExactUpTo = std::is_same_v<T, BFloat16>  ? 256
                                     : std::is_same_v<T, Float16> ? 2048
                                                                  : 1 << 24;

}  // namespace

/// Computes in plain scalar code, so that it shares no mistake with the kernels.
template <class T>
class Pattern::Typed {
 public:
  using Wide = decltype(widen(T{}));
  using Batch = std::array<Wide, kBatch>;

  explicit Typed(const Pattern& pattern) : pattern_(pattern), ranks_(pattern.collective_.ranks()) {}

  /// The batch of `rank`'s input that starts at `index`.
  void generate(int rank, std::uint64_t index, std::size_t size, Batch& values) const {
    const auto key = static_cast<std::uint32_t>(hash_with(pattern_.seed_, rank));
    const auto random = [&](std::size_t i) {
      return mix(static_cast<std::uint32_t>(index + i) + key +
                 static_cast<std::uint32_t>((index + i) >> 32) * 0x9e3779b9U);
    };
    // Where all ranks at once would overflow the type, each element is the turn of only some.
    const auto has_turn = [&](std::size_t i, std::uint32_t at_once) {
      return (rank + index + i) % ((ranks_ + at_once - 1) / at_once) == 0;
    };
    const ReduceOp op = pattern_.op_;
    if constexpr (std::is_integral_v<T>) {
      const std::uint64_t odd = op == ReduceOp::prod ? 1 : 0;
      for (std::size_t i = 0; i < size; ++i)
        values[i] = static_cast<T>(random(i) * 0x10001'0001'0001ULL | odd);
    } else if (op == ReduceOp::prod) {
      constexpr std::array<Wide, 4> kFactors{1, -1, 2, -0.5};
      for (std::size_t i = 0; i < size; ++i) values[i] = kFactors[random(i) % (has_turn(i, 7) ? 4 : 2)];
    } else if (op == ReduceOp::min || op == ReduceOp::max) {
      for (std::size_t i = 0; i < size; ++i)
        values[i] = static_cast<Wide>(random(i) % (2 * kExactUpTo<T>)) - kExactUpTo<T>;
    } else if (const std::uint32_t each = std::bit_floor(kExactUpTo<T> / ranks_); each >= 4) {
      for (std::size_t i = 0; i < size; ++i)
        values[i] = static_cast<Wide>(static_cast<int>(random(i) & (each - 1)) + 1);
    } else {
      for (std::size_t i = 0; i < size; ++i)
        values[i] = has_turn(i, kExactUpTo<T> / 4) ? (random(i) & 3) + 1 : 0;
    }
  }

  void fill(int rank, std::byte* input, std::size_t elements) const {
    Batch values;
    for (std::size_t start = 0; start < elements; start += kBatch) {
      const std::size_t size = std::min(kBatch, elements - start);
      generate(rank, start, size, values);
      for (std::size_t i = 0; i < size; ++i) {
        const T value = narrow<T>(values[i]);
        std::memcpy(input + (start + i) * sizeof(T), &value, sizeof(T));
      }
    }
  }

  /// A rank's input from this element on.
  using Source = std::pair<int, std::uint64_t>;

  /// Compares `elements` of `buffer`, from `first` on, with the reduction of the sources.
  Mistakes check(std::span<const Source> sources, const std::byte* buffer, std::size_t first,
                 std::size_t elements, std::string_view name) const {
    Mistakes mistakes;
    Batch wanted;
    Batch more;
    std::array<T, kBatch> right;
    for (std::size_t start = 0; start < elements; start += kBatch) {
      const std::size_t size = std::min(kBatch, elements - start);
      generate(sources[0].first, sources[0].second + start, size, wanted);
      for (const auto& [rank, index] : sources.subspan(1)) {
        generate(rank, index + start, size, more);
        combine(wanted, more, size);
      }
      const auto divisor =
          static_cast<decltype(Wide{} + 0)>(pattern_.op_ == ReduceOp::avg ? sources.size() : 1);
      for (std::size_t i = 0; i < size; ++i)
        right[i] = divisor == 1 ? narrow<T>(wanted[i]) : narrow<T>(wanted[i] / divisor);
      const std::byte* found = buffer + (first + start) * sizeof(T);
      if (std::memcmp(found, right.data(), size * sizeof(T)) == 0) continue;
      for (std::size_t i = 0; i < size; ++i) {
        T value;
        std::memcpy(&value, found + i * sizeof(T), sizeof(T));
        if (widen(value) == widen(right[i]) || mistakes.count++ > 0) continue;
        mistakes.first = fmt::format("element {} of {} is {}, but should be {}", first + start + i, name,
                                     +widen(value), +widen(right[i]));
      }
    }
    return mistakes;
  }

 private:
  void combine(Batch& into, const Batch& other, std::size_t size) const {
    using Wrapping = std::conditional_t<std::is_integral_v<T>, std::uint64_t, Wide>;
    const auto apply = [&](auto operation) {
      for (std::size_t i = 0; i < size; ++i) into[i] = static_cast<Wide>(operation(into[i], other[i]));
    };
    if (pattern_.op_ == ReduceOp::min) return apply([](Wide a, Wide b) { return std::min(a, b); });
    if (pattern_.op_ == ReduceOp::max) return apply([](Wide a, Wide b) { return std::max(a, b); });
    if (pattern_.op_ == ReduceOp::prod)
      return apply([](Wide a, Wide b) { return static_cast<Wrapping>(a) * static_cast<Wrapping>(b); });
    apply([](Wide a, Wide b) { return static_cast<Wrapping>(a) + static_cast<Wrapping>(b); });
  }

  const Pattern& pattern_;
  std::uint32_t ranks_;
};

Mistakes& Mistakes::operator+=(const Mistakes& other) {
  if (count == 0) first = other.first;
  count += other.count;
  return *this;
}

Pattern::Pattern(Collective collective, std::size_t count, DataType type, ReduceOp op, std::uint64_t seed)
    : collective_(std::move(collective)), count_(count), type_(type), op_(op), seed_(seed) {}

std::size_t Pattern::bytes_of(int chunks) const {
  return chunks / collective_.block_chunks() * count_ * size_of(type_);
}

std::size_t Pattern::input_bytes(int rank) const {
  return collective_.has_input(rank) ? bytes_of(collective_.input_size(rank)) : 0;
}

std::size_t Pattern::output_bytes(int rank) const {
  return collective_.has_output(rank) ? bytes_of(collective_.output_size(rank)) : 0;
}

void Pattern::fill_input(int rank, std::byte* input) const {
  visit_type(type_, [&]<class T>(T) { Typed<T>(*this).fill(rank, input, input_bytes(rank) / sizeof(T)); });
}

void Pattern::poison_output(int rank, std::byte* output) const {
  std::fill_n(output, output_bytes(rank), std::byte{0xff});  // a NaN in every floating-point type
}

Mistakes Pattern::check_input(int rank, const std::byte* input) const {
  const std::array<std::pair<int, std::uint64_t>, 1> itself{{{rank, 0}}};
  return visit_type(type_, [&]<class T>(T) {
    return Typed<T>(*this).check(itself, input, 0, input_bytes(rank) / sizeof(T),
                                 fmt::format("rank {}'s input", rank));
  });
}

Mistakes Pattern::check_output(int rank, const std::byte* output) const {
  Mistakes mistakes;
  if (collective_.kind() == CollectiveKind::unknown || !collective_.has_output(rank)) return mistakes;
  const int block_chunks = collective_.block_chunks();
  const std::string name = fmt::format("rank {}'s output", rank);
  for (int index = 0; index < collective_.output_size(rank); index += block_chunks) {
    std::vector<std::pair<int, std::uint64_t>> sources;
    for (const Range ranks : collective_.sources(rank, index)) {
      for (int source = ranks.begin; source < ranks.end; ++source) {
        const int position = collective_.input_index(source, collective_.output_chunk(rank, index)).value();
        sources.emplace_back(source, position / block_chunks * count_);
      }
    }
    mistakes += visit_type(type_, [&]<class T>(T) {
      return Typed<T>(*this).check(sources, output, index / block_chunks * count_, count_, name);
    });
  }
  return mistakes;
}

std::size_t count_for_size(const Collective& collective, std::size_t bytes, DataType type) {
  return bytes / size_of(type) / (collective.loop_chunks() / collective.block_chunks());
}

}  // namespace collc
