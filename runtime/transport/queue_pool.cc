#include "runtime/transport/queue_pool.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "collc/error.h"
#include "compiler/support/text.h"

namespace collc {
namespace {

/// A few of these fit in a core's own cache.
constexpr std::size_t kSharedSlotBytes = 128 << 10;
/// The most that UCX sends over TCP as one eager fragment.
constexpr std::size_t kTcpSlotBytes = 60'000;
/// Enough to make up for the round trip of a rendezvous.
constexpr std::size_t kRdmaSlotBytes = 256 << 10;
constexpr std::size_t kLeastSlotBytes = 4096;
/// For the slots of one rank, if it talks to every peer at once.
constexpr std::size_t kSlotBudget = 24 << 20;

constexpr int kSharedBuffers = 4;
constexpr int kSharedCells = 32;
constexpr int kTcpBurst = 4;
constexpr int kRdmaBurst = 2;
constexpr int kMostLinksPerPeer = 1024;
constexpr int kMostBuffering = 4096;

int power_of_two_from(int least) { return static_cast<int>(std::bit_ceil(static_cast<unsigned>(least))); }

std::size_t within_budget(std::size_t preferred, std::size_t slots) {
  const std::size_t share = std::bit_floor(kSlotBudget / std::max<std::size_t>(slots, 1));
  return std::min(preferred, std::max(share, kLeastSlotBytes));
}

/// One element of the widest type for each chunk.
std::size_t least_slot_bytes(int longest_message) { return std::size_t{8} * longest_message; }

}  // namespace

Transport parse_transport(std::string_view name) {
  return static_cast<Transport>(position_among(kTransportNames, name, "a transport"));
}

LinkNeeds LinkNeeds::with(const PlanShape& shape) const {
  if (shape.queues_per_peer > kMostLinksPerPeer || shape.buffering > kMostBuffering) {
    throw UsageError(fmt::format(
        "the schedule needs {} to one peer and room for {} on each; the runtime's limits are {} and {}",
        counted(shape.queues_per_peer, "connection"), counted(shape.buffering, "message"), kMostLinksPerPeer,
        kMostBuffering));
  }
  return {std::max(queues_per_peer, power_of_two_from(shape.queues_per_peer)),
          std::max(buffering, power_of_two_from(shape.buffering)),
          std::max(longest_message, power_of_two_from(shape.longest_message))};
}

QueuePool::QueuePool(const Surroundings& surroundings, int id, LinkNeeds needs)
    : around_(surroundings),
      needs_(needs),
      limits_{kRdmaSlotBytes, 1},
      commons_{.peers = around_.peers,
               .fabric = static_cast<std::uint8_t>(id),
               .slot_bytes = 0,
               .depth = 0,
               .prefers_eager = false} {
  const Hosts& hosts = around_.hosts;
  const bool may_share = around_.transport == Transport::automatic || around_.transport == Transport::shm;
  const bool has_neighbours = std::ssize(hosts.nodes) < around_.peers.size();
  if (!may_share || hosts.nodes.size() > 1) size_network_links(network_is_tcp());
  if (!may_share || !has_neighbours) return;

  open_arena();
  if (arena_->is_shared()) return;
  arena_.reset();
  around_.bootstrap.agree_on_success([&] {
    if (around_.transport == Transport::shm)
      throw UsageError("the shm transport needs shared memory, but UCX offers none; is UCX_TLS too narrow?");
  });
  size_network_links(network_is_tcp());
}

bool QueuePool::network_is_tcp() {
  const Hosts& hosts = around_.hosts;
  EndpointTable& peers = around_.peers;
  const auto sampled_by = [&](int rank) {
    return hosts.nodes.size() > 1 ? hosts.nodes[(hosts.node_of[rank] + 1) % hosts.nodes.size()][0]
                                  : (rank + 1) % peers.size();
  };
  const std::vector<std::string> transports = around_.bootstrap.gather_results([&] {
    if (peers.size() == 1) return std::string();
    // Both ends must know of a connection, or one would wait for a goodbye that the other never says.
    for (int rank = 0; rank < peers.size(); ++rank) {
      if (sampled_by(rank) == peers.rank()) peers.endpoint(rank);
    }
    return peers.endpoint(sampled_by(peers.rank())).transports();
  });
  return std::ranges::any_of(transports, [](const std::string& lanes) { return lanes.starts_with("tcp/"); });
}

void QueuePool::size_network_links(bool tcp) {
  limits_ = {tcp ? kTcpSlotBytes : kRdmaSlotBytes, tcp ? kTcpBurst : kRdmaBurst};
  commons_.depth = static_cast<std::uint64_t>(needs_.buffering) * limits_.burst;
  // Active messages take buffers as they arrive, and the other two in advance.
  // Sending can take as many again.
  constexpr int kBusyPeers = 7;
  const bool in_advance = around_.transport == Transport::tag || around_.transport == Transport::rma;
  const std::size_t peers =
      std::min(around_.peers.size() - 1, in_advance ? around_.peers.size() : kBusyPeers);
  limits_.slot_bytes = within_budget(limits_.slot_bytes, peers * needs_.queues_per_peer * 2 * commons_.depth);
  commons_.slot_bytes = limits_.slot_bytes =
      std::max(limits_.slot_bytes, least_slot_bytes(needs_.longest_message));
  commons_.prefers_eager = tcp && std::getenv("UCX_RNDV_THRESH") == nullptr;
}

void QueuePool::open_arena() {
  const int buffers = std::max(kSharedBuffers, needs_.buffering * limits_.burst);
  const std::size_t peers = around_.hosts.most_ranks() - 1;
  const std::size_t bytes =
      within_budget(std::min(limits_.slot_bytes, kSharedSlotBytes), peers * needs_.queues_per_peer * buffers);
  limits_.slot_bytes = std::max(bytes, least_slot_bytes(needs_.longest_message));
  arena_ =
      std::make_unique<SlotArena>(around_.bootstrap, around_.peers, around_.hosts,
                                  SlotArena::Geometry{needs_.queues_per_peer, std::max(kSharedCells, buffers),
                                                      buffers, limits_.slot_bytes});
}

bool QueuePool::suits(const PlanShape& shape) const {
  return shape.queues_per_peer <= needs_.queues_per_peer && shape.buffering <= needs_.buffering &&
         least_slot_bytes(shape.longest_message) <= limits_.slot_bytes;
}

Transport QueuePool::transport_to(int peer) const {
  if (arena_ && around_.hosts.node_of[peer] == around_.hosts.node_of[around_.peers.rank()])
    return Transport::shm;
  return around_.transport == Transport::tag || around_.transport == Transport::rma ? around_.transport
                                                                                    : Transport::am;
}

NetworkQueue& QueuePool::network_link(int peer, int index) {
  std::unique_ptr<NetworkQueue>& link = network_links_[{peer, index}];
  if (!link) {
    const Transport transport = transport_to(peer);
    const auto make = transport == Transport::tag   ? make_tag_link
                      : transport == Transport::rma ? make_rma_link
                                                    : make_active_message_link;
    link = make(commons_, peer, index);
  }
  return *link;
}

SendQueue& QueuePool::send_queue(int peer, int index) {
  if (transport_to(peer) != Transport::shm) return network_link(peer, index);
  const int receiver = around_.hosts.position(peer);
  const SlotRing ring = arena_->ring(around_.hosts.position(around_.peers.rank()), receiver, index);
  return slot_outlets_.try_emplace({peer, index}, *arena_, ring, around_.segments, receiver).first->second;
}

ReceiveQueue& QueuePool::receive_queue(int peer, int index) {
  if (transport_to(peer) != Transport::shm) {
    NetworkQueue& link = network_link(peer, index);
    link.open_inlet();
    return link;
  }
  const int sender = around_.hosts.position(peer);
  const SlotRing ring = arena_->ring(sender, around_.hosts.position(around_.peers.rank()), index);
  return slot_inlets_.try_emplace({peer, index}, *arena_, ring, around_.segments, sender).first->second;
}

void QueuePool::move_sends() {
  for (NetworkQueue* link : commons_.sending) link->finish_sends();
}

bool QueuePool::drain() {
  std::erase_if(commons_.sending, [](NetworkQueue* link) { return link->drain(); });
  return commons_.sending.empty();
}

std::vector<int> QueuePool::receivers() const {
  std::vector<int> peers(commons_.sending.size());
  std::ranges::transform(commons_.sending, peers.begin(), &NetworkQueue::peer);
  return peers;
}

void QueuePool::cancel() {
  for (const auto& [key, link] : network_links_) {
    if (link) link->cancel();
  }
  if (arena_) arena_->detach();
}

}  // namespace collc
