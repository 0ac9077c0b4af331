#include "runtime/offload/client_manager.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "collc/error.h"
#include "compiler/support/clock.h"
#include "compiler/support/text.h"
#include "compiler/support/units.h"
#include "runtime/kernels/data_type.h"

namespace collc::offload {
namespace {

/// For a dismissal to arrive before the connection closes.
constexpr double kPartingSeconds = 0.5;
/// Beyond the limit, this many more are let in just to be told why they cannot stay.
constexpr int kTurnedAwayAtOnce = 16;
constexpr std::size_t kMostForewarnings = 1024;
/// A client that makes us queue this many messages is not reading them.
constexpr std::size_t kMostUnsent = 4096;

std::shared_ptr<PageBuffer> allocate(std::size_t bytes) {
  try {
    return std::make_shared<PageBuffer>(bytes);
  } catch (const std::bad_alloc&) {
    throw UsageError("the server is out of memory");
  }
}

}  // namespace

struct ClientManager::Client {
  enum class State : std::uint8_t { stranger, welcome, dismissed, left };

  Outbox outbox{};
  std::unique_ptr<ucx::Endpoint> endpoint{};  ///< null once it is gone
  State state = State::stranger;
  double deadline = clock_seconds() + kArrivalSeconds;  ///< for a stranger, or one that is dismissed
  std::uint64_t next_number = 0;                        ///< the first request that has not arrived
  std::set<std::uint64_t> early{};                      ///< requests that have overtaken it
  std::uint64_t job = 0;                                ///< a hash of its name
  /// Why requests will be refused, by their number and job.
  std::map<std::pair<std::uint64_t, std::uint64_t>, std::string> forewarnings{};

