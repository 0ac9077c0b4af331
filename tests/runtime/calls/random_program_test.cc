// Random legal programs. All ranks draw the same calls, and each draws for itself when it waits or dawdles. A
// rank waits only for what all ranks have started by the same point of the program, so none can deadlock.
#include <deque>
#include <random>

#include "tests/runtime/calls/world.h"

namespace collc::test {
namespace {

enum class Kind : std::uint8_t {
  allreduce,
  allreduce_twice,
  reduce,
  broadcast,
  reduce_scatter,
  allgather,
  gather,
  scatter,
  alltoall,
  alltoallv,
  scan,
  barrier,
  message
};

struct Drawn {
  Kind kind;
  int number;
  std::size_t count;
  int root;  ///< or the sender
  int receiver;
  int wildcard;  ///< of a receive: 0 for the rank, 1 for the tag, and otherwise none
};

/// One rank's part in a call, with the result that it must get.
class Part {
 public:
  Part(Communicator& ranks, const Drawn& call) : ranks_(ranks), call_(call) {
    input_.resize(call.count * size_);
    for (std::size_t i = 0; i < input_.size(); ++i) input_[i] = value(rank_, i);
    output_ = wanted_ = std::vector<int>(input_.size(), -1);
    start();
  }

  bool is_collective_of(const Part& other) const {
    return &ranks_ == &other.ranks_ && call_.kind != Kind::message && other.call_.kind != Kind::message;
  }
  bool is_right() const { return output_ == wanted_; }
  void finish(bool polls) {
    for (Request& request : requests_) {
      while (polls && !request.test()) std::this_thread::yield();
      request.wait();
    }
    EXPECT_TRUE(is_right()) << "call " << call_.number << " of kind " << static_cast<int>(call_.kind);
  }

 private:
  int value(int rank, std::size_t index) const {
    return static_cast<int>((rank * 31 + call_.number * 7 + index) % 1000);
  }
  int sum(int ranks, std::size_t index) const {
    int total = 0;
    for (int rank = 0; rank < ranks; ++rank) total += value(rank, index);
    return total;
  }
  template <class At>
  void want(std::size_t count, At at) {
    for (std::size_t i = 0; i < count; ++i) wanted_[i] = at(i);
  }
  void add(Request request) { requests_.push_back(std::move(request)); }

  void start() {
    const std::size_t count = call_.count;
    const int root = call_.root;
    const std::span<int> in = std::span(input_).first(count);
    const std::span<int> out = std::span(output_).first(count);
    const auto gathered = [&](std::size_t i) { return value(static_cast<int>(i / count), i % count); };
    switch (call_.kind) {
      case Kind::allreduce:
        want(count, [&](std::size_t i) { return sum(size_, i); });
        return add(ranks_.start_allreduce(in, out));
      case Kind::allreduce_twice:
        want(count, [&](std::size_t i) { return size_ * sum(size_, i); });
        add(ranks_.start_allreduce(in, out));
        return add(ranks_.start_allreduce(out, out));
      case Kind::reduce:
        want(rank_ == root ? count : 0, [&](std::size_t i) { return sum(size_, i); });
        return add(ranks_.start_reduce(in, rank_ == root ? Output(out) : Output(), root));
      case Kind::broadcast:
        want(count, [&](std::size_t i) { return value(root, i); });
        std::ranges::copy(in, out.begin());
        return add(ranks_.start_broadcast(out, root));
      case Kind::reduce_scatter:
        want(count, [&](std::size_t i) { return sum(size_, rank_ * count + i); });
        return add(ranks_.start_reduce_scatter(input_, out));
      case Kind::allgather:
        want(output_.size(), gathered);
        return add(ranks_.start_allgather(in, output_));
      case Kind::gather:
        want(rank_ == root ? output_.size() : 0, gathered);
        return add(ranks_.start_gather(in, output_, root));
      case Kind::scatter:
        want(count, [&](std::size_t i) { return value(root, rank_ * count + i); });
        return add(ranks_.start_scatter(input_, out, root));
      case Kind::alltoall:
        want(output_.size(),
             [&](std::size_t i) { return value(static_cast<int>(i / count), rank_ * count + i % count); });
        return add(ranks_.start_alltoall(input_, output_));
      case Kind::alltoallv:
        return start_uneven();
      case Kind::scan:
        want(count, [&](std::size_t i) { return sum(rank_ + 1, i); });
        return add(ranks_.start_scan(in, out));
      case Kind::barrier:
        return add(ranks_.start_barrier());
      case Kind::message:
        return start_message(in);
    }
  }

