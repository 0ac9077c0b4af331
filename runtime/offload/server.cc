#include "runtime/offload/server.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/support/clock.h"
#include "compiler/support/text.h"
#include "compiler/support/units.h"

namespace collc::offload {
namespace {

/// A rank with nothing to say still joins a round this often, to hear of time-outs and of SIGTERM elsewhere.
constexpr double kHeartbeat = 0.1;

}  // namespace

Server::Server(Team& team, ClientManager& clients, double request_timeout,
               std::function<void(std::string_view)> on_failure)
    : team_(team), clients_(clients), request_timeout_(request_timeout), on_failure_(std::move(on_failure)) {}

Server::Totals Server::run(const std::atomic<bool>& stop) {
  for (;;) {
    wait_for_news(stop);
    Status mine = own_status();
    mine.stopping = stop;
    const std::vector<Status> all = exchange(mine);
    if (std::ranges::any_of(all, &Status::stopping)) break;
    decide(all);
  }
  clients_.dismiss_all("it is stopping");
  return totals_;
}

Server::Status Server::own_status() {
  ClientManager::Job* job = clients_.first_job();
  if (job == nullptr) return {};
  const ucs_status_t data = job->fetch.status();
  if (data != UCS_OK && data != UCS_INPROGRESS && job->fault.empty()) job->fault = "its client vanished";
  Status status{.state = !job->fault.empty() ? Status::State::failed
                         : data == UCS_OK && job->is_uneven == (job->uneven != nullptr)
                             ? Status::State::ready
                             : Status::State::receiving,
                .overdue = clock_seconds() - std::max(job->arrived, turn_began_) > request_timeout_,
                .is_uneven = job->is_uneven,
                .imbalance = job->uneven ? job->uneven->imbalance() : 0,
                .number = job->number,
                .args = job->args};
  job->fault.copy(status.fault.data(), status.fault.size() - 1);
  return status;
}

/// A rank that is ready joins the round at once, so the round ends when the last request arrives.
void Server::wait_for_news(const std::atomic<bool>& stop) {
  for (const double end = clock_seconds() + kHeartbeat; !stop && clock_seconds() < end;) {
    const bool happened = clients_.progress();
    if (own_status().state >= Status::State::ready) return;
    if (!happened) clients_.sleep(kHeartbeat / 10);
  }
}

std::vector<Server::Status> Server::exchange(const Status& mine) {
  std::vector<Status> all(team_.size());
  team_.run(CollectiveCall{CollectiveKind::allgather,
                           0,
                           Placement::out_of_place,
                           {&mine, all.data(), sizeof(Status), DataType::uint8}});
  return all;
}

void Server::decide(const std::vector<Status>& all) {
  const auto has_request = [](const Status& status) { return status.state != Status::State::empty; };
  // The lowest number is the request at hand. Ranks that are past it will never send it.
  const auto oldest = std::ranges::min_element(
      all, {}, [&](const Status& status) { return std::pair(!has_request(status), status.number); });
  if (!has_request(*oldest)) return;
  const std::uint64_t number = oldest->number;
  std::set<std::uint64_t> jobs;
  const auto refuse = [&](const std::string& reason) { fail(number, jobs, reason); };

  std::vector<int> late;
  bool overdue = false;
  std::uint64_t imbalance = 0;
  for (int rank = 0; rank < std::ssize(all); ++rank) {
    const Status& status = all[rank];
    // What one job's client has done concerns no other job.
    if (status.state == Status::State::failed &&
        (status.number == number || status.args.job != oldest->args.job))
      return fail(status.number, {status.args.job}, fmt::format("on rank {}: {}", rank, status.fault.data()));
    if (has_request(status)) jobs.insert(status.args.job);
    imbalance += status.imbalance;
    if (status.state != Status::State::ready) late.push_back(rank);
    overdue |= status.overdue;
  }
  for (int rank = 0; rank < std::ssize(all); ++rank) {
    if (!has_request(all[rank])) continue;
    if (all[rank].number != number) {
      return refuse(fmt::format(
          "rank {}'s client is already at request {}; the clients of a job must connect afresh together",
          rank, all[rank].number + 1));
    }
    if (all[rank].args.job != oldest->args.job)
      return refuse(fmt::format(
          "the clients of ranks {} and {} belong to different jobs; if they are one, give them one name",
          oldest - all.begin(), rank));
    if (all[rank].args != oldest->args || all[rank].is_uneven != oldest->is_uneven) {
      return refuse(fmt::format("the clients disagree: rank {} has {}, but rank {} has {}",
                                oldest - all.begin(), to_string(oldest->args, oldest->is_uneven), rank,
                                to_string(all[rank].args, all[rank].is_uneven)));
    }
  }
  if (late.empty() && imbalance != 0) return refuse("the clients disagree on the count of a block");
  if (late.empty()) return serve(*clients_.first_job());
  if (overdue)
    refuse(fmt::format("nothing complete came from the client of rank{} {} within {}",
                       late.size() > 1 ? "s" : "", listed(late), format_time(request_timeout_)));
}

void Server::serve(ClientManager::Job& job) {
  const RequestArgs& args = job.args;
  // For a barrier, the round in which all were ready is enough.
  if (job.uneven) {
    team_.run(CollectiveCall{args.collective, args.root, job.uneven->checked().placement(),
                             job.uneven->checked().call()});
  } else if (args.collective != CollectiveKind::barrier) {
    team_.run(CollectiveCall{args.collective,
                             args.root,
                             Placement::in_place,
                             {job.input.data(), job.output.data(), args.count, args.type, args.op}});
  }
  clients_.answer();
  ++totals_.served;
  turn_began_ = clock_seconds();
}

void Server::fail(std::uint64_t number, const std::set<std::uint64_t>& jobs, const std::string& reason) {
  clients_.fail(number, jobs, reason);
  ++totals_.failed;
  turn_began_ = clock_seconds();
  on_failure_(fmt::format("request {} failed: {}", number + 1, reason));
}

}  // namespace collc::offload
