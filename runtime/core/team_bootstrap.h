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

/// A team of the ranks with this colour, in order of their keys and then of their old ranks.
Team::Owner split(Team& parent, int color, int key);

/// Peers on the host read such a buffer in place. All ranks must stop using it before any frees it. Where
/// there is no shared memory to be had, it is ordinary memory.
std::shared_ptr<std::byte> allocate_shared(Team& team, std::size_t bytes);

}  // namespace collc