  void start_uneven() {
    const auto count_of = [&](int from, int to) {
      return call_.count * ((from + 2 * to + call_.root) % 3) / 2;
    };
    std::vector<std::size_t> sent;
    std::vector<std::size_t> received;
    std::vector<std::size_t> offsets;
    for (int peer = 0; peer < size_; ++peer) {
      sent.push_back(count_of(rank_, peer));
      received.push_back(count_of(peer, rank_));
      offsets.push_back(peer * call_.count);
      for (std::size_t i = 0; i < received.back(); ++i)
        wanted_[offsets.back() + i] = value(peer, rank_ * call_.count + i);
    }
    add(ranks_.start_alltoallv(input_, {sent, offsets}, output_, {received, offsets}));
  }

  void start_message(std::span<const int> message) {
    if (rank_ == call_.root) add(ranks_.start_send(message, call_.receiver, call_.number));
    if (rank_ != call_.receiver) return;
    want(message.size(), [&](std::size_t i) { return value(call_.root, i); });
    add(ranks_.start_receive(output_, call_.wildcard == 0 ? kAnyRank : call_.root,
                             call_.wildcard == 1 ? kAnyTag : call_.number));
  }

  Communicator& ranks_;
  Drawn call_;
  int rank_ = ranks_.rank();
  int size_ = ranks_.size();
  std::vector<int> input_;
  std::vector<int> output_;
  std::vector<int> wanted_;
  std::vector<Request> requests_;
};

Drawn draw_call(std::mt19937& random, int number, int ranks) {
  const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
  constexpr std::array kLongest{2, 30, 30, 400, 3000, 80'000};
  const int kind = std::min(below(static_cast<int>(Kind::message) + 5), static_cast<int>(Kind::message));
  const auto count = static_cast<std::size_t>(below(kLongest[below(kLongest.size())]));
  return {static_cast<Kind>(kind), number, count, below(ranks), below(ranks), below(4)};
}

void run_thread(std::vector<Communicator>& communicators, unsigned seed, int rank) {
  constexpr int kCalls = 120;
  std::mt19937 shared(seed);
  std::mt19937 own(seed + 1000 * (rank + 1));
  const unsigned patience = 1 + own() % 30;
  std::deque<Part> pending;
  for (int number = 0; number < kCalls; ++number) {
    Communicator& ranks = communicators[shared() % communicators.size()];
    pending.emplace_back(ranks, draw_call(shared, number, ranks.size()));
    if (own() % 20 == 0) std::this_thread::sleep_for(std::chrono::microseconds(own() % 4000));
    if (own() % patience != 0) continue;
    const std::size_t awaited = own() % pending.size();
    pending[awaited].finish(own() % 2 == 0);
    for (std::size_t earlier = 0; earlier < awaited; ++earlier) {
      if (!pending[earlier].is_collective_of(pending[awaited])) continue;
      EXPECT_TRUE(pending[earlier].is_right()) << "the calls of a communicator complete in order";
    }
  }
  for (Part& part : pending) part.finish(false);
}

using RandomPrograms = InWorld;

TEST_F(RandomPrograms, GetTheRightResults) {
  const int first = number_in("FIRST_SEED", 1);
  for (int seed = first; seed < first + number_in("SEEDS", 6) && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    std::vector<std::vector<Communicator>> of_threads(1 + seed % 3);
    for (std::vector<Communicator>& communicators : of_threads) {
      communicators.push_back(world_.split(0));
      communicators.push_back(world_.split(0, -rank_));
      communicators.push_back(world_.split((rank_ + seed) % 3 / 2));
    }
    std::vector<std::jthread> threads;
    threads.reserve(of_threads.size());
    for (std::vector<Communicator>& communicators : of_threads)
      threads.emplace_back(run_thread, std::ref(communicators), 10 * seed + threads.size(), rank_);
  }
}

}  // namespace
}  // namespace collc::test
