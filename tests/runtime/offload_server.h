// An offload server for a test, and clients of it.
#pragma once

#include <fmt/core.h>

#include <random>

#include "collc/offload.h"
#include "runtime/offload/handshake.h"
#include "runtime/offload/outbox.h"
#include "tests/support/process.h"
#include "tests/support/schedules.h"

namespace collc::test {

inline offload::Address loopback_at(int port) { return offload::Address::resolve(std::to_string(port), 0); }

inline offload::Admission admission_at(int port) {
  return authenticate(loopback_at(port), offload::Token("open sesame"), 30);
}

/// A client that is past the handshake, and says whatever a test wants.
class RawClient {
 public:
  explicit RawClient(int port) : RawClient(admission_at(port)) {}
  explicit RawClient(const offload::Admission& admission)
      : worker_(std::make_shared<const ucx::Context>(ucx::Context::Needs{ucx::Context::Use::sockets}),
                admission.pass) {
    ucp_ep_params_t parameters{};
    parameters.field_mask = UCP_EP_PARAM_FIELD_FLAGS | UCP_EP_PARAM_FIELD_SOCK_ADDR;
    parameters.flags = UCP_EP_PARAMS_FLAGS_CLIENT_SERVER | UCP_EP_PARAMS_FLAGS_SEND_CLIENT_ID;
    parameters.sockaddr = admission.listener.for_ucx();
    endpoint_ = std::make_unique<ucx::Endpoint>(worker_, parameters);
    worker_.on_arrival([this](const ucx::Arrival& arrival) {
      heard_.emplace(static_cast<const char*>(arrival.data), arrival.bytes);
    });
  }

  /// Returns the text of the answer.
  std::string say(const offload::Header& header, std::string text) {
    outbox_.send_text(*endpoint_, header, std::move(text));
    for (heard_.reset(); !heard_ && endpoint_->status() == UCS_OK;) worker_.progress();
    return heard_.value_or("(the connection closed)");
  }

  /// Does not wait. Of a large request, only the announcement leaves.
  void post(const offload::Header& header, std::string text) {
    outbox_.send_text(*endpoint_, header, std::move(text));
  }

 private:
  ucx::Worker worker_;
  offload::Outbox outbox_;
  std::optional<std::string> heard_;
  std::unique_ptr<ucx::Endpoint> endpoint_;  ///< last, since messages still arrive while it closes
};

/// Two server ranks on loopback.
class Offload : public InDirectory {
 protected:
  Offload() {
    setenv("UCX_NET_DEVICES", "lo", 1);
    write("token", "open sesame\n");
  }
  ~Offload() override {
    run("kill $(cat pid0 pid1) || true; for i in $(seq 100); do [ -s code ] && break; sleep 0.05; done");
  }

  void serve(const std::string& options = "") {
    for (std::random_device random; read("log").find("listening on") == std::string::npos;) {
      ASSERT_EQ(read("log").empty(), read("log").find("the port is taken") == std::string::npos)
          << read("log");
      port_ = 20'000 + static_cast<int>(random() % 10'000);
      run(
          fmt::format("rm -f code; (set +e; timeout 200 mpirun -n 2 bash -c 'echo $$ "
                      ">pid$OMPI_COMM_WORLD_RANK; exec collrun serve --listen {} "
                      "--token-file token {}' >log 2>&1; echo $? >code) >/dev/null 2>&1 &\n"
                      "until grep -qs 'listening on' log || [ -s code ]; do sleep 0.02; done",
                      port_, options));
    }
  }

  OffloadClient connect(int rank, double timeout = 30, const std::string& job = "") const {
    return OffloadClient({fmt::format("127.0.0.1:{}", port_), path("token"), rank,
                          std::chrono::duration<double>(timeout), job});
  }

  void expect_service() const {
    std::array<OffloadClient, 2> clients{connect(0), connect(1)};
    expect_service(clients);
  }

  static void expect_service(std::array<OffloadClient, 2>& clients) {
    std::vector<std::vector<int>> data(2, std::vector<int>(100'000, 3));
    Ticket first = clients[0].submit("allreduce", data[0], data[0]);
    clients[1].submit("allreduce", data[1], data[1]).wait();
    first.wait();
    EXPECT_THAT(data, ::testing::Each(::testing::Each(6)));
  }

  /// Why rank 0's request fails, if `trouble` happens once it is made.
  std::string reason_when(const std::function<void()>& trouble, std::size_t count = 1000) const {
    OffloadClient client = connect(0);
    std::vector<float> data(count);
    Ticket ticket = client.submit("allreduce", data, data);
    trouble();
    return error_of<RunError>([&] { ticket.wait(); });
  }

  int port_ = 0;
};

}  // namespace collc::test
