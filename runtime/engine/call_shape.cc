#include "runtime/engine/call_shape.h"

#include <fmt/core.h>

#include "compiler/support/text.h"
#include "runtime/kernels/data_type.h"

namespace collc {

CallShape shape_call(const Collective& collective, int rank, Input input, Output output, ReduceOp op) {
  const auto refuse = [&](const std::string& complaint) {
    return UsageError(fmt::format("{} on rank {}: {}", printable(collective.name()), rank, complaint));
  };
  const std::size_t input_blocks =
      collective.has_input(rank) ? collective.input_size(rank) / collective.block_chunks() : 0;
  const std::size_t output_blocks =
      collective.has_output(rank) ? collective.output_size(rank) / collective.block_chunks() : 0;
  const DataType type = input_blocks > 0 ? input.type : output.type;
  if (input_blocks > 0 && output_blocks > 0 && input.type != output.type) {
    throw refuse(
        fmt::format("the input is {}, but the output is {}", name_of(input.type), name_of(output.type)));
  }
  // A rank with neither buffer may still pass messages on, so there its output's length tells a block's.
  const std::size_t count =
      input_blocks > 0 ? input.count / input_blocks : output.count / std::max<std::size_t>(output_blocks, 1);
  if ((input_blocks > 0 && input.count != count * input_blocks) ||
      (output_blocks > 0 && output.count != count * output_blocks)) {
    throw refuse(fmt::format(
        "the input must be {} and the output {}, all of one size, but they have {} and {} elements",
        counted(static_cast<std::int64_t>(input_blocks), "block"), output_blocks, input.count, output.count));
  }

  const std::size_t block_bytes = count * size_of(type);
  CallShape shape{{input.data, output.data, count, type, op}, Placement::out_of_place};
  const auto in = reinterpret_cast<std::uintptr_t>(input.data);
  const auto out = reinterpret_cast<std::uintptr_t>(output.data);
  const bool overlap = input_blocks > 0 && output_blocks > 0 && in < out + output_blocks * block_bytes &&
                       out < in + input_blocks * block_bytes;
  if (!overlap) return shape;
  const auto offset = [&](int chunks) { return chunks / collective.block_chunks() * block_bytes; };
  if (in - offset(collective.input_start(rank)) != out - offset(collective.output_start(rank))) {
    throw refuse(
        "input and output overlap, but in place the smaller must be this rank's block of the larger");
  }
  shape.placement = Placement::in_place;
  return shape;
}

}  // namespace collc
