#include <sstream>

#include "runtime/transport/ucx/handles.h"
#include "runtime/transport/ucx/log.h"

namespace collc::ucx {
namespace {

std::string printed_info(ucp_ep_h endpoint) {
  return printed_by([&](std::FILE* stream) { library().ucp_ep_print_info(endpoint, stream); });
}

}  // namespace

std::vector<std::span<const std::byte>> Payload::runs() const {
  if (type != ucp_dt_make_iov()) return {{static_cast<const std::byte*>(data), count}};
  std::vector<std::span<const std::byte>> all;
  for (const ucp_dt_iov_t& entry : std::span(static_cast<const ucp_dt_iov_t*>(data), count))
    all.emplace_back(static_cast<const std::byte*>(entry.buffer), entry.length);
  return all;
}

std::size_t Payload::bytes() const {
  std::size_t total = 0;
  for (const std::span<const std::byte> run : runs()) total += run.size();
  return total;
}

ucp_request_param_t Payload::parameters() const {
  ucp_request_param_t parameters{};
  parameters.op_attr_mask = UCP_OP_ATTR_FIELD_DATATYPE;
  parameters.datatype = type;
  parameters.memh = memory;
  if (memory != nullptr) parameters.op_attr_mask |= UCP_OP_ATTR_FIELD_MEMH;
  return parameters;
}

Endpoint::Endpoint(Worker& worker, ucp_ep_params_t parameters, bool handles_errors)
    : worker_(worker), handles_errors_(handles_errors) {
  const LogScope log;
  parameters.field_mask |= UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE | UCP_EP_PARAM_FIELD_ERR_HANDLER;
  parameters.err_mode = handles_errors ? UCP_ERR_HANDLING_MODE_PEER : UCP_ERR_HANDLING_MODE_NONE;
  parameters.err_handler.arg = &status_;
  parameters.err_handler.cb = [](void* status, ucp_ep_h, ucs_status_t cause) {
    *static_cast<ucs_status_t*>(status) = cause;
  };
  check(library().ucp_ep_create(worker.get(), &parameters, &handle_), "connect to a peer");
}

Endpoint::~Endpoint() {
  const LogScope log;
  ucp_request_param_t parameters{};
  if (!handles_errors_) {
    // UCX can then only close it once all is sent, which a lost peer prevents. So we do not wait.
    const Request closing(library().ucp_ep_close_nbx(handle_, &parameters));
    return;
  }
  parameters.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS;
  parameters.flags = UCP_EP_CLOSE_FLAG_FORCE;
  // A forced close needs nothing from the peer, and whatever its status, the endpoint is gone.
  for (Request closing(library().ucp_ep_close_nbx(handle_, &parameters)); closing.status() == UCS_INPROGRESS;)
    library().ucp_worker_progress(worker_.get());
  // UCX 1.22 leaves the end of an unfinished rendezvous to a callback, which must run before the worker goes.
  library().ucp_worker_progress(worker_.get());
}

Request Endpoint::send(std::span<const std::byte> header, const Payload& payload, std::uint32_t flags) {
  const LogScope log;
  ucp_request_param_t parameters = payload.parameters();
  parameters.op_attr_mask |= UCP_OP_ATTR_FIELD_FLAGS;
  if (!std::exchange(has_sent_, true)) parameters.op_attr_mask |= UCP_OP_ATTR_FLAG_NO_IMM_CMPL;
  parameters.flags = flags;
  return Request(library().ucp_am_send_nbx(handle_, 0, header.data(), header.size(), payload.data,
                                           payload.count, &parameters));
}

bool Endpoint::send_at_once(std::span<const std::byte> header, std::span<const std::byte> payload) {
  if (!has_sent_) return false;
  const LogScope log;
  ucp_request_param_t parameters{};
  parameters.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS | UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL;
  parameters.flags = UCP_AM_SEND_FLAG_EAGER;
  // Any other failure meets the send that follows.
  return Request(library().ucp_am_send_nbx(handle_, 0, header.data(), header.size(), payload.data(),
                                           payload.size(), &parameters))
             .status() == UCS_OK;
}

Request Endpoint::flush() {
  const ucp_request_param_t parameters{};
  return Request(library().ucp_ep_flush_nbx(handle_, &parameters));
}

double Endpoint::bandwidth_delay() const {
  constexpr std::size_t kLong = 1 << 20;
  const auto seconds_for = [&](std::size_t bytes) {
    const ucp_ep_evaluate_perf_param_t parameters{.field_mask = UCP_EP_PERF_PARAM_FIELD_MESSAGE_SIZE,
                                                  .message_size = bytes};
    ucp_ep_evaluate_perf_attr_t estimate{.field_mask = UCP_EP_PERF_ATTR_FIELD_ESTIMATED_TIME,
                                         .estimated_time = 0};
    return library().ucp_ep_evaluate_perf(handle_, &parameters, &estimate) == UCS_OK ? estimate.estimated_time
                                                                                     : 0;
  };
  const double latency = seconds_for(0);
  const double sending = seconds_for(kLong) - latency;
  return sending > 0 ? 2 * latency * kLong / sending : 0;
}

bool Endpoint::has_rdma_rendezvous() const {
  std::istringstream lines(printed_info(handle_));
  for (std::string line; std::getline(lines, line);) {
    if (line.find(" rma_bw#") != std::string::npos && line.find(":tcp/") == std::string::npos) return true;
  }
  return false;
}

std::string Endpoint::transports() const {
  // Each lane has a line like "#   lane[0]:  1:tcp/eth0.0 md[1] -> ...".
  std::istringstream words(printed_info(handle_));
  std::string found;
  for (std::string word; words >> word;) {
    if (!word.starts_with("lane[") || !(words >> word) || word.find('/') == std::string::npos) continue;
    const std::size_t start = word.find(':') + 1;
    const std::string lane = word.substr(start, word.rfind('.') - start);
    if (found.find(lane) == std::string::npos) found += (found.empty() ? "" : " ") + lane;
  }
  return found;
}

}  // namespace collc::ucx
