// The context, the worker and its requests.
#include <fmt/core.h>
#include <poll.h>

#include <cstdlib>
#include <cstring>
#include <utility>

#include "collc/error.h"
#include "runtime/transport/ucx/handles.h"

namespace collc::ucx {
namespace {

/// UCX warns of a setting for a transport that UCX_TLS leaves out.
bool may_use_shared_memory() {
  const char* setting = std::getenv("UCX_TLS");
  if (setting == nullptr) return true;
  const bool excludes = *setting == '^';
  const std::string list = fmt::format(",{},", setting + (excludes ? 1 : 0));
  const auto lists = [&](std::string_view name) {
    return list.find(fmt::format(",{},", name)) != std::string::npos;
  };
  if (lists("all") || lists("sm") || lists("shm") || lists("mm")) return !excludes;
  return excludes ? !lists("sysv") || !lists("posix") : lists("sysv") || lists("posix");
}

}  // namespace

void check(ucs_status_t status, std::string_view action) {
  if (status != UCS_OK)
    throw RunError(fmt::format("UCX could not {}: {}", action, ucs_status_string(status)));
}

Context::Context(Use use) : handle_(nullptr, ucp_cleanup) {
  ucp_config_t* raw_config = nullptr;
  check(ucp_config_read(nullptr, nullptr, &raw_config), "read its UCX_* settings");
  const std::unique_ptr<ucp_config_t, void (*)(ucp_config_t*)> config(raw_config, ucp_config_release);
  // Without this, asking to be told of lost peers silently moves a host's own traffic to TCP.
  if (use == Use::ranks && std::getenv("UCX_MM_ERROR_HANDLING") == nullptr && may_use_shared_memory()) {
    check(ucp_config_modify(config.get(), "MM_ERROR_HANDLING", "y"),
          "turn on error handling in shared memory");
  }

  ucp_params_t parameters{};
  parameters.field_mask = UCP_PARAM_FIELD_FEATURES | UCP_PARAM_FIELD_MT_WORKERS_SHARED;
  parameters.features = UCP_FEATURE_AM | UCP_FEATURE_TAG | UCP_FEATURE_RMA | UCP_FEATURE_WAKEUP;
  parameters.mt_workers_shared = 1;
  ucp_context_h context = nullptr;
  check(ucp_init(&parameters, config.get(), &context), "start (are UCX_TLS and UCX_NET_DEVICES right?)");
  handle_.reset(context);
}

Request::Request(ucs_status_ptr_t result) : status_(UCS_PTR_STATUS(result)) {
  if (UCS_PTR_IS_PTR(result)) handle_.reset(result);
}

ucs_status_t Request::status() {
  if (handle_ && (status_ = ucp_request_check_status(handle_.get())) != UCS_INPROGRESS) handle_.reset();
  return status_;
}

Worker::Worker(std::shared_ptr<const Context> context, std::uint64_t client_id)
    : context_(std::move(context)), handle_(nullptr, ucp_worker_destroy) {
  ucp_worker_params_t parameters{};
  parameters.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE | UCP_WORKER_PARAM_FIELD_CLIENT_ID;
  parameters.client_id = client_id;
  parameters.thread_mode = UCS_THREAD_MODE_SERIALIZED;
  ucp_worker_h worker = nullptr;
  check(ucp_worker_create(context_->get(), &parameters, &worker), "create a worker");
  handle_.reset(worker);
}

std::string Worker::address() const {
  ucp_address_t* raw = nullptr;
  std::size_t bytes = 0;
  check(ucp_worker_get_address(get(), &raw, &bytes), "tell its address");
  const auto release = [&](ucp_address_t* address) { ucp_worker_release_address(get(), address); };
  const std::unique_ptr<ucp_address_t, decltype(release)> address(raw, release);
  return {reinterpret_cast<const char*>(raw), bytes};
}

void Worker::on_arrival(std::function<void(const Arrival&)> handler) {
  handler_ = std::move(handler);
  ucp_am_handler_param_t parameters{};
  parameters.field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_FLAGS |
                          UCP_AM_HANDLER_PARAM_FIELD_CB | UCP_AM_HANDLER_PARAM_FIELD_ARG;
  parameters.flags = UCP_AM_FLAG_WHOLE_MSG;
  parameters.cb = receive;
  parameters.arg = this;
  check(ucp_worker_set_am_recv_handler(get(), &parameters), "set a handler for active messages");
}

ucs_status_t Worker::receive(void* self, const void* header, std::size_t header_bytes, void* data,
                             std::size_t bytes, const ucp_am_recv_param_t* details) noexcept {
  Worker& worker = *static_cast<Worker*>(self);
  const bool can_reply = (details->recv_attr & UCP_AM_RECV_ATTR_FIELD_REPLY_EP) != 0;
  worker.fetched_ = false;
  worker.guard([&] {
    worker.handler_({{static_cast<const std::byte*>(header), header_bytes},
                     data,
                     bytes,
                     (details->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV) != 0,
                     can_reply ? details->reply_ep : nullptr});
  });
  return worker.fetched_ ? UCS_INPROGRESS : UCS_OK;
}

Request Worker::take(const Arrival& arrival, std::byte* destination) {
  if (!arrival.rendezvous) {
    if (arrival.bytes > 0) std::memcpy(destination, arrival.data, arrival.bytes);
    return {};
  }
  const ucp_request_param_t parameters{};
  fetched_ = true;
  return Request(ucp_am_recv_data_nbx(get(), arrival.data, destination, arrival.bytes, &parameters));
}

bool Worker::progress() {
  const bool happened = ucp_worker_progress(get()) > 0;
  if (thrown_) std::rethrow_exception(std::exchange(thrown_, nullptr));
  return happened;
}

void Worker::wake() { check(ucp_worker_signal(get()), "wake a worker"); }

void Worker::sleep(double seconds) {
  pollfd events{.fd = -1, .events = POLLIN, .revents = 0};
  check(ucp_worker_get_efd(get(), &events.fd), "give a descriptor to sleep on");
  const ucs_status_t armed = ucp_worker_arm(get());
  if (armed == UCS_ERR_BUSY) return;
  check(armed, "prepare to sleep");
  const auto nanoseconds = static_cast<long>(seconds * 1e9);
  const timespec limit{nanoseconds / 1'000'000'000, nanoseconds % 1'000'000'000};
  if (ppoll(&events, 1, &limit, nullptr) < 0 && errno != EINTR) {
    throw RunError(fmt::format("cannot wait for UCX: {}", std::generic_category().message(errno)));
  }
}

}  // namespace collc::ucx
