// Whom an offload server admits, and what the wire shows of that.
#include <poll.h>

#include <thread>

#include "compiler/support/descriptor.h"
#include "tests/runtime/offload_server.h"

namespace collc::test {
namespace {

using offload::Header;
using ::testing::HasSubstr;

/// A TCP port on loopback, whose first caller is served on a thread.
class OneCallPort {
 public:
  explicit OneCallPort(std::function<void(int caller)> serve)
      : socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    offload::Address address = loopback_at(1).with_port(0);
    auto* name = reinterpret_cast<sockaddr*>(&address.socket);
    if (bind(socket_.get(), name, address.length) != 0 || listen(socket_.get(), 1) != 0 ||
        getsockname(socket_.get(), name, &address.length) != 0)
      throw std::runtime_error("cannot listen on loopback");
    number_ = ntohs(reinterpret_cast<sockaddr_in*>(name)->sin_port);
    thread_ = std::jthread([this, serve = std::move(serve)] {
      pollfd calling{socket_.get(), POLLIN, 0};
      if (poll(&calling, 1, 30'000) == 1) serve(Descriptor(accept(socket_.get(), nullptr, nullptr)).get());
    });
  }

  int number() const { return number_; }

 private:
  Descriptor socket_;
  int number_ = 0;
  std::jthread thread_;
};

Descriptor call_port(int port) {
  Descriptor line(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const offload::Address address = loopback_at(port);
  EXPECT_EQ(::connect(line.get(), address.for_ucx().addr, address.length), 0);
  return line;
}

/// So many bytes, or fewer if the other side closes.
std::string hear_from(int line, std::size_t count) {
  std::string bytes(count, '\0');
  bytes.resize(std::max<ssize_t>(recv(line, bytes.data(), count, MSG_WAITALL), 0));
  return bytes;
}

struct Recording {
  std::string from_client;
  std::string from_server;
};

/// Passes bytes both ways until one side closes.
void relay(int client, int server_port, Recording& recording) {
  const Descriptor server = call_port(server_port);
  std::array<pollfd, 2> ends{{{client, POLLIN, 0}, {server.get(), POLLIN, 0}}};
  while (poll(ends.data(), ends.size(), 30'000) > 0) {
    const int from = ends[0].revents != 0 ? 0 : 1;
    const std::string byte = hear_from(ends[from].fd, 1);
    if (byte.empty() || !write_all(ends[1 - from].fd, byte)) return;
    (from == 0 ? recording.from_client : recording.from_server) += byte;
  }
}

TEST_F(Offload, RefusesStrangers) {
  serve();
  write("wrong", "guess");
  EXPECT_THAT(run(fmt::format("collrun submit --connect {} --token-file wrong --count 1", port_)),
              ExitsSaying(3, "refused the token"));
  offload::Admission guessed = admission_at(port_);
  ++guessed.pass;
  EXPECT_EQ(RawClient(guessed).say({.kind = Header::Kind::hello}, ""), "(the connection closed)");
  EXPECT_EQ(RawClient(port_).say({.kind = Header::Kind::request, .args = {.count = 1 << 20}}, ""),
            "say hello first");
  expect_service();
}

TEST_F(Offload, NothingOnTheWireIsTheTokenOrWorksTwice) {
  serve();
  std::array<Recording, 2> recordings;
  for (Recording& recording : recordings) {
    const OneCallPort tap([&](int client) { relay(client, port_, recording); });
    EXPECT_EQ(OffloadClient({std::to_string(tap.number()), path("token")}).size(), 2);
  }
  for (const auto& [from_client, from_server] : recordings) {
    ASSERT_EQ(from_client.size(), offload::kOpeningBytes + offload::Token::kProofBytes);
    EXPECT_THAT(from_client + from_server, ::testing::Not(HasSubstr("sesame")));
  }
  EXPECT_NE(recordings[0].from_client.substr(offload::kOpeningBytes),
            recordings[1].from_client.substr(offload::kOpeningBytes));

  const Descriptor replaying_client = call_port(port_);
  ASSERT_TRUE(write_all(replaying_client.get(), recordings[0].from_client));
  EXPECT_EQ(hear_from(replaying_client.get(), 1000).substr(offload::kOpeningBytes), std::string(2, '\0'));

  const OneCallPort replaying_server([&](int client) {
    EXPECT_TRUE(write_all(client, recordings[0].from_server));
    hear_from(client, 1000);
  });
  EXPECT_THAT(error_of<RunError>([&] { admission_at(replaying_server.number()); }),
              HasSubstr("does not have the token"));
  expect_service();
}

TEST_F(Offload, APassWorksOnce) {
  serve();
  const offload::Admission used = admission_at(port_);
  const offload::Admission keeps_the_listener_open = admission_at(port_);
  EXPECT_NE(used.pass, keeps_the_listener_open.pass);
  RawClient first(used);
  EXPECT_EQ(first.say({.kind = Header::Kind::hello}, ""), "");
  EXPECT_EQ(RawClient(used).say({.kind = Header::Kind::hello}, ""), "(the connection closed)");
}

TEST_F(Offload, TellsAnotherVersionSo) {
  serve();
  const Descriptor old_client = call_port(port_);
  ASSERT_TRUE(write_all(old_client.get(), "collc 1 open sesame"));
  ASSERT_EQ(shutdown(old_client.get(), SHUT_WR), 0);
  EXPECT_EQ(hear_from(old_client.get(), 1000), "collc 2 ");

  const OneCallPort old_server([](int client) { hear_from(client, offload::kOpeningBytes); });
  EXPECT_THAT(error_of<RunError>([&] { admission_at(old_server.number()); }),
              HasSubstr("is no collc server of this version"));
}

TEST_F(Offload, SurvivesBytesThatAreNotUcx) {
  serve();
  run(fmt::format(
      R"sh(for bytes in 'GET / HTTP/1.0\r\n\r\n' "$(printf '\\xff%.0s' $(seq 3000))" "$(printf '\\x00%.0s' $(seq 3000))" 'x'; do
  printf "$bytes" >/dev/tcp/127.0.0.1/{0} || true
done
head -c 100000 /dev/urandom >/dev/tcp/127.0.0.1/{0} || true; sleep 0.2)sh",
      port_));
  expect_service();
}

}  // namespace
}  // namespace collc::test
