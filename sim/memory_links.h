// Links between ranks that live in one process.
#pragma once

#include <array>
#include <deque>
#include <map>
#include <vector>

#include "runtime/engine/link.h"

namespace collc {

class MemoryLink final : public Outlet, public Inlet {
 public:
  /// With `lends`, large messages stay in the sender's memory for as long as the engine lets them, so that a
  /// write that comes too early shows in the result.
  MemoryLink(std::size_t capacity, bool lends) : capacity_(capacity), lends_(lends) {}

  std::byte* reserve(std::size_t bytes, const Message* made_from) override;
  void commit(std::size_t bytes, Stamp stamp) override;
  bool borrows(const Strided& /*data*/) const override { return lends_; }
  Ticket lend(const Strided& data, Stamp stamp) override;
  bool returned(Ticket ticket, bool recall) override;

  const Message* peek() override { return queue_.empty() ? nullptr : &queue_.front().message; }
  void release() override;

 private:
  struct Queued {
    std::vector<std::byte> bytes;
    Message message;
    Strided loan;
  };

  std::size_t capacity_;
  bool lends_;
  std::vector<std::byte> reserved_;
  std::deque<Queued> queue_;
  Ticket released_ = 0;
};

class MemoryFabric {
 public:
  /// One rank's view.
  class Port final : public Links {
   public:
    Port(MemoryFabric& fabric, int rank) : fabric_(fabric), rank_(rank) {}

    Outlet& outlet(int peer, int index) override { return fabric_.link(rank_, peer, index); }
    Inlet& inlet(int peer, int index) override { return fabric_.link(peer, rank_, index); }

   private:
    MemoryFabric& fabric_;
    int rank_;
  };

  MemoryFabric(std::size_t capacity, bool lends) : capacity_(capacity), lends_(lends) {}

 private:
  MemoryLink& link(int sender, int receiver, int index) {
    return links_.try_emplace({sender, receiver, index}, capacity_, lends_).first->second;
  }

  std::size_t capacity_;
  bool lends_;
  std::map<std::array<int, 3>, MemoryLink> links_;
};

}  // namespace collc
