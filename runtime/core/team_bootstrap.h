// Set-up through a team's own calls, which is why nothing needs MPI once a team exists. All of it is
// collective.
#pragma once

#include "runtime/core/team.h"

namespace collc {

class TeamBootstrap final : public Bootstrap {
 public:
  explicit TeamBootstrap(Team& team) : team_(team) {}

  int rank() const override { return team_.rank(); }
  int size() const override { return team_.size(); }
  std::vector<std::string> allgather(std::string_view mine) override;

 private:
  Team& team_;
};

/// Of plain data, by rank.
template <class Item>
std::vector<Item> gather_all(Team& team, const Item* mine, std::size_t count = 1) {
  std::vector<Item> all(team.size() * count);
  team.run(CollectiveCall{CollectiveKind::allgather,
                          0,
                          Placement::out_of_place,
                          {mine, all.data(), count * sizeof(Item), DataType::uint8}});
  return all;
}

/// Peers on the host read such a buffer in place. All ranks must stop using it before any frees it. Where
/// there is no shared memory to be had, it is ordinary memory.
std::shared_ptr<std::byte> allocate_shared(Team& team, std::size_t bytes);

}  // namespace collc
