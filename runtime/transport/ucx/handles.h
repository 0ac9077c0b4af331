// Owners of UCX's handles. A bad status becomes a RunError.
#pragma once

#include <cstddef>
#include <cstdio>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/transport/transport.h"
#include "runtime/transport/ucx/library.h"

namespace collc::ucx {

void check(ucs_status_t status, std::string_view action);

/// What one of UCX's functions prints to a stream. UCX 1.13 tells of its transports in no other way.
std::string printed_by(const std::function<void(std::FILE*)>& print);

/// The value of one of UCX's settings, such as "TLS", from the environment or from a `ucx.conf`.
std::string setting(std::string_view name);
/// Whether the user has chosen the size from which UCX takes a rendezvous.
bool has_rendezvous_threshold();
/// Whether the setting TLS does.
bool settings_allow_shared_memory();

/// Reads the user's `UCX_*` settings. Workers on different threads may share one.
class Context {
 public:
  /// For `remote_ranks` it leaves out its own shared memory.
  enum class Use : std::uint8_t { remote_ranks, all_ranks, sockets };
  struct Needs {
    Use use;
    Transport transport = Transport::am;
    /// UCX takes these for what is to come. On InfiniBand, many endpoints make it prefer DC to RC.
    int endpoints = 1;
    int processes_of_host = 1;
  };

  explicit Context(const Needs& needs);

  ucp_context_h get() const { return handle_.get(); }
  /// UCX lets an endpoint that notices a lost peer use RDMA only over a connection, as RC has, or where it
  /// can revoke a key. This is whether that leaves every RDMA device of ours its rendezvous.
  bool can_afford_error_handling() const {
    return has_transport("rc_") || !has_transport_without_connections();
  }
  /// Devices with no connections, EFA's SRD and Cray's uGNI, also have no event to sleep on.
  bool wakes_sleepers() const { return !has_transport_without_connections(); }

 private:
  bool has_transport(std::string_view start) const {
    return resources_.find(" " + std::string(start)) != std::string::npos;
  }
  bool has_transport_without_connections() const {
    return has_transport("srd/") || has_transport("ugni_rdma/");
  }

  /// Each transport of each device has a line like "#   resource 3  :  md 1  dev 1  flags -- srd/efa0:1".
  std::string resources_;
  std::unique_ptr<ucp_context, void (*)(ucp_context_h)> handle_;
};

/// An operation under way. Dropping it does not stop it.
class Request {
 public:
  Request() = default;
  /// Takes what a `ucp_*_nbx` function returned.
  explicit Request(ucs_status_ptr_t result);

  /// UCS_INPROGRESS, or how it ended.
  ucs_status_t status();
  void* get() const { return handle_.get(); }

 private:
  struct Free {
    void operator()(void* request) const { library().ucp_request_free(request); }
  };

  std::unique_ptr<void, Free> handle_;
  ucs_status_t status_ = UCS_OK;
};

/// An active message, valid while its handler runs.
struct Arrival {
  std::span<const std::byte> header;
  void* data;  ///< with `rendezvous`, only a descriptor for `Worker::take`
  std::size_t bytes;
  bool rendezvous;
  ucp_ep_h reply_to;  ///< null unless the sender asked for it
};

class Worker {
 public:
  /// A listener that it connects to sees `client_id`.
  explicit Worker(std::shared_ptr<const Context> context, std::uint64_t client_id = 0);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  ucp_worker_h get() const { return handle_.get(); }
  std::string address() const;

  /// A rendezvous that the handler does not take is dropped.
  void on_arrival(std::function<void(const Arrival&)> handler);
  /// Only from that handler: copies an eager message, or starts to fetch a rendezvous.
  Request take(const Arrival& arrival, std::byte* destination);
  /// Whether anything happened. Throws what a handler threw.
  bool progress();
  /// Readable once UCX has news, after `arm`. That returns false if there is news already.
  int descriptor() const;
  bool arm();
  /// Until UCX has news, or for at most this long.
  void sleep(double seconds);
  /// Ends a sleep. Any thread may call it.
  void wake();

  /// For callbacks: an exception must not unwind through UCX's C frames, so `progress` throws it instead.
  template <class Action>
  void guard(Action&& action) noexcept {
    try {
      action();
    } catch (...) {
      if (!thrown_) thrown_ = std::current_exception();
    }
  }

