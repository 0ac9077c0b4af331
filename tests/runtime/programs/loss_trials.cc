// Seeded trials in which a random rank is killed or stopped at a random moment. Each process that mpirun
// starts only forks the ranks, so that mpirun sees none of them die.
//
//   loss_trials FIRST_SEED TRIALS
#include <collc/communicator.h>
#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <random>
#include <thread>

namespace {

using Seconds = std::chrono::duration<double>;

constexpr Seconds kTimeout(2);

double now() { return Seconds(std::chrono::steady_clock::now().time_since_epoch()).count(); }

void require(bool condition, const std::string& otherwise) {
  if (!condition) throw std::logic_error(otherwise);
}

/// All processes draw the same.
struct Trial {
  Trial(int its_seed, int processes)
      : seed(its_seed), folder(fmt::format("trial-{}", seed)), members(processes) {
    std::mt19937 random(seed);
    const auto below = [&](std::size_t limit) { return static_cast<int>(random() % limit); };
    std::iota(members.begin(), members.end(), 0);
    std::ranges::shuffle(members, random);
    members.resize(3 + below(processes - 2));
    victim = below(members.size());
    stops = below(2) == 0;
    delay = Seconds(below(100'000) * 1e-6);
    if (members.size() > 3 && below(3) == 0) {
      // The first of the rest leads the agreement, so its loss is the hardest.
      second_victim = below(2) == 0 ? (victim == 0 ? 1 : 0) : (victim + 1 + below(size() - 1)) % size();
      second_delay_us = 1 + below(5000);
    }
  }

  int size() const { return static_cast<int>(members.size()); }
  void mark(const std::string& name, double value = 0) const {
    std::ofstream(folder / (name + ".part")) << fmt::format("{}", value);
    std::filesystem::rename(folder / (name + ".part"), folder / name);
  }
  double await(const std::string& name) const {
    double value = 0;
    while (!(std::ifstream(folder / name) >> value)) std::this_thread::sleep_for(Seconds(0.005));
    return value;
  }

  int seed;
  std::filesystem::path folder;
  std::vector<int> members;  ///< the ranks in the world
  int victim;
  bool stops;
  Seconds delay;
  int second_victim = -1;  ///< it dies while the others agree
  int second_delay_us = 0;
};

void make_a_checked_call(collc::Communicator& ranks, std::mt19937& random) {
  const std::size_t count = std::size_t{1} << random() % 18;
  const int value = static_cast<int>(random() % 1000);
  const int size = ranks.size();
  const auto all_are = [](const auto& data, int expected) {
    require(std::ranges::count(data, expected) == std::ssize(data), "wrong data");
  };
  std::vector<int> data(count, value + ranks.rank());
  std::vector<int> more(count, 1);
  if (const unsigned kind = random() % 4; kind == 0) {
    const int root = value % size;
    ranks.broadcast(data, root);
    all_are(data, value + root);
  } else if (kind == 1) {
    const std::size_t block = count / size + 1;
    data.resize(block * size, data[0]);
    more.resize(block * size);
    ranks.alltoall(data, more);
    for (int source = 0; source < size; ++source)
      all_are(std::span(more).subspan(source * block, block), value + source);
  } else {
    collc::Request other = kind == 2 ? ranks.start_allreduce(more, more) : collc::Request();
    ranks.allreduce(data, data);
    other.wait();
    all_are(data, size * value + size * (size - 1) / 2);
    all_are(more, kind == 2 ? size : 1);
  }
}

void work_until_the_error(collc::Communicator& ranks, const Trial& trial) {
  try {
    ranks.barrier();
    if (ranks.rank() == trial.victim) trial.mark("ready");
    for (std::mt19937 random(trial.seed);;) make_a_checked_call(ranks, random);
  } catch (const collc::RunError& error) {
    if (ranks.rank() == trial.victim) return;
    const double seconds = now() - trial.await("struck") - (trial.stops ? kTimeout.count() : 0);
    const std::string_view message = error.what();
    const std::string_view headline = message.substr(0, message.find('\n'));
    require(error.absent_rank() == trial.victim &&
                headline.find(fmt::format("rank {} ", trial.members[trial.victim])) != std::string::npos &&
                headline.find(fmt::format("pid {})", trial.await("pid"))) != std::string::npos,
            error.what());
    require(std::filesystem::exists(message.substr(message.rfind(' ') + 1)), error.what());
    fmt::print("named after {:.3f} s, in trial {}{}\n", seconds, trial.seed,
               error.is_echo() ? "" : ", found here");
    std::fflush(stdout);
  }
}

void go_on(collc::Communicator ranks, const Trial& trial) {
  std::vector<int> expected;
  for (int rank = 0; rank < trial.size(); ++rank) {
    if (rank != trial.victim && rank != trial.second_victim) expected.push_back(trial.members[rank]);
  }
  const bool is_next_to_die = ranks.rank() == trial.second_victim;
  if (is_next_to_die) {
    for (int rank = 0; rank < trial.size(); ++rank)
      rank != trial.victim ? void(trial.await(fmt::format("told-{}", rank))) : void();
    ualarm(trial.second_delay_us, 0);
  }
  for (int attempt = 0; attempt < 3; ++attempt) {
    ranks = ranks.shrink();
    if (is_next_to_die) pause();
    try {
      std::vector<int> sum(5000, trial.members.at(0));
      sum[0] = ranks.world_ranks()[ranks.rank()];
      ranks.allreduce(sum, sum);
      require(ranks.world_ranks() == expected, "the wrong ranks go on");
      require(sum[0] == std::reduce(expected.begin(), expected.end()) &&
                  sum.back() == trial.members[0] * ranks.size(),
              "a wrong sum after the shrink");
      return;
    } catch (const collc::RunError& error) {
      require(trial.second_victim >= 0, error.what());
    }
  }
  require(false, "the survivors never agree");
}

void run_rank(const Trial& trial, int rank) {
  collc::Communicator ranks(collc::DirectoryBootstrap(rank, trial.size(), trial.folder / "meeting"),
                            {.timeout = trial.stops ? kTimeout : Seconds(0)});
  work_until_the_error(ranks, trial);
  trial.mark(fmt::format("told-{}", rank));
  if (rank != trial.victim) {
    go_on(std::move(ranks), trial);
    trial.mark(fmt::format("gone-on-{}", rank));
    return void(trial.await(fmt::format("ended-{}", trial.victim)));
  }
  try {
    static_cast<void>(ranks.shrink());
  } catch (const collc::RunError&) {
    return;
  }
  require(false, "the stopped rank has come back into a communicator");
}

void strike(const Trial& trial, pid_t victim) {
  trial.mark("pid", victim);
  trial.await("ready");
  std::this_thread::sleep_for(trial.delay);
  trial.mark("struck", now());
  kill(victim, trial.stops ? SIGSTOP : SIGKILL);
  if (!trial.stops) return;
  for (int rank = 0; rank < trial.size(); ++rank) {
    if (rank != trial.victim && rank != trial.second_victim) trial.await(fmt::format("gone-on-{}", rank));
  }
  kill(victim, SIGCONT);
}

bool supervise(const Trial& trial, int rank) {
  const pid_t child = fork();
  if (child == 0) {
    try {
      run_rank(trial, rank);
    } catch (const std::exception& error) {
      fmt::print(stderr, "trial {}, rank {} of {}, victim {}: {}\n", trial.seed, rank, trial.size(),
                 trial.victim, error.what());
      std::exit(1);
    }
    std::exit(0);
  }
  if (rank == trial.victim) strike(trial, child);
  int status = 0;
  waitpid(child, &status, 0);
  trial.mark(fmt::format("ended-{}", rank));
  const int expected = rank == trial.second_victim            ? SIGALRM
                       : rank == trial.victim && !trial.stops ? SIGKILL
                                                              : 0;
  if (status != expected)
    fmt::print(stderr, "trial {}: rank {} has ended with status {}\n", trial.seed, rank, status);
  return status == expected;
}

int number_in(const char* variable) {
  const char* text = std::getenv(variable);
  return text != nullptr ? std::stoi(text) : 0;
}

}  // namespace

int main(int /*argc*/, char** argv) try {
  const int first = std::stoi(argv[1]);
  for (int seed = first; seed < first + std::stoi(argv[2]); ++seed) {
    const Trial trial(seed, number_in("OMPI_COMM_WORLD_SIZE"));
    std::filesystem::create_directories(trial.folder);
    const auto own = std::ranges::find(trial.members, number_in("OMPI_COMM_WORLD_RANK"));
    if (own != trial.members.end() && !supervise(trial, static_cast<int>(own - trial.members.begin())))
      return 1;
    for (int rank = 0; rank < trial.size(); ++rank) trial.await(fmt::format("ended-{}", rank));
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
