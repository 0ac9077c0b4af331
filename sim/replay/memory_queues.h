// Links between ranks that live in one process.
#pragma once

#include <array>
#include <deque>
#include <map>
#include <vector>

#include "runtime/engine/queue.h"

namespace collc {

class MemoryQueue final : public SendQueue, public ReceiveQueue {
 public:
  /// With `zero_copy`, large messages stay in the sender's memory for as long as the engine lets them, so
  /// that a write that comes too early shows in the result.
  MemoryQueue(std::size_t capacity, bool zero_copy) : capacity_(capacity), zero_copy_(zero_copy) {}

  std::byte* reserve(std::size_t bytes, const Message* made_from) override;
  void commit(std::size_t bytes, CallSignature signature) override;
  bool prefers_zero_copy(const Strided& /*data*/) const override { return zero_copy_; }
  Ticket send_zero_copy(const Strided& data, CallSignature signature) override;
  bool is_complete(Ticket ticket, bool is_urgent) override;

  const Message* peek() override { return queue_.empty() ? nullptr : &queue_.front().message; }
  void release() override;

 private:
  struct Queued {
    std::vector<std::byte> bytes;
    Message message;
    Strided zero_copy;
  };

  std::size_t capacity_;
  bool zero_copy_;
  std::vector<std::byte> reserved_;
  std::deque<Queued> queue_;
  Ticket released_ = 0;
};

class MemoryQueues {
 public:
  /// One rank's view.
  class Port final : public Queues {
   public:
    Port(MemoryQueues& queues, int rank) : queues_(queues), rank_(rank) {}

    SendQueue& send_queue(int peer, int index) override { return queues_.queue(rank_, peer, index); }
    ReceiveQueue& receive_queue(int peer, int index) override { return queues_.queue(peer, rank_, index); }

   private:
    MemoryQueues& queues_;
    int rank_;
  };

  MemoryQueues(std::size_t capacity, bool zero_copy) : capacity_(capacity), zero_copy_(zero_copy) {}

 private:
  MemoryQueue& queue(int sender, int receiver, int index) {
    return queues_.try_emplace({sender, receiver, index}, capacity_, zero_copy_).first->second;
  }

  std::size_t capacity_;
  bool zero_copy_;
  std::map<std::array<int, 3>, MemoryQueue> queues_;
};

}  // namespace collc
