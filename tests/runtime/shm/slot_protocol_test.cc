// Threads stand for processes. They see a segment at one address, so ThreadSanitizer sees both ends of a
// ring.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <random>
#include <thread>

#include "runtime/transport/shm/slot_queue.h"

namespace collc::test {
namespace {

constexpr QueueGeometry kGeometry{.limits = {4096}, .ring_buffers = 2};
constexpr std::uint32_t kManyMessages = 70'000;

QueueKey key_of(std::uint32_t queue) { return {.receiver = queue}; }

std::size_t length_of(std::uint32_t message) {
  constexpr std::array<std::size_t, 7> kLengths{
      1, 40, 41, SlotSendQueue::kBytesInACell, SlotSendQueue::kBytesInACell + 1, 8, 4096};
  return kLengths[message * 2654435761U % kLengths.size()];
}

bool is_filled_with(const std::byte* data, std::size_t bytes, std::uint32_t message) {
  static thread_local std::array<std::byte, 4096> wanted;
  std::memset(wanted.data(), static_cast<int>(message), bytes);
  return std::memcmp(data, wanted.data(), bytes) == 0;
}

class Slots : public ::testing::Test {
 protected:
  Slots() {
    for (ShmTransport& transport : ends_) {
      for (std::size_t other = 0; other < ends_.size(); ++other)
        transport.attach(other + 1, ends_[other].segment_id(), 2);
    }
  }

  ShmPeer& peer(int end, int other) { return *ends_[end].find_peer(other + 1); }
  Mailbox<Parcel>& mailbox(int end, const QueueKey& key) { return ends_[end].mailbox_of(key.receiver); }

  /// It sleeps at once, and for longer than the test may take, so a lost wake-up is a hang.
  template <class Attempt>
  auto retry(int end, Attempt attempt) {
    for (Inbox inbox;;) {
      if (auto result = attempt()) return result;
      const Doorbell::Armed armed = ends_[end].doorbell().arm();
      ends_[end].exchange_posts(inbox);
      auto result = attempt();
      ends_[end].wake_peers();
      if (result) return result;
      ends_[end].doorbell().wait(armed, 3600);
    }
  }

  void send(int end, SendQueue& queue, std::uint32_t message) {
    std::byte* room = retry(end, [&] { return queue.reserve(length_of(message), nullptr); });
    std::memset(room, static_cast<int>(message), length_of(message));
    queue.commit(length_of(message), message);
    ends_[end].wake_peers();
  }

  /// Whether a message of this length is taken, with both ends doing all they can meanwhile.
  bool is_taken(SendQueue& queue, std::size_t bytes, SlotReceiveQueue* receiver = nullptr) {
    Inbox inbox;
    for (int turn = 0; turn < 3; ++turn) {
      if (queue.reserve(bytes, nullptr) != nullptr) return queue.commit(bytes, 0), true;
      for (const int end : {0, 1}) ends_[end].exchange_posts(inbox);
      if (receiver != nullptr) receiver->offer_room();
    }
    return false;
  }

  void receive(int end, ReceiveQueue& queue, std::uint32_t message) {
    const Message* received = retry(end, [&] { return queue.peek(); });
    ASSERT_EQ(received->signature, message);
    ASSERT_EQ(received->bytes, length_of(message));
    ASSERT_TRUE(is_filled_with(received->data, received->bytes, message));
    queue.release();
    ends_[end].wake_peers();
  }

