#include "runtime/kernels/user_kernel.h"

#include <algorithm>
#include <cstring>

#include "collc/error.h"

namespace collc {
namespace {

/// A batch of each operand stays in a core's nearest cache between its copy and its use.
constexpr std::size_t kBatchBytes = 8 << 10;
constexpr std::size_t kLargestAlignment = 64;

void call(const Operator& op, const std::byte* earlier, std::byte* later, std::size_t bytes) {
  try {
    (*op.function())(earlier, later, bytes / op.element_bytes());
  } catch (const std::exception& error) {
    throw RunError(std::string("the operator's function threw: ") + error.what());
  } catch (...) {
    throw RunError("the operator's function threw");
  }
}

}  // namespace

void UserKernel::run(const Operator& op, std::byte* dst, std::byte* twin, const std::byte* earlier,
                     const std::byte* later, std::size_t bytes) {
  const std::size_t element = op.element_bytes();
  // A type's alignment is a power of two that divides its size. A larger element than a batch is misaligned
  // only where the caller's own buffers are, so its type cannot need more than any object does.
  const std::size_t alignment =
      std::min(element & -element, element > kBatchBytes ? alignof(std::max_align_t) : kLargestAlignment);
  const auto misalignment = [&](const std::byte* pointer) {
    return -reinterpret_cast<std::uintptr_t>(pointer) % alignment;
  };
  const std::size_t batch = std::max(kBatchBytes / element * element, element);
  const bool moves_earlier = misalignment(earlier) != 0 || dst == earlier;
  const bool moves_result = misalignment(dst) != 0;
  const std::size_t result_at = moves_earlier ? batch : 0;
  const std::size_t room_bytes = result_at + (moves_result ? batch : 0);
  const PageBuffer large_room = room_bytes > 2 * kBatchBytes ? PageBuffer(room_bytes) : PageBuffer();
  if (room_bytes > 0) room_.grow_to(2 * kBatchBytes);
  std::byte* room = large_room.size() > 0 ? large_room.data() : room_.data();

  for (std::size_t done = 0; done < bytes; done += batch) {
    const std::size_t size = std::min(batch, bytes - done);
    if (moves_earlier) std::memcpy(room, earlier + done, size);
    std::byte* result = moves_result ? room + result_at : dst + done;
    if (result != later + done) std::memcpy(result, later + done, size);
    call(op, moves_earlier ? room : earlier + done, result, size);
    if (moves_result) std::memcpy(dst + done, result, size);
    if (twin != nullptr) std::memcpy(twin + done, result, size);
  }
}

}  // namespace collc
