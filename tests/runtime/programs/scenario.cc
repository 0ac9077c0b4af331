// Whole programs, for what only a process's life shows. With RANK and RANKS set they run without MPI.
#include <collc/communicator.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <thread>
#include <vector>

namespace {

constexpr int kOwnExitCode = 7;

/// Static objects go last, after everything in main.
std::optional<collc::Communicator> lasting;
std::vector<int> lasting_data(300'000, 1);

bool uses_mpi() { return std::getenv("RANK") == nullptr; }

collc::Communicator connect() {
  if (uses_mpi()) return collc::Communicator(MPI_COMM_WORLD);
  return collc::Communicator(
      collc::DirectoryBootstrap(std::stoi(std::getenv("RANK")), std::stoi(std::getenv("RANKS")), "meeting"));
}

void require(bool condition) {
  if (!condition) throw std::logic_error("a wrong result");
}

/// Small and large messages between all pairs.
void work(collc::Communicator& ranks) {
  for (const std::size_t count : {1, 100, 65'536}) {
    std::vector<int> sent(count * ranks.size(), ranks.rank());
    std::vector<int> received(sent.size());
    for (int i = 0; i < 8; ++i) ranks.alltoall(sent, received);
    ranks.allreduce(received, received);
    require(received.back() == (ranks.size() - 1) * ranks.size());
  }
}

void run_work() {
  collc::Communicator world = connect();
  work(world);
  collc::Communicator half = world.split(world.rank() % 2);
  work(half);
  const collc::SharedBuffer<int> ones = world.allocate<int>(100'000);
  std::ranges::fill(ones, 1);
  world.allreduce(ones, ones);
  require(ones[99'999] == world.size());
  world.barrier();
  if (const char* command = std::getenv("THEN"); command != nullptr && world.rank() == 0)
    require(std::system(command) == 0);
  world.barrier();
}

/// What rank 0 does instead of joining the others, who wait in MPI.
void leave_alone(collc::Communicator& world, const std::function<void()>& leave) {
  world.allreduce(lasting_data, lasting_data);
  if (world.rank() == 0) leave();
  MPI_Barrier(MPI_COMM_WORLD);
}

void run_throw() {
  collc::Communicator world = connect();
  leave_alone(world, [] { throw kOwnExitCode; });
}

void run_throw_past_request() {
  collc::Communicator world = connect();
  leave_alone(world, [&] {
    const collc::Request request = world.start_allreduce(lasting_data, lasting_data);
    throw kOwnExitCode;
  });
}

void run_exit() {
  leave_alone(lasting.emplace(connect()), [] { std::exit(kOwnExitCode); });
}

void run_exit_with_request() {
  leave_alone(lasting.emplace(connect()), [] {
    static collc::Request request;
    std::jthread([] { request = lasting->start_allreduce(lasting_data, lasting_data); }).join();
    std::exit(kOwnExitCode);
  });
}

void run_fork() {
  lasting.emplace(connect());
  const collc::SharedBuffer<int> buffer = lasting->allocate<int>(10);
  static collc::Request request;
  request = lasting->start_allreduce(lasting_data, lasting_data);
  if (fork() == 0) {
    try {
      request.wait();
    } catch (const collc::UsageError&) {
      std::exit(0);
    }
    std::exit(1);
  }
  int status = -1;
  require(wait(&status) > 0 && status == 0);
  request.wait();
  work(*lasting);
}

void run_last_call() {
  collc::Communicator world = connect();
  std::vector<int> data(world.rank() == 0 ? 0 : 100);
  world.allreduce(data, data);
}

void run_last_broadcast() {
  collc::Communicator world = connect();
  world.barrier();
  std::vector<int> data(world.rank() == 0 ? 100 : 0);
  world.broadcast(data, 0);
  if (world.rank() != 0) std::this_thread::sleep_for(std::chrono::milliseconds(300));
}

/// The root is gone before the others look for its message.
void run_root_exits() {
  collc::Communicator world = connect();
  world.barrier();
  std::vector<int> data(1000, world.rank());
  if (world.rank() != 0) std::this_thread::sleep_for(std::chrono::milliseconds(2500));
  world.broadcast(data, 0);
  require(data.back() == 0);
}

void run_peer_dies() {
  collc::Communicator world = connect();
  world.barrier();
  if (world.rank() == 1) std::_Exit(0);
  world.barrier();
}

/// Over a network, the loss shows while a call is started, and not while one waits.
void run_peer_is_dead() {
  collc::Communicator world = connect();
  if (world.rank() == 1) std::_Exit(0);
  std::this_thread::sleep_for(std::chrono::milliseconds(300));
  const collc::Request first = world.start_barrier();
  world.barrier();
}

/// The parent collects its child only after its call.
void run_child_dies() {
  const int rank = fork() == 0 ? 1 : 0;
  collc::Communicator world(collc::DirectoryBootstrap(rank, 2, "meeting"));
  world.barrier();
  if (rank == 1) std::_Exit(0);
  world.barrier();
}

/// Rank 0 leaves many communicators for MPI_Finalize. Of the others, only one ever waits for it.
void run_throw_to_finalize() {
  std::vector<collc::Communicator> all;
  std::generate_n(std::back_inserter(all), 20, connect);
  if (all[0].rank() == 0) throw collc::UsageError("rank 0 gives up");
  std::vector<int> own(1);
  std::vector<int> gathered(all[0].size());
  all.back().gather(own, gathered, 2);
}

/// Some ranks have finished and gone while others, which sent to them without a copy, wait for rank 0.
void run_neighbours_exit() {
  collc::Communicator world = connect();
  const collc::LoadedSchedule halo = world.load("halo/exchange");
  const collc::SharedBuffer<float> edges = world.allocate<float>(8000);
  std::vector<float> received(edges.size());
  if (world.rank() == 0) std::this_thread::sleep_for(std::chrono::milliseconds(700));
  world.run(halo, edges, received);
}

/// Two ranks fill many slots and exit, which the other two must not notice.
void run_others_outgrow() {
  collc::Communicator world = connect();
  collc::Communicator pair = world.split(world.rank() / 2);
  if (world.rank() >= 2) {
    std::this_thread::sleep_for(std::chrono::milliseconds(500 * world.rank()));
    return pair.barrier();
  }
  constexpr int kAtOnce = 100;
  std::vector<collc::Communicator> all;
  std::generate_n(std::back_inserter(all), kAtOnce, [&] { return pair.split(0); });
  std::vector<std::vector<int>> data(kAtOnce, std::vector<int>(1 << 17, 1));
  std::vector<collc::Request> requests(kAtOnce);
  if (world.rank() == 1) std::this_thread::sleep_for(std::chrono::milliseconds(200));
  for (int i = 0; i < kAtOnce; ++i) requests[i] = all[i].start_allreduce(data[i], data[i]);
  requests.clear();
  require(std::ranges::all_of(data, [](const std::vector<int>& each) { return each.back() == 2; }));
}

/// Rank 0 leaves by an exception, and so says goodbye to all, when they have exited.
void run_late_goodbye() {
  try {
    const collc::Communicator world = connect();
    if (world.rank() != 0) return;
    std::this_thread::sleep_for(std::chrono::seconds(1));
    throw collc::UsageError("rank 0 gives up");
  } catch (const collc::UsageError&) {
  }
}

/// A broadcast times out because a rank is only late: with its data stuck on the way, or with its destination
/// posted. Its buffer is unmapped at once, so any later use of it would crash.
template <int kLateRank>
void run_late_after_time_out() {
  collc::Communicator world = connect();
  collc::Communicator impatient(MPI_COMM_WORLD, {.timeout = std::chrono::milliseconds(300)});
  world.barrier();
  if (world.rank() == kLateRank) std::this_thread::sleep_for(std::chrono::seconds(1));
  try {
    std::vector<int> data(16'000'000);
    impatient.broadcast(data, 0);
  } catch (const collc::RunError&) {
    std::puts("the impatient one failed");
  }
  world.barrier();
}

/// As a container's profile may.
void forbid_cross_memory_attach() {
  std::array<sock_filter, 5> program{{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                                      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 2, 0),
                                      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_writev, 1, 0),
                                      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
                                      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM)}};
  const sock_fprog filter{program.size(), program.data()};
  require(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
          prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
}

/// Each rank loses the kernel's copies at another time.
void run_kernel_forbids_copies() {
  collc::Communicator world = connect();
  std::vector<int> data(std::size_t{65'536} * world.size());
  std::vector<int> received(data.size());
  for (int round = 0; round < 60; ++round) {
    if (round == 20 * world.rank() + 5) forbid_cross_memory_attach();
    std::ranges::fill(data, world.rank() == round % 2 ? round : -1);
    world.broadcast(data, round % 2);
    world.alltoall(data, received);
    require(std::ranges::count(received, round) == std::ssize(received));
  }
}

/// Sums whose last bits depend on the order of their terms.
void run_print_sums() {
  collc::Communicator world = connect();
  std::vector<float> terms(std::size_t{16} * world.size());
  for (std::size_t i = 0; i < terms.size(); ++i)
    terms[i] = 1000.0F / static_cast<float>(1 + (i * 7 + 13) * (world.rank() + 3) % 101);
  std::vector<float> sums(terms.size());
  const auto print = [&] {
    if (world.rank() == world.size() - 2)
      std::ranges::for_each(sums, [](float sum) { std::printf("%a\n", sum); });
  };
  world.allreduce(terms, sums);
  print();
  world.allreduce(terms, sums, collc::ReduceOp::avg);
  print();
  world.reduce(terms, sums, world.size() - 2);
  print();
  world.scan(terms, sums);
  print();
  world.exscan(terms, sums);
  print();
  sums.resize(16);
  world.reduce_scatter(terms, sums);
  print();
}

void run_work_through_slots() {
  forbid_cross_memory_attach();
  run_work();
}

/// Rank 1 comes 20 ms late to each of ten sums, and rank 2 to a broadcast of its own and to a message.
void run_late_ranks() {
  collc::Communicator world = connect();
  const auto dawdle = [&](int rank) {
    std::this_thread::sleep_for(std::chrono::milliseconds(world.rank() == rank ? 20 : 0));
  };
  std::vector<float> data(256);
  for (int call = 0; call < 10; ++call) {
    world.barrier();
    dawdle(1);
    call % 2 == 0 ? world.allreduce(data, data) : world.start_allreduce(data, data).wait();
  }
  dawdle(2);
  world.broadcast(data, 2);
  dawdle(2);
  if (world.rank() == 2) world.send(data, 0);
  if (world.rank() == 0) world.receive(data, 2);
  world.barrier();
  if (std::getenv("KILLED") != nullptr) raise(SIGKILL);
}

void run_wait_for_go() {
  collc::Communicator world = connect();
  while (world.rank() == 1 && access("go", F_OK) != 0)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  world.barrier();
}

void run_threads_as_ranks() {
  constexpr int kRanks = 3;
  std::vector<std::jthread> threads;
  threads.reserve(kRanks);
  for (int rank = 0; rank < kRanks; ++rank) {
    threads.emplace_back([rank] {
      collc::Communicator world(collc::DirectoryBootstrap(rank, kRanks, "meeting"));
      work(world);
    });
  }
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, void (*)()> scenarios{{"work", run_work},
                                                    {"throw", run_throw},
                                                    {"throw-past-request", run_throw_past_request},
                                                    {"exit", run_exit},
                                                    {"exit-with-request", run_exit_with_request},
                                                    {"fork", run_fork},
                                                    {"last-call", run_last_call},
                                                    {"last-broadcast", run_last_broadcast},
                                                    {"root-exits", run_root_exits},
                                                    {"peer-dies", run_peer_dies},
                                                    {"peer-is-dead", run_peer_is_dead},
                                                    {"child-dies", run_child_dies},
                                                    {"throw-to-finalize", run_throw_to_finalize},
                                                    {"neighbours-exit", run_neighbours_exit},
                                                    {"others-outgrow", run_others_outgrow},
                                                    {"late-goodbye", run_late_goodbye},
                                                    {"late-ranks", run_late_ranks},
                                                    {"print-sums", run_print_sums},
                                                    {"work-through-slots", run_work_through_slots},
                                                    {"late-receiver", run_late_after_time_out<1>},
                                                    {"late-sender", run_late_after_time_out<0>},
                                                    {"kernel-forbids-copies", run_kernel_forbids_copies},
                                                    {"wait-for-go", run_wait_for_go},
                                                    {"threads-as-ranks", run_threads_as_ranks}};
  if (uses_mpi()) MPI_Init(&argc, &argv);
  int code = 0;
  try {
    scenarios.at(argv[1])();
  } catch (const collc::Error& error) {
    std::fprintf(stderr, "caught: %s\n", error.what());
    code = 3;
  } catch (int own_code) {
    MPI_Abort(MPI_COMM_WORLD, own_code);
  }
  if (uses_mpi()) MPI_Finalize();
  return code;
}
