#pragma once

#include <map>
#include <optional>
#include <vector>

#include "runtime/transport/hosts.h"
#include "runtime/transport/ucx/endpoint_table.h"

namespace collc {

/// Memory of each rank of a host, which all of them can load from and store to.
class SharedSegment {
 public:
  /// Collective, over all hosts. `prepare` sees our memory before any peer does.
  SharedSegment(Bootstrap& bootstrap, EndpointTable& peers, const Hosts& hosts, std::size_t bytes,
                const std::function<void(std::byte*)>& prepare = {});

  /// False on every rank if UCX shares no memory on some host, as under UCX_TLS=tcp.
  bool is_shared() const { return is_shared_; }
  std::byte* own() const { return own_->data(); }
  std::size_t size() const { return size_; }
  /// By position among the host's ranks.
  std::byte* of(int position) const { return pointers_[position]; }
  /// Lets go of the peers' memory, which must happen before their endpoints close. Our own stays.
  void detach() { remote_.clear(); }

 private:
  std::optional<ucx::MappedMemory> own_;
  std::size_t size_;
  std::vector<ucx::RemoteMemory> remote_;
  std::vector<std::byte*> pointers_;
  bool is_shared_ = false;
};

/// Users' buffers that peers can read in place, by a number that all ranks agree on.
using LendableSegments = std::map<std::uint32_t, SharedSegment*>;

}  // namespace collc
