#pragma once

#include <mutex>
#include <vector>

#include "runtime/device/cuda/driver.h"

namespace collc::cuda {

/// Words of pinned memory, on which the caller's streams wait. Each only counts up, so a stream that comes to
/// its wait long after the gate has opened still passes.
class GateWords {
 public:
  explicit GateWords(Device& device);

  /// The context must be current. Null if all words are taken.
  std::unique_ptr<Gate> close(StreamHandle stream);

 private:
  class ClosedGate;

  std::shared_ptr<std::byte> memory_;
  std::mutex mutex_;
  std::vector<std::uint32_t*> free_;
};

}  // namespace collc::cuda
