#include "runtime/device/cuda/gate_words.h"

#include <atomic>

namespace collc::cuda {
namespace {

constexpr std::size_t kGateWords = 1024;

}  // namespace

class GateWords::ClosedGate final : public Gate {
 public:
  ClosedGate(GateWords& words, std::uint32_t& word) : words_(words), word_(word) {}
  ClosedGate(const ClosedGate&) = delete;
  ClosedGate& operator=(const ClosedGate&) = delete;

  ~ClosedGate() override {
    ++std::atomic_ref(word_);
    const std::lock_guard lock(words_.mutex_);
    words_.free_.push_back(&word_);
  }

 private:
  GateWords& words_;
  std::uint32_t& word_;
};

GateWords::GateWords(Device& device) : memory_(device.allocate_pinned(kGateWords * sizeof(std::uint32_t))) {
  for (std::uint32_t& word : std::span(reinterpret_cast<std::uint32_t*>(memory_.get()), kGateWords))
    *free_.emplace_back(&word) = 0;
}

std::unique_ptr<Gate> GateWords::close(StreamHandle stream) {
  std::unique_lock lock(mutex_);
  if (free_.empty()) return nullptr;
  std::uint32_t& word = *free_.back();
  auto gate = std::make_unique<ClosedGate>(*this, word);
  free_.pop_back();
  lock.unlock();
  // Some devices have no such operation.
  if (driver().cuStreamWaitValue32_v2(stream, &word, word + 1, kWaitUntilAtLeast) != kSuccess) gate.reset();
  return gate;
}

}  // namespace collc::cuda
