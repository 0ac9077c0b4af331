// Matches the ranks' requests and runs them.
#pragma once

#include <atomic>

#include "runtime/core/team.h"
#include "runtime/offload/client_manager.h"

namespace collc::offload {

class Server {
 public:
  struct Totals {
    std::int64_t served = 0;
    std::int64_t failed = 0;
  };

  /// The team should call `clients.progress()` while it is idle. `on_failure` hears why a request failed.
  Server(Team& team, ClientManager& clients, double request_timeout,
         std::function<void(std::string_view)> on_failure);

  /// Collective. Returns once `stop` is set on any rank.
  Totals run(const std::atomic<bool>& stop);

 private:
  /// Ranks tell each other this in every round, and each draws the same conclusion from all of them.
  struct Status {
    enum class State : std::uint8_t { empty, receiving, ready, failed };

    State state = State::empty;
    bool stopping = false;
    bool overdue = false;
    bool is_uneven = false;
    std::uint64_t imbalance = 0;  ///< as `UnevenRequest` has it
    std::uint64_t number = 0;
    RequestArgs args{};
    std::array<char, 192> fault{};
  };

  Status own_status();
  void wait_for_news(const std::atomic<bool>& stop);
  std::vector<Status> exchange(const Status& mine);
  void decide(const std::vector<Status>& all);
  void serve(ClientManager::Job& job);
  void fail(std::uint64_t number, const std::set<std::uint64_t>& jobs, const std::string& reason);

  Team& team_;
  ClientManager& clients_;
  double request_timeout_;
  std::function<void(std::string_view)> on_failure_;
  Totals totals_;
  double turn_began_ = 0;  ///< when the previous request ended
};

}  // namespace collc::offload
