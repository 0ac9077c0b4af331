#include "runtime/core/team_bootstrap.h"

#include "runtime/core/context.h"

namespace collc {
namespace {

/// One rank's shared buffer, and its peers' as it has mapped them. The queues know them as long as this
/// lives.
class SharedAllocation {
 public:
  SharedAllocation(Team& team, std::shared_ptr<Segment> own, std::vector<std::shared_ptr<Segment>> peers)
      : context_(team.context()),
        known_(team.queues().shared_buffers()),
        own_(std::move(own)),
        peers_(std::move(peers)) {
    const Context::Lock lock(context_);
    known_->own[own_->id()] = own_.get();
    for (const std::shared_ptr<Segment>& segment : peers_) known_->peers[segment->id()] = segment.get();
  }
  SharedAllocation(const SharedAllocation&) = delete;
  SharedAllocation& operator=(const SharedAllocation&) = delete;

  ~SharedAllocation() {
    if (context_.is_inherited()) return;
    const Context::Lock lock(context_);
    known_->own.erase(own_->id());
    for (const std::shared_ptr<Segment>& segment : peers_) known_->peers.erase(segment->id());
  }

 private:
  Context& context_;
  std::shared_ptr<SharedBuffers> known_;
  std::shared_ptr<Segment> own_;
  std::vector<std::shared_ptr<Segment>> peers_;
};

template <class Make>
std::shared_ptr<Segment> or_null(Make make) {
  try {
    return make();
  } catch (const RunError&) {
    return nullptr;
  }
}

/// Null on all ranks if any cannot have it.
std::shared_ptr<std::byte> try_to_share(Team& team, std::size_t bytes) {
  const std::shared_ptr<Segment> own = or_null([&] { return Segment::create(bytes); });
  const Segment::Id own_id = own ? own->id() : -1;
  const std::vector<Segment::Id> ids = gather_all(team, &own_id);
  if (std::ranges::min(ids) < 0) return nullptr;

  std::vector<std::shared_ptr<Segment>> peers;
  for (int rank = 0; rank < team.size(); ++rank) {
    if (rank != team.rank() && team.membership().is_in_shared_memory(rank))
      peers.push_back(or_null([&] { return Segment::attach(ids[rank]); }));
  }
  const char has_mapped_all = std::ranges::count(peers, nullptr) == 0 ? 1 : 0;
  if (std::ranges::min(gather_all(team, &has_mapped_all)) == 0) return nullptr;
  return {std::make_shared<SharedAllocation>(team, own, std::move(peers)), own->data()};
}

}  // namespace

std::vector<std::string> TeamBootstrap::allgather(std::string_view mine) {
  const std::size_t own_length = mine.size();
  const std::vector<std::size_t> lengths = gather_all(team_, &own_length);
  std::string padded(mine);
  padded.resize(std::ranges::max(lengths));
  const std::vector<char> bytes = gather_all(team_, padded.data(), padded.size());
  std::vector<std::string> all(size());
  for (std::size_t rank = 0; rank < all.size() && !padded.empty(); ++rank)
    all[rank].assign(&bytes[rank * padded.size()], lengths[rank]);
  return all;
}

std::shared_ptr<std::byte> allocate_shared(Team& team, std::size_t bytes) {
  const bool has_neighbours = team.membership().connectivity().shared_memory_peers > 0;
  std::shared_ptr<std::byte> memory = has_neighbours ? try_to_share(team, bytes) : nullptr;
  if (memory) return memory;
  TeamBootstrap bootstrap(team);
  Consensus(bootstrap).agree_on_success([&] { memory = allocate_pages(bytes); });
  return memory;
}

}  // namespace collc