  std::array<ShmTransport, 3> ends_{ShmTransport(1), ShmTransport(2),
                                    ShmTransport(3, 0)};  // the last has few slots
  SharedBuffers none_;
};

TEST_F(Slots, MessagesArriveWholeAndInOrderWhileBuffersChangeHands) {
  const auto exchange = [&](int end) {
    SlotSendQueue out(peer(end, 1 - end), key_of(10 + end), kGeometry, none_);
    SlotReceiveQueue in(peer(end, 1 - end), mailbox(end, key_of(11 - end)), key_of(11 - end), kGeometry,
                        none_);
    for (std::uint32_t message = 0; message < kManyMessages; message += 2) {
      for (const std::uint32_t each : {message, message + 1}) send(end, out, each);
      for (const std::uint32_t each : {message, message + 1}) receive(end, in, each);
    }
  };
  const std::jthread other(exchange, 1);
  exchange(0);
}

TEST_F(Slots, AMessageIsForwardedInItsOwnBuffer) {
  constexpr std::uint32_t kMessages = 5000;
  const std::jthread source([&] {
    SlotSendQueue out(peer(0, 1), key_of(1), kGeometry, none_);
    for (std::uint32_t message = 0; message < kMessages; ++message) send(0, out, message);
  });
  const std::jthread sink([&] {
    SlotReceiveQueue in(peer(2, 1), mailbox(2, key_of(2)), key_of(2), kGeometry, none_);
    for (std::uint32_t message = 0; message < kMessages; ++message) receive(2, in, message);
  });
  SlotReceiveQueue in(peer(1, 0), mailbox(1, key_of(1)), key_of(1), kGeometry, none_);
  SlotSendQueue out(peer(1, 2), key_of(2), kGeometry, none_);
  for (std::uint32_t number = 0; number < kMessages; ++number) {
    Message message;
    std::byte* room = retry(1, [&] {
      const Message* next = in.peek();
      return next != nullptr ? out.reserve((message = *next).bytes, &message) : nullptr;
    });
    EXPECT_EQ(room == message.data, message.bytes > SlotSendQueue::kBytesInACell);
    if (room != message.data) std::memcpy(room, message.data, message.bytes);
    in.release();
    out.commit(message.bytes, message.signature);
    ends_[1].wake_peers();
  }
}

TEST_F(Slots, QueuesShareARingAndNoneWaitsBehindAnother) {
  constexpr int kQueues = 20;
  constexpr std::uint32_t kRounds = 300;
  {
    const std::jthread sender([&] {
      std::deque<SlotSendQueue> queues;
      for (int key = 1; key <= kQueues; ++key) queues.emplace_back(peer(0, 1), key_of(key), kGeometry, none_);
      for (std::uint32_t round = 0; round < kRounds; ++round) {
        for (int i = 0; i < kQueues; ++i) send(0, queues[i], round * kQueues + i);
      }
    });
    std::deque<SlotReceiveQueue> queues;
    for (int key = 1; key <= kQueues; ++key)
      queues.emplace_back(peer(1, 0), mailbox(1, key_of(key)), key_of(key), kGeometry, none_);
    for (std::uint32_t round = 0; round < kRounds; ++round) {
      retry(1, [&] {
        std::ranges::for_each(queues, &SlotReceiveQueue::offer_room);
        return queues.back().peek();
      });
      for (int i = kQueues - 1; i >= 0; --i) receive(1, queues[i], round * kQueues + i);
    }
  }
  for (int key = 1; key <= kQueues; ++key) EXPECT_TRUE(mailbox(1, key_of(key)).empty());
}

TEST_F(Slots, ASenderRunsAheadOnlyAsFarAsItsCreditAndItsGrants) {
  for (const std::size_t bytes : {8, 4096}) {
    const auto key = key_of(bytes);
    SlotSendQueue out(peer(0, 1), key, kGeometry, none_);
    int ahead = 0;
    while (is_taken(out, bytes)) ++ahead;
    EXPECT_EQ(ahead, bytes == 8 ? 121 : 2);

    // Another queue is out of credit too, but its receiver has room for it.
    SlotSendQueue other_out(peer(0, 1), key_of(1), kGeometry, none_);
    SlotReceiveQueue other_in(peer(1, 0), mailbox(1, key_of(1)), key_of(1), kGeometry, none_);
    int granted = 0;
    while (is_taken(other_out, bytes, &other_in)) ++granted;
    EXPECT_EQ(granted, kGeometry.ring_buffers);
    for (; other_in.peek() != nullptr; other_in.release()) --granted;
    EXPECT_EQ(granted, 0);

    ends_[1].close(key.receiver);
    EXPECT_TRUE(is_taken(out, bytes)) << "what nobody will read must not hold credit";
    Inbox inbox;
    ends_[1].exchange_posts(inbox);
  }
}

TEST_F(Slots, AMessageThatFindsNoSlotOrFitsNoneGoesInFragments) {
  constexpr QueueGeometry kWide{.limits = {4 << 20}, .ring_buffers = 4};
  std::vector<Slot> hoard;
  while (Slot slot = peer(2, 0).slot_pool().take(SegmentHeader::kLeastSlotBytes))
    hoard.push_back(std::move(slot));
  std::mt19937 random(1);
  std::vector<std::byte> data(kWide.limits.slot_bytes);
  std::ranges::generate(data, [&] { return static_cast<std::byte>(random()); });
  const std::array<std::size_t, 5> lengths{2000, 4097, 100'000, 300'001, data.size()};
  for (const int end : {1, 2}) {
    const std::jthread sender([&] {
      SlotSendQueue out(peer(end, 0), key_of(end), kWide, none_);
      for (const std::size_t bytes : lengths) {
        std::memcpy(retry(end, [&] { return out.reserve(bytes, nullptr); }), data.data(), bytes);
        out.commit(bytes, 0);
        std::vector<std::byte> lent(data.begin(), data.begin() + static_cast<std::ptrdiff_t>(bytes));
        retry(end, [&] { return out.reserve(bytes, nullptr); });
        const SendQueue::Ticket ticket = out.send_zero_copy({lent.data(), bytes, bytes, 1}, 0);
        retry(end, [&] { return out.is_complete(ticket, true); });
        std::ranges::fill(lent, std::byte{0});
      }
      retry(end, [&] { return !out.has_unsent(); });
      ends_[end].wake_peers();
    });
    SlotReceiveQueue in(peer(0, end), mailbox(0, key_of(end)), key_of(end), kWide, none_);
    for (std::size_t message = 0; message < 2 * lengths.size(); ++message) {
      const Message* received = retry(0, [&] {
        const Message* next = in.peek();
        return next != nullptr && (next->zero_copy_stride == 0 || in.claim(nullptr)) ? next : nullptr;
      });
      ASSERT_EQ(received->bytes, lengths[message / 2]);
      EXPECT_EQ(std::memcmp(received->data, data.data(), received->bytes), 0) << received->bytes;
      in.release();
      ends_[0].wake_peers();
    }
  }
}

TEST_F(Slots, AZeroCopySendIsEitherReadInPlaceOrCopiedInTime) {
  constexpr std::uint32_t kMessages = 20'000;
  constexpr std::size_t kBytes = 2048;
  const std::shared_ptr<Segment> source = Segment::create(kBytes);
  const SharedBuffers known{.own = {{source->id(), source.get()}}, .peers = {{source->id(), source.get()}}};
  const std::jthread sender([&] {
    SlotSendQueue out(peer(0, 1), key_of(1), kGeometry, known);
    std::mt19937 random(1);
    for (std::uint32_t message = 0; message < kMessages; ++message) {
      std::memset(source->data(), static_cast<int>(message), kBytes);
      retry(0, [&] { return out.reserve(kBytes, nullptr); });
      const SendQueue::Ticket ticket = out.send_zero_copy({source->data(), kBytes, kBytes, 1}, message);
      ends_[0].wake_peers();
      retry(0, [&, is_urgent = random() % 4 > 0] { return out.is_complete(ticket, is_urgent); });
      ends_[0].wake_peers();
    }
  });
  SlotReceiveQueue in(peer(1, 0), mailbox(1, key_of(1)), key_of(1), kGeometry, known);
  for (std::uint32_t message = 0; message < kMessages; ++message) {
    const Message* received = retry(1, [&] {
      const Message* next = in.peek();
      return next != nullptr && (next->zero_copy_stride == 0 || in.claim(nullptr)) ? next : nullptr;
    });
    EXPECT_TRUE(is_filled_with(received->data, kBytes, message));
    in.release();
    ends_[1].wake_peers();
  }
}

TEST_F(Slots, AMulticastIsWrittenOnceAndKeptUntilAllHaveReadIt) {
  constexpr std::uint32_t kMessages = 5000;
  constexpr std::size_t kBytes = 2048;
  std::array<std::vector<const std::byte*>, 3> read_at;
  const auto read = [&](int end) {
    SlotReceiveQueue in(peer(end, 0), mailbox(end, key_of(end)), key_of(end), kGeometry, none_);
    for (std::uint32_t message = 0; message < kMessages; ++message) {
      read_at[end].push_back(retry(end, [&] { return in.peek(); })->data);
      EXPECT_TRUE(is_filled_with(read_at[end].back(), kBytes, message));
      in.release();
      ends_[end].wake_peers();
    }
  };
  {
    const std::jthread first(read, 1);
    const std::jthread second(read, 2);
    std::deque<SlotSendQueue> queues;
    for (const int end : {1, 2}) queues.emplace_back(peer(0, end), key_of(end), kGeometry, none_);
    std::array<std::byte, kBytes> data;
    for (std::uint32_t message = 0; message < kMessages; ++message) {
      data.fill(static_cast<std::byte>(message));
      for (SlotSendQueue& queue : queues) {
        retry(0, [&] { return queue.reserve(kBytes, nullptr); });
        queue.multicast({1, message * kBytes, 0}, {data.data(), kBytes, kBytes, 1}, message);
        ends_[0].wake_peers();
      }
    }
  }
  EXPECT_EQ(read_at[1], read_at[2]);
}

TEST_F(Slots, AMulticastNeverWaitsForABufferOfThePool) {
  constexpr QueueGeometry kDeep{.limits = {4096}, .ring_buffers = 128};
  constexpr std::uint32_t kMessages = kDeep.ring_buffers;
  SlotSendQueue out(peer(0, 1), key_of(1), kDeep, none_);
  SlotReceiveQueue in(peer(1, 0), mailbox(1, key_of(1)), key_of(1), kGeometry, none_);
  std::array<std::byte, 4096> data;
  for (std::uint32_t message = 0; message < kMessages; ++message) {
    data.fill(static_cast<std::byte>(message));
    ASSERT_NE(out.reserve(data.size(), nullptr), nullptr);
    out.multicast({message + 1, 0, 0}, {data.data(), data.size(), data.size(), 1}, message);
  }
  for (std::uint32_t message = 0; message < kMessages; ++message, in.release())
    ASSERT_TRUE(is_filled_with(in.peek()->data, data.size(), message));
}

TEST_F(Slots, ARingHoldsItsCellsWhereverItsLastMessageEnded) {
  constexpr std::uint32_t kCells = 30;
  SlotSendQueue out(peer(0, 1), key_of(1), {.limits = {4096}, .ring_buffers = 64}, none_);
  SlotReceiveQueue in(peer(1, 0), mailbox(1, key_of(1)), key_of(1), kGeometry, none_);
  for (std::uint32_t round = 0; round < 500; ++round) {
    send(0, out, round);
    receive(1, in, round);
    for (std::uint32_t cell = 0; cell < kCells; ++cell) {
      std::byte* room = out.reserve(SlotSendQueue::kBytesInACell, nullptr);
      ASSERT_NE(room, nullptr);
      std::memset(room, 1, SlotSendQueue::kBytesInACell);  // it would read as a full cell later
      out.commit(SlotSendQueue::kBytesInACell, 0);
    }
    std::uint32_t found = 0;
    for (; in.peek() != nullptr; in.release()) ++found;
    ASSERT_EQ(found, kCells);
  }
}

TEST_F(Slots, PrivateMemoryIsFetchedOrElseCopiedByItsSender) {
  SlotSendQueue out(peer(0, 1), key_of(1), kGeometry, none_);
  SlotReceiveQueue in(peer(1, 0), mailbox(1, key_of(1)), key_of(1), kGeometry, none_);
  send(0, out, 0);
  receive(1, in, 0);
  std::array<std::byte, 4096> source;
  source.fill(std::byte{7});
  const Strided data{source.data(), source.size(), source.size(), 1};
  if (!peer(1, 0).can_fetch()) GTEST_SKIP() << "the kernel does not allow cross-memory attach";

  std::array<std::byte, 4096> destination{};
  ASSERT_NE(out.reserve(data.bytes(), nullptr), nullptr);
  SendQueue::Ticket ticket = out.send_zero_copy(data, 0);
  ASSERT_TRUE(in.peek() != nullptr && in.claim(destination.data()));
  EXPECT_EQ(destination, source);
  EXPECT_FALSE(out.is_complete(ticket, false));
  in.release();
  EXPECT_TRUE(out.is_complete(ticket, false));

  ASSERT_NE(out.reserve(data.bytes(), nullptr), nullptr);
  ticket = out.send_zero_copy(data, 0);
  static constexpr std::array<std::byte, 4096> kReadOnly{std::byte{1}};
  ASSERT_TRUE(in.peek() != nullptr && !in.claim(const_cast<std::byte*>(kReadOnly.data())));
  EXPECT_TRUE(out.is_complete(ticket, false));
  EXPECT_TRUE(is_filled_with(in.peek()->data, data.bytes(), 7));
  EXPECT_FALSE(peer(1, 0).can_fetch());
}

using BrokenSlots = Slots;

TEST_F(BrokenSlots, WriteToAMessageAfterSendingIt) {
  const std::jthread receiver([&] {
    SlotReceiveQueue in(peer(1, 0), mailbox(1, key_of(1)), key_of(1), kGeometry, none_);
    const Message* received = retry(1, [&] { return in.peek(); });
    EXPECT_LE(*received->data, std::byte{1});
  });
  SlotSendQueue out(peer(0, 1), key_of(1), kGeometry, none_);
  std::byte* room = out.reserve(1, nullptr);
  out.commit(1, 0);
  ends_[0].wake_peers();
  *room = std::byte{1};
}

}  // namespace
}  // namespace collc::test
