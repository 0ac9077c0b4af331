#include <gtest/gtest.h>

#include <cstdlib>

#include "compiler/support/clock.h"
#include "runtime/transport/ucx/endpoint_table.h"

namespace collc::test {
namespace {

/// One side connects, and sends until its socket is full. Only then does the other connect back.
bool both_ways_work() {
  const ucx::Context::Needs needs{ucx::Context::Use::remote_ranks};
  EndpointTable first(1, needs);
  EndpointTable second(2, needs);
  first.peer(2).set_address(second.address());
  second.peer(1).set_address(first.address());
  for (EndpointTable* table : {&first, &second}) table->worker().on_arrival([](const ucx::Arrival&) {});
  const auto progress_for = [](double seconds, const std::vector<EndpointTable*>& tables, auto is_done) {
    for (const double end = clock_seconds() + seconds; clock_seconds() < end && !is_done();) {
      for (EndpointTable* table : tables) table->worker().progress();
    }
    return is_done();
  };
  const auto never = [] { return false; };

  ucx::Endpoint& there = first.peer(2).endpoint();
  progress_for(0.1, {&first, &second}, never);
  const std::vector<std::byte> data(30'000);
  while (there.send_at_once({}, data)) continue;
  ucx::Endpoint& back = second.peer(1).endpoint();
  progress_for(0.1, {&first}, never);
  std::array requests{there.send({}, {data.data(), data.size()}, UCP_AM_SEND_FLAG_EAGER),
                      back.send({}, {data.data(), data.size()}, UCP_AM_SEND_FLAG_EAGER)};
  return progress_for(30, {&first, &second},
                      [&] { return requests[0].status() == UCS_OK && requests[1].status() == UCS_OK; });
}

TEST(UcxEndpoints, ConnectWhileOneSocketIsFull) {
  const auto over_loopback = [] {
    setenv("UCX_TLS", "tcp", 1);
    setenv("UCX_NET_DEVICES", "lo", 1);
    std::_Exit(both_ways_work() ? 0 : 1);
  };
  EXPECT_EXIT(over_loopback(), ::testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace collc::test
