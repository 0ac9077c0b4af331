#pragma once

#include <list>
#include <optional>
#include <vector>

#include "runtime/engine/queue.h"
#include "runtime/transport/bootstrap.h"
#include "runtime/transport/ucx/handles.h"

namespace collc {

/// The header of every active message between ranks.
struct Envelope {
  enum class Kind : std::uint8_t {
    // For a link:
    data,
    written,  ///< a put has landed
    credit,
    offer,  ///< of memory to put into
    // For the watch:
    probe,
    answer,
    barrier,
    abort,
    goodbye,
  };

  Kind kind = Kind::data;
  std::uint8_t fabric = 0;
  std::uint16_t link = 0;
  std::int32_t source = 0;
  CallSignature signature = 0;
  std::uint32_t bytes = 0;
  std::uint64_t number = 0;  ///< of the message on its link, or of a call
  std::uint64_t credit = 0;  ///< messages released on the link the other way

  bool is_for_link() const { return kind <= Kind::offer; }
  std::span<const std::byte> as_header() const { return std::as_bytes(std::span(this, 1)); }
};

/// A worker, and an endpoint to each rank that we have had to do with.
class EndpointTable {
 public:
  using Handler = std::function<void(const Envelope&, const ucx::Arrival&)>;

  /// Collective. A null `context` makes one.
  EndpointTable(Bootstrap& bootstrap, std::shared_ptr<const ucx::Context> context, Handler handler);
  EndpointTable(const EndpointTable&) = delete;
  EndpointTable& operator=(const EndpointTable&) = delete;
  ~EndpointTable() { disconnect(); }

  int rank() const { return rank_; }
  int size() const { return static_cast<int>(peers_.size()); }
  ucx::Worker& worker() { return *worker_; }
  const std::shared_ptr<const ucx::Context>& context() const { return context_; }

  ucx::Endpoint& endpoint(int peer);
  /// Those we have sent to or heard from.
  const std::vector<int>& contacts() const { return contacts_; }
  /// UCS_OK unless the connection broke.
  ucs_status_t status(int peer) const {
    return peers_[peer].endpoint ? peers_[peer].endpoint->status() : UCS_OK;
  }

  /// Sends a small message, and keeps it until it has left. One to a lost peer is dropped.
  void post(int peer, Envelope envelope, std::string text = "");
  bool all_posted();
  /// Whether all that was sent before its first call has arrived, or never will.
  bool all_flushed();
  /// Drops all endpoints, and with them UCX's hold on any buffer.
  void disconnect();

 private:
  struct Peer {
    std::string address;
    std::unique_ptr<ucx::Endpoint> endpoint{};
    bool is_contact = false;
    std::optional<ucx::Request> flush{};
  };
  struct ControlMessage {
    Envelope envelope;
    std::string text;
    ucx::Request request{};
  };

  void add_contact(int peer);

  int rank_;
  bool connected_ = true;
  std::shared_ptr<const ucx::Context> context_;
  std::optional<ucx::Worker> worker_;
  std::vector<Peer> peers_;
  std::vector<int> contacts_;
  std::list<ControlMessage> outbox_;
};

/// Throws PeerLostError for a status that ended an operation with that peer badly.
void check_peer(ucs_status_t status, int peer);

}  // namespace collc