 private:
  static ucs_status_t receive(void* self, const void* header, std::size_t header_bytes, void* data,
                              std::size_t bytes, const ucp_am_recv_param_t* details) noexcept;

  std::shared_ptr<const Context> context_;
  std::function<void(const Arrival&)> handler_;
  std::exception_ptr thrown_;
  bool fetched_ = false;
  std::unique_ptr<ucp_worker, void (*)(ucp_worker_h)> handle_;
};

/// Bytes to send: one run, or a gather list.
struct Payload {
  const void* data = nullptr;
  std::size_t count = 0;  ///< bytes, or entries of the list
  ucp_datatype_t type = ucp_dt_make_contig(1);
  ucp_mem_h memory = nullptr;  ///< a registration that covers it, if we have one

  std::vector<std::span<const std::byte>> runs() const;
  std::size_t bytes() const;
  ucp_request_param_t parameters() const;
};

/// A connection. If it handles errors, it notices the loss of its peer, and destroying it abandons whatever
/// it has not sent. Both ends must agree on that.
class Endpoint {
 public:
  /// `parameters` say whom to connect to.
  Endpoint(Worker& worker, ucp_ep_params_t parameters, bool handles_errors = true);
  Endpoint(const Endpoint&) = delete;
  Endpoint& operator=(const Endpoint&) = delete;
  ~Endpoint();

  ucp_ep_h get() const { return handle_; }
  /// UCS_OK until the peer is lost.
  ucs_status_t status() const { return status_; }
  /// Header and payload must stay as they are until the request is done.
  Request send(std::span<const std::byte> header, const Payload& payload = {}, std::uint32_t flags = 0);
  /// Whether UCX has taken it whole, and so has done with both. If not, it has taken nothing.
  bool send_at_once(std::span<const std::byte> header, std::span<const std::byte> payload);
  Request flush();
  /// What UCX chose, such as "tcp/eth0" or "rc_mlx5/mlx5_0:1 tcp/ib0".
  std::string transports() const;
  /// Whether long messages can go by RDMA, with no copy on either side.
  bool has_rdma_rendezvous() const;
  bool has_sent() const { return has_sent_; }
  bool handles_errors() const { return handles_errors_; }
  /// The bytes that are under way during a round trip, by UCX's estimate from the device; 0 if it has none.
  double bandwidth_delay() const;

 private:
  Worker& worker_;
  bool handles_errors_;
  /// UCX wires an endpoint up at the first send that cannot end at once. If the socket is full by then, that
  /// drops a waiting answer to the peer's TCP handshake, and both ends hang. So the first send never ends at
  /// once.
  bool has_sent_ = false;
  ucp_ep_h handle_ = nullptr;
  ucs_status_t status_ = UCS_OK;
};

class Listener {
 public:
  /// It must make an Endpoint of the request, or reject it.
  using Handler = std::function<void(ucp_conn_request_h, std::optional<std::uint64_t> client_id)>;

  Listener(Worker& worker, ucs_sock_addr_t address, Handler handler);
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;

  int port() const;
  void reject(ucp_conn_request_h request);

 private:
  static void on_request(ucp_conn_request_h request, void* self) noexcept;

  Worker& worker_;
  Handler handler_;
  std::unique_ptr<ucp_listener, void (*)(ucp_listener_h)> handle_;
};

/// Memory that UCX allocated and registered, so that peers can reach it.
class MappedMemory {
 public:
  MappedMemory(std::shared_ptr<const Context> context, std::size_t bytes);

  std::byte* data() const { return data_; }
  std::size_t size() const { return size_; }
  ucp_mem_h get() const { return handle_.get(); }
  /// The address and remote key, for a peer's `RemoteMemory`.
  std::string offer() const;

 private:
  struct Unmap {
    std::shared_ptr<const Context> context;
    void operator()(ucp_mem_h memory) const { library().ucp_mem_unmap(context->get(), memory); }
  };

  std::unique_ptr<ucp_mem, Unmap> handle_;
  std::byte* data_ = nullptr;
  std::size_t size_;
};

/// A peer's `MappedMemory`.
class RemoteMemory {
 public:
  RemoteMemory(const Endpoint& endpoint, std::string_view offer);

  std::uint64_t address() const { return address_; }
  ucp_rkey_h key() const { return key_.get(); }

 private:
  std::uint64_t address_ = 0;
  std::unique_ptr<ucp_rkey, void (*)(ucp_rkey_h)> key_;
};

}  // namespace collc::ucx
