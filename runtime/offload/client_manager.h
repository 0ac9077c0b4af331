// One server rank's dealings with its clients: connections, the token, limits, and the queue of requests.
#pragma once

#include <list>
#include <map>
#include <set>

#include "compiler/support/clock.h"
#include "runtime/kernels/page_buffer.h"
#include "runtime/offload/auth_listener.h"
#include "runtime/offload/outbox.h"
#include "runtime/offload/uneven_request.h"

namespace collc::offload {

struct ServerOptions {
  std::string address;
  std::string token_file;
  std::int64_t max_request_bytes = std::int64_t{1} << 30;
  int max_queue = 16;  ///< requests that wait, and results that are not yet collected
  int max_connections = 16;
  double request_timeout = 30;  ///< for the other ranks' requests, and for this one's data
};

class ClientManager {
 public:
  struct Client;

  struct Job {
    std::shared_ptr<Client> client;
    std::uint64_t number = 0;
    RequestArgs args{};
    std::string fault{};  ///< if set, the job only stands for a request that has failed here
    bool is_uneven = false;
    std::shared_ptr<PageBuffer> buffer{};
    /// These lie in the buffer: in place, or if it is uneven one after the other.
    std::span<std::byte> counts{};
    std::span<std::byte> input{};
    std::span<std::byte> output{};
    std::unique_ptr<UnevenRequest> uneven{};  ///< once its counts have arrived
    ucx::Request fetch{};
    double arrived = clock_seconds();
  };

  /// Throws UsageError if it cannot listen.
  ClientManager(const ServerOptions& options, int rank, int ranks);
  ClientManager(const ClientManager&) = delete;
  ClientManager& operator=(const ClientManager&) = delete;
  ~ClientManager();

  const Address& address() const { return address_; }
  /// Whether anything happened. It never removes the first job.
  bool progress();
  void sleep(double seconds) { worker_.sleep(seconds); }

  /// Null if there is none, or if an earlier request of its client is still on the way.
  Job* first_job();
  /// Sends the first job's output, and removes it.
  void answer();
  /// That request of the clients with these job names has failed on all ranks. It is refused now if it is the
  /// first, or else when it comes.
  void fail(std::uint64_t number, const std::set<std::uint64_t>& names, const std::string& reason);
  void dismiss_all(const std::string& reason);

 private:
  int expect_client(std::uint64_t pass);
  void admit(ucp_conn_request_h request, std::optional<std::uint64_t> client_id);
  void receive(const ucx::Arrival& arrival);
  void greet(Client& client);
  void take_request(const std::shared_ptr<Client>& client, const Header& header, const ucx::Arrival& arrival);
  bool dismiss_rivals(const std::shared_ptr<Client>& client, std::uint64_t number);
  void make_room(Job& job, std::size_t sent_bytes);
  void make_room_for_uneven(Job& job, std::size_t sent_bytes) const;
  void read_counts(Job& job) const;
  UsageError too_large(const Job& job) const;
  void enqueue(Job job);
  bool is_stalling(Client& client) const;
  void note_failure(const std::shared_ptr<Client>& client, std::uint64_t number, const std::string& fault);
  void refuse_first(const std::string& reason);
  static void dismiss(Client& client, const std::string& reason);
  void disconnect(const std::shared_ptr<Client>& client);

  ServerOptions options_;
  int rank_;
  int ranks_;
  Address address_;
  std::optional<AuthListener> auth_listener_;
  ucx::Worker worker_;
  std::list<Job> queue_;      ///< each client's in the order of their numbers
  std::list<Job> abandoned_;  ///< UCX may still be writing to their buffers
  std::map<ucp_ep_h, std::shared_ptr<Client>> clients_;
  std::optional<ucx::Listener> listener_;
  /// Of clients that have proved the token, but not yet connected, each with its deadline.
  std::map<std::uint64_t, double> passes_;
};

}  // namespace collc::offload
