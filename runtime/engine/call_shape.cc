#include "runtime/engine/call_shape.h"

#include <fmt/core.h>

#include "compiler/support/text.h"

namespace collc {

namespace {

template <class Void>
std::size_t element_bytes(const Elements<Void>& buffer) {
  return buffer.type == DataType::opaque ? buffer.opaque_bytes : size_of(buffer.type);
}

template <class Void>
void recount(const Refusal& refuse, std::string_view name, Elements<Void>& buffer, const Operator& op) {
  const std::size_t bytes = buffer.count * element_bytes(buffer);
  if (bytes % op.element_bytes() != 0)
    throw refuse(fmt::format("the {} has {} bytes, but the operator's elements have {} each", name, bytes,
                             op.element_bytes()));
  buffer.count = bytes / op.element_bytes();
}

}  // namespace

UsageError Refusal::operator()(const std::string& complaint) const {
  return UsageError(fmt::format("{} on rank {}: {}", printable(collective), rank, complaint));
}

Call typed_call(const Refusal& refuse, Input& input, bool has_input, Output& output, bool has_output,
                const Operator& op) {
  if (has_input && has_output &&
      (input.type != output.type || element_bytes(input) != element_bytes(output))) {
    throw refuse(input.type == output.type
                     ? fmt::format("the input's elements have {} bytes, but the output's {}",
                                   element_bytes(input), element_bytes(output))
                     : fmt::format("the input is {}, but the output is {}", name_of(input.type),
                                   name_of(output.type)));
  }
  Call call{input.data, output.data, 0, has_input ? input.type : output.type, op.built_in()};
  if (call.type == DataType::opaque &&
      (call.opaque_bytes = has_input ? input.opaque_bytes : output.opaque_bytes) == 0)
    throw refuse("the elements are opaque, but their size is not given");
  if (op.function() == nullptr) return call;
  if (!*op.function() || op.element_bytes() == 0 || op.element_bytes() > UINT32_MAX)
    throw refuse("an operator needs a function, and elements of 1 byte to 4 GiB");
  if (has_input) recount(refuse, "input", input, op);
  if (has_output || !has_input) recount(refuse, "output", output, op);
  call.type = DataType::opaque;
  call.opaque_bytes = static_cast<std::uint32_t>(op.element_bytes());
  call.user_op = &op;
  return call;
}

CallShape shape_call(const Collective& collective, int rank, Input input, Output output, const Operator& op) {
  const Refusal refuse{collective.name(), rank};
  const std::size_t input_blocks =
      collective.has_input(rank) ? collective.input_size(rank) / collective.block_chunks() : 0;
  const std::size_t output_blocks =
      collective.has_output(rank) ? collective.output_size(rank) / collective.block_chunks() : 0;
  CallShape shape{typed_call(refuse, input, input_blocks > 0, output, output_blocks > 0, op),
                  Placement::out_of_place};
  // A rank with neither buffer may still pass messages on, so there its output's length tells a block's.
  const std::size_t count =
      input_blocks > 0 ? input.count / input_blocks : output.count / std::max<std::size_t>(output_blocks, 1);
  if ((input_blocks > 0 && input.count != count * input_blocks) ||
      (output_blocks > 0 && output.count != count * output_blocks)) {
    throw refuse(fmt::format(
        "the input must be {} and the output {}, all of one size, but they have {} and {} elements",
        counted(static_cast<std::int64_t>(input_blocks), "block"), output_blocks, input.count, output.count));
  }

  const std::size_t block_bytes = count * shape.call.element_bytes();
  shape.call.count = count;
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
