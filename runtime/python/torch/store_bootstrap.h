#pragma once

#include <thread>
#include <torch/csrc/distributed/c10d/Store.hpp>

#include "collc/bootstrap.h"
#include "collc/error.h"

namespace collc::python {

/// A store may outlive a job, and serve its next life with other ranks. Whatever an earlier life has left
/// there, a counter never gives the same number twice. So each rank draws a ticket, and rank 0 writes its own
/// under every ticket that is new. That then names the keys of this life.
class StoreBootstrap final : public Bootstrap {
 public:
  StoreBootstrap(c10d::Store& store, int rank, int size, std::chrono::milliseconds timeout)
      : store_(store), rank_(rank), size_(size), timeout_(timeout) {
    const std::string ticket = std::to_string(store.add(key("tickets"), 1));
    if (rank != 0) store.wait({key("life/", ticket)}, timeout);
    life_ = rank == 0 ? ticket : store.get_to_str(key("life/", ticket));
    store.add(key(life_, "/joined"), 1);
    if (rank == 0) admit_others();
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }

  std::vector<std::string> allgather(std::string_view mine) override {
    std::vector<std::string> keys(size_);
    for (int rank = 0; rank < size_; ++rank) keys[rank] = key(life_, "/", exchanges_, "/", rank);
    ++exchanges_;
    std::vector<std::uint8_t> value{0};  // not every store can hold an empty one
    value.insert(value.end(), mine.begin(), mine.end());
    store_.set(keys[rank_], value);
    store_.wait(keys, timeout_);
    std::vector<std::string> all;
    for (const std::vector<std::uint8_t>& each : store_.multiGet(keys))
      all.emplace_back(each.begin() + 1, each.end());
    return all;
  }

 private:
  template <class... Parts>
  std::string key(const Parts&... parts) const {
    return c10::str("collc/", size_, "/", parts...);
  }

  void admit_others() {
    using Clock = std::chrono::steady_clock;
    const Clock::time_point start = Clock::now();
    for (std::int64_t answered = store_.add(key("answered"), 0);;) {
      for (const std::int64_t drawn = store_.add(key("tickets"), 0); answered < drawn;) {
        store_.set(key("life/", answered + 1), life_);
        answered = store_.add(key("answered"), 1);
      }
      const std::int64_t joined = store_.add(key(life_, "/joined"), 0);
      if (joined >= size_) return;
      const Clock::duration waited = Clock::now() - start;
      if (timeout_.count() > 0 && waited > timeout_)
        throw TimeoutError(c10::str("only ", joined, " of ", size_, " ranks have joined the group"));
      std::this_thread::sleep_for(std::min<Clock::duration>(waited / 8, std::chrono::milliseconds(20)));
    }
  }

  c10d::Store& store_;
  int rank_;
  int size_;
  std::chrono::milliseconds timeout_;
  std::string life_;
  int exchanges_ = 0;
};

}  // namespace collc::python
