#include "runtime/core/election.h"

#include <gmock/gmock.h>

#include <deque>
#include <random>

namespace collc {
namespace {

/// Ranks on a network that delays and reorders messages, and loses some of those whose sender has died.
class Electorate {
 public:
  static constexpr double kStep = 0.01;

  Electorate(int size, double timeout, unsigned seed) : random_(seed) {
    for (int rank = 0; rank < size; ++rank) voters_.emplace_back(*this, rank, size, timeout);
  }

  void kill(int rank) { voters_[rank].state = State::dead; }
  void stop(int rank) { voters_[rank].state = State::stopped; }
  void resume(int rank) { voters_[rank].state = State::running; }
  const std::optional<std::set<int>>& outcome(int rank) const { return voters_[rank].outcome; }

  void step() {
    for (Letter& letter : std::exchange(under_way_, {})) {
      Voter& receiver = voters_[letter.to];
      if (voters_[letter.from].state == State::dead && random_() % 2 == 0) continue;
      if (receiver.state != State::running || random_() % 2 == 0) {
        under_way_.push_back(std::move(letter));
      } else if (const auto message = receiver.assembly.add({&receiver.ways[letter.from], letter.bytes})) {
        receiver.box.receive(receiver.ways[letter.from], *message);
      }
    }
    for (Voter& voter : voters_) {
      if (voter.state == State::running && !voter.outcome) voter.outcome = voter.election.advance(kStep);
    }
  }
  void run_for(double seconds) {
    for (int steps = static_cast<int>(seconds / kStep); steps > 0; --steps) step();
  }

 private:
  enum class State : std::uint8_t { running, stopped, dead };
  struct Letter {
    int from;
    int to;
    std::string bytes;
  };
  struct Way final : Peer {
    Way(Electorate& its_all, int sender, int receiver) : all(its_all), from(sender), to(receiver) {}

    void post(std::string message) override { all.under_way_.push_back({from, to, std::move(message)}); }
    std::optional<std::string> loss() override { return std::nullopt; }

    Electorate& all;
    int from;
    int to;
  };
  struct Voter final : Election::Ranks {
    Voter(Electorate& its_all, int rank, int size, double timeout)
        : all(its_all), election({1, rank, size, timeout}, {}, box, *this) {
      for (int peer = 0; peer < size; ++peer) ways.emplace_back(all, rank, peer);
    }

    void send(int rank, const ControlMessage& message) override { message.send_to(ways[rank]); }
    bool is_gone(int rank) override { return all.voters_[rank].state == State::dead; }

    Electorate& all;
    std::deque<Way> ways;
    MessageAssembly assembly;
    BallotBox box;
    Election election;
    State state = State::running;
    std::optional<std::set<int>> outcome;
  };

  std::mt19937 random_;
  std::deque<Voter> voters_;
  std::vector<Letter> under_way_;
};

TEST(Election, AllSurvivorsAgreeWhoeverDiesAtWhateverMoment) {
  int late_deaths = 0;
  for (unsigned seed = 0; seed < 500; ++seed) {
    std::mt19937 random(seed);
    const int size = 3 + static_cast<int>(random() % 8);
    Electorate ranks(size, 0, seed);
    std::set<int> dead;
    for (int deaths = 1 + static_cast<int>(random() % (size - 2)); deaths > 0; --deaths) {
      int leader = 0;
      while (dead.contains(leader)) ++leader;
      // Best of all just after the leader has decided, when only some have heard of it.
      const bool is_late = random() % 2 == 0;
      for (unsigned steps = is_late ? 1000 : random() % 40; steps > 0 && !ranks.outcome(leader); --steps)
        ranks.step();
      const int victim = is_late ? leader : static_cast<int>(random() % size);
      late_deaths += is_late ? 1 : 0;
      ranks.kill(victim);
      dead.insert(victim);
    }
    ranks.run_for(8);
    std::set<std::optional<std::set<int>>> outcomes;
    for (int rank = 0; rank < size; ++rank) {
      if (!dead.contains(rank)) outcomes.insert(ranks.outcome(rank));
    }
    ASSERT_EQ(outcomes.size(), 1) << "seed " << seed;
    EXPECT_THAT(*outcomes.begin(), ::testing::Optional(::testing::IsSubsetOf(dead))) << "seed " << seed;
  }
  EXPECT_GT(late_deaths, 100);
}

TEST(Election, ASilentLeaderIsLeftOutAndLearnsOfIt) {
  Electorate ranks(4, 1, 0);
  ranks.stop(0);
  ranks.run_for(3);
  ranks.resume(0);
  ranks.run_for(1);
  for (int rank = 0; rank < 4; ++rank) EXPECT_EQ(ranks.outcome(rank), std::set{0}) << rank;
}

TEST(Election, WithNoTimeOutItWaitsForALateRank) {
  Electorate ranks(3, 0, 0);
  ranks.stop(2);
  ranks.run_for(100);
  EXPECT_FALSE(ranks.outcome(0));
  ranks.resume(2);
  ranks.run_for(1);
  for (int rank = 0; rank < 3; ++rank) EXPECT_EQ(ranks.outcome(rank), std::set<int>()) << rank;
}

TEST(ControlMessages, ALongOneIsPutTogetherFromPostsInAnyOrder) {
  struct Collector final : Peer {
    void post(std::string message) override { posts.push_back(std::move(message)); }
    std::optional<std::string> loss() override { return std::nullopt; }

    std::vector<std::string> posts;
  } peer;
  std::string text(5000, ' ');
  std::ranges::generate(text, std::mt19937(1));
  ControlMessage{{ControlMessage::Kind::abort}, text}.send_to(peer);
  std::ranges::reverse(peer.posts);
  MessageAssembly assembly;
  for (const std::string& post : peer.posts) {
    EXPECT_LE(post.size(), Peer::kLongestPost);
    const std::optional<ControlMessage> message = assembly.add({&peer, post});
    EXPECT_EQ(message ? message->body : "", &post == &peer.posts.back() ? text : "");
  }
}

}  // namespace
}  // namespace collc
