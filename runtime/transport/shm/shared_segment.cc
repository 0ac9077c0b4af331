#include "runtime/transport/shm/shared_segment.h"

#include <algorithm>

namespace collc {

SharedSegment::SharedSegment(Bootstrap& bootstrap, EndpointTable& peers, const Hosts& hosts,
                             std::size_t bytes, const std::function<void(std::byte*)>& prepare)
    : size_(bytes) {
  const std::vector<std::string> offers = bootstrap.gather_results([&] {
    own_.emplace(peers.context(), std::max<std::size_t>(bytes, 1));
    if (prepare) prepare(own());
    return own_->offer();
  });
  const std::vector<std::string> outcomes = bootstrap.gather_results([&] {
    for (const int rank : hosts.neighbours(peers.rank())) {
      pointers_.push_back(rank == peers.rank()
                              ? own()
                              : remote_.emplace_back(peers.endpoint(rank), offers[rank]).local_pointer());
    }
    return std::string(std::ranges::count(pointers_, nullptr) == 0 ? "" : "not shared");
  });
  is_shared_ = std::ranges::all_of(outcomes, &std::string::empty);
}

}  // namespace collc