  void refuse(std::uint64_t number, const std::string& reason) {
    if (state == State::welcome)
      outbox.send_text(*endpoint, {.kind = Header::Kind::refusal, .number = number}, reason);
  }
};

ClientManager::ClientManager(const ServerOptions& options, int rank, int ranks)
    : options_(options),
      rank_(rank),
      ranks_(ranks),
      address_(Address::resolve(options.address, rank)),
      auth_listener_(std::in_place, address_, Token::read(options.token_file)),
      worker_(std::make_shared<const ucx::Context>(ucx::Context::Needs{ucx::Context::Use::sockets})) {
  worker_.on_arrival([this](const ucx::Arrival& arrival) { receive(arrival); });
}

ClientManager::~ClientManager() {
  listener_.reset();
  worker_.on_arrival([](const ucx::Arrival&) {});
  for (const auto& [handle, client] : clients_) client->endpoint.reset();
}

int ClientManager::expect_client(std::uint64_t pass) {
  if (!listener_) {
    const Address any_port = address_.with_port(0);
    listener_.emplace(
        worker_, any_port.for_ucx(),
        [this](ucp_conn_request_h request, std::optional<std::uint64_t> id) { admit(request, id); });
  }
  passes_[pass] = clock_seconds() + kArrivalSeconds;
  return listener_->port();
}

void ClientManager::admit(ucp_conn_request_h request, std::optional<std::uint64_t> client_id) {
  if (!client_id || passes_.erase(*client_id) == 0 ||
      std::ssize(clients_) >= options_.max_connections + kTurnedAwayAtOnce) {
    return listener_->reject(request);
  }
  ucp_ep_params_t parameters{};
  parameters.field_mask = UCP_EP_PARAM_FIELD_CONN_REQUEST;
  parameters.conn_request = request;
  const auto client = std::make_shared<Client>();
  try {
    client->endpoint = std::make_unique<ucx::Endpoint>(worker_, parameters);
  } catch (const RunError&) {
    return;  // it has gone again, which is its own affair
  }
  clients_[client->endpoint->get()] = client;
}

void ClientManager::receive(const ucx::Arrival& arrival) {
  const auto found = clients_.find(arrival.reply_to);
  if (found == clients_.end() || found->second->state > Client::State::welcome) return;
  const std::shared_ptr<Client>& client = found->second;
  const std::optional<Header> header = Header::from(arrival);
  const Header::Kind kind = header ? header->kind : Header::Kind::welcome;
  if (header && (kind == Header::Kind::hello || header->is_request())) client->job = header->args.job;
  if (client->state == Client::State::stranger) {
    return kind == Header::Kind::hello ? greet(*client) : dismiss(*client, "say hello first");
  }
  if (header && header->is_request() && header->number >= client->next_number &&
      client->early.insert(header->number).second)
    return take_request(client, *header, arrival);
  if (kind == Header::Kind::ping) return client->outbox.send(*client->endpoint, *header);
  if (kind == Header::Kind::goodbye) {
    client->state = Client::State::left;
    return;
  }
  note_failure(client, client->next_number, "its client sent garbage");
  dismiss(*client, "that message makes no sense here");
}

void ClientManager::greet(Client& client) {
  const auto is_welcome = [](const auto& entry) { return entry.second->state == Client::State::welcome; };
  if (std::ranges::count_if(clients_, is_welcome) >= options_.max_connections) {
    return dismiss(client,
                   fmt::format("it has its limit of {}", counted(options_.max_connections, "connection")));
  }
  client.state = Client::State::welcome;
  client.outbox.send(*client.endpoint, {.kind = Header::Kind::welcome, .rank = rank_, .ranks = ranks_});
}

void ClientManager::take_request(const std::shared_ptr<Client>& client, const Header& header,
                                 const ucx::Arrival& arrival) {
  while (client->early.erase(client->next_number) > 0) ++client->next_number;
  if (const auto known = client->forewarnings.extract({header.number, header.args.job}))
    return client->refuse(header.number, known.mapped());
  if (dismiss_rivals(client, header.number)) return;
  Job job{.client = client,
          .number = header.number,
          .args = header.args,
          .is_uneven = header.kind == Header::Kind::uneven_request};
  try {
    make_room(job, arrival.bytes);
  } catch (const UsageError& obstacle) {
    client->refuse(header.number, obstacle.what());
    return note_failure(client, header.number, obstacle.what());
  }
  job.fetch = worker_.take(arrival, job.is_uneven ? job.counts.data() : job.input.data());
  enqueue(std::move(job));
}

/// If two clients under one job's name come to the same request, nothing tells which of them the other ranks'
/// data is for. Then both go. Returns whether that is so.
bool ClientManager::dismiss_rivals(const std::shared_ptr<Client>& client, std::uint64_t number) {
  const auto is_rival = [&](const auto& entry) {
    const std::shared_ptr<Client>& other = entry.second;
    const auto is_its_request = [&](const Job& job) { return job.client == other && job.number == number; };
    return other != client && other->state == Client::State::welcome && other->job == client->job &&
           (other->next_number == number || std::ranges::any_of(queue_, is_its_request));
  };
  const auto rival = std::ranges::find_if(clients_, is_rival);
  if (rival == clients_.end()) return false;
  const std::string reason = "two clients of one job claim the same rank; give each job a name of its own";
  for (Job& job : queue_) {
    if (job.client == rival->second || job.client == client) job.fault = reason;
  }
  note_failure(client, number, reason);
  dismiss(*client, reason);
  dismiss(*rival->second, reason);
  return true;
}

void ClientManager::enqueue(Job job) {
  const auto later = std::ranges::find_if(
      queue_, [&](const Job& other) { return other.client == job.client && other.number > job.number; });
  queue_.insert(later, std::move(job));
}

ClientManager::Job* ClientManager::first_job() {
  if (queue_.empty()) return nullptr;
  Job& first = queue_.front();
  if (first.is_uneven && !first.uneven && first.fault.empty() && first.fetch.status() == UCS_OK)
    read_counts(first);
  return first.client->early.contains(first.number) ? nullptr : &first;
}

void ClientManager::read_counts(Job& job) const {
  const RequestArgs& args = job.args;
  const std::size_t each = size_of(args.type);
  try {
    job.uneven = std::make_unique<UnevenRequest>(
        Collective(args.collective, ranks_, 1, args.root), rank_,
        std::span(reinterpret_cast<const std::ptrdiff_t*>(job.counts.data()), 2 * ranks_),
        Input(job.input.data(), job.input.size() / each, args.type),
        Output(job.output.data(), job.output.size() / each, args.type), args.op);
    if (job.uneven->output_count() * each != job.output.size())
      throw UsageError("its counts do not fill its output");
  } catch (const UsageError& obstacle) {
    job.client->refuse(job.number, job.fault = obstacle.what());
  }
}

/// It would hold the queue up for good: it collects no result, sends no data, or has skipped a request.
bool ClientManager::is_stalling(Client& client) const {
  const auto is_overdue = [&](const Job& job) {
    return job.client.get() == &client && clock_seconds() - job.arrived > options_.request_timeout;
  };
  return client.outbox.longest_wait() > options_.request_timeout ||
         std::ranges::any_of(abandoned_, is_overdue) ||
         (!queue_.empty() && is_overdue(queue_.front()) && client.early.contains(queue_.front().number));
}

/// Throws UsageError if it cannot.
void ClientManager::make_room(Job& job, std::size_t sent_bytes) {
  const RequestArgs& args = job.args;
  require_root(args.root, ranks_);
  const Collective collective(args.collective, ranks_, 1, args.root);
  if (args.count >
      options_.max_request_bytes / size_of(args.type) / (job.is_uneven ? 1 : collective.loop_chunks()))
    throw too_large(job);
  std::size_t held = std::ranges::count_if(queue_, [](const Job& other) { return other.buffer != nullptr; });
  for (const auto& [handle, client] : clients_) held += client->outbox.pending_results();
  if (held >= static_cast<std::size_t>(options_.max_queue))
    throw UsageError(
        fmt::format("the server's queue has its limit of {}", counted(options_.max_queue, "request")));
  if (job.is_uneven) return make_room_for_uneven(job, sent_bytes);

  const std::size_t block = args.count * size_of(args.type);
  const std::size_t input_bytes = collective.has_input(rank_) ? block * collective.input_size(rank_) : 0;
  const std::size_t output_bytes = collective.has_output(rank_) ? block * collective.output_size(rank_) : 0;
  if (sent_bytes != input_bytes)
    throw UsageError(
        fmt::format("{} needs {} bytes of input, not {}", to_string(args, false), input_bytes, sent_bytes));
  job.buffer = allocate(std::max(input_bytes, output_bytes));
  const std::size_t shared_block = input_bytes > 0 && output_bytes > 0 ? block : 0;
  job.input = {job.buffer->data() + shared_block * collective.input_start(rank_), input_bytes};
  job.output = {job.buffer->data() + shared_block * collective.output_start(rank_), output_bytes};
}

void ClientManager::make_room_for_uneven(Job& job, std::size_t sent_bytes) const {
  const std::size_t counts_bytes = 2 * sizeof(std::ptrdiff_t) * ranks_;
  const std::size_t each = size_of(job.args.type);
  if (sent_bytes < counts_bytes || (sent_bytes - counts_bytes) % each != 0)
    throw UsageError("it lacks its counts");
  if (std::cmp_greater(sent_bytes - counts_bytes, options_.max_request_bytes)) throw too_large(job);
  const std::size_t output_bytes = std::exchange(job.args.count, 0) * each;  // ranks differ in it
  job.buffer = allocate(sent_bytes + output_bytes);
  job.counts = {job.buffer->data(), counts_bytes};
  job.input = {job.buffer->data() + counts_bytes, sent_bytes - counts_bytes};
  job.output = {job.buffer->data() + sent_bytes, output_bytes};
}

UsageError ClientManager::too_large(const Job& job) const {
  return UsageError(fmt::format("{} is larger than the server's limit of {}",
                                to_string(job.args, job.is_uneven),
                                format_size(static_cast<double>(options_.max_request_bytes))));
}

/// The other ranks must hear of it in its turn. A flood of failures is cut off with its client.
void ClientManager::note_failure(const std::shared_ptr<Client>& client, std::uint64_t number,
                                 const std::string& fault) {
  if (queue_.size() > options_.max_queue + kMostForewarnings)
    return dismiss(*client, "too many of its requests have failed");
  enqueue({client, number, {.job = client->job}, fault});
}

void ClientManager::dismiss(Client& client, const std::string& reason) {
  if (client.state > Client::State::welcome) return;
  client.outbox.send_text(*client.endpoint, {.kind = Header::Kind::dismissal}, reason);
  client.state = Client::State::dismissed;
  client.deadline = clock_seconds() + kPartingSeconds;
}

void ClientManager::disconnect(const std::shared_ptr<Client>& client) {
  const bool vanished = std::exchange(client->state, Client::State::left) == Client::State::welcome;
  client->endpoint.reset();
  client->early.clear();
  bool had_requests = false;
  for (Job& job : queue_) {
    if (job.client != client) continue;
    had_requests = true;
    if (job.fault.empty()) job.fault = "its client vanished";
  }
  if (vanished && !had_requests) note_failure(client, client->next_number, "its client vanished");
}

bool ClientManager::progress() {
  bool happened = false;
  if (auth_listener_) auth_listener_->progress([this](std::uint64_t pass) { return expect_client(pass); });
  while (worker_.progress()) happened = true;
  std::erase_if(passes_, [](const auto& pass) { return clock_seconds() > pass.second; });
  if (passes_.empty()) listener_.reset();
  abandoned_.remove_if([](Job& job) { return job.fetch.status() != UCS_INPROGRESS; });
  for (auto entry = clients_.begin(); entry != clients_.end();) {
    const std::shared_ptr<Client> client = entry->second;
    if (is_stalling(*client))
      dismiss(*client, fmt::format("this client has stalled for {}", format_time(options_.request_timeout)));
    const bool is_over = client->endpoint->status() != UCS_OK || client->outbox.status() != UCS_OK ||
                         client->outbox.pending() > kMostUnsent || client->state == Client::State::left ||
                         (client->state != Client::State::welcome && clock_seconds() > client->deadline);
    entry = is_over ? clients_.erase(entry) : std::next(entry);
    if (is_over) disconnect(client);
  }
  return happened;
}

void ClientManager::answer() {
  const Job& job = queue_.front();
  if (job.client->state == Client::State::welcome) {
    job.client->outbox.send(*job.client->endpoint, {.kind = Header::Kind::result, .number = job.number},
                            {job.output.data(), job.output.size()}, job.buffer);
  }
  queue_.pop_front();
}

void ClientManager::refuse_first(const std::string& reason) {
  Job& job = abandoned_.emplace_back(std::move(queue_.front()));
  queue_.pop_front();
  if (job.fault.empty()) job.client->refuse(job.number, reason);
}

void ClientManager::fail(std::uint64_t number, const std::set<std::uint64_t>& names,
                         const std::string& reason) {
  if (!queue_.empty() && queue_.front().number == number && names.contains(queue_.front().args.job))
    return refuse_first(reason);
  for (const auto& [handle, client] : clients_) {
    for (const std::uint64_t name : names) {
      const bool may_belong = client->job == name || client->state == Client::State::stranger;
      if (may_belong && client->next_number <= number && client->forewarnings.size() < kMostForewarnings)
        client->forewarnings[{number, name}] = reason;
    }
  }
}

void ClientManager::dismiss_all(const std::string& reason) {
  auth_listener_.reset();
  listener_.reset();
  for (const auto& [handle, client] : clients_) dismiss(*client, reason);
  while (!clients_.empty()) {
    if (!progress()) sleep(kPartingSeconds / 10);
  }
}

}  // namespace collc::offload
