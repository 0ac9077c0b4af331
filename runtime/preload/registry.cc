// Ties our state to communicators through MPI's attributes,
// whose callbacks tell of MPI_Comm_free and MPI_Finalize.
#include <fmt/core.h>

#include <atomic>
#include <mutex>

#include "compiler/support/text.h"
#include "runtime/core/environment.h"
#include "runtime/mpi/mpi_bootstrap.h"
#include "runtime/preload/preload.h"

namespace collc::preload {
namespace {

/// Rises whenever a communicator goes, since MPI may then give its handle to another.
std::atomic<std::uint64_t> generation{1};

class Registry {
 public:
  /// Never destroyed: a program may exit without MPI_Finalize.
  static Registry& instance() {
    static auto* registry = new Registry;
    return *registry;
  }

  CommState* find_or_make(MPI_Comm communicator) {
    int running = 0;
    if (communicator == MPI_COMM_NULL || PMPI_Initialized(&running) != MPI_SUCCESS || running == 0 || closed_)
      return nullptr;
    std::call_once(opened_, [this] { open(); });
    void* known = nullptr;
    int found = 0;
    if (PMPI_Comm_get_attr(communicator, key_, &known, &found) != MPI_SUCCESS) return nullptr;
    if (found != 0) return static_cast<CommState*>(known);

    // Collective, so not under the lock.
    auto state = std::make_unique<CommState>(communicator);
    CommState* made = state.get();
    check_mpi(PMPI_Comm_set_attr(communicator, key_, made), "attach our state to a communicator");
    const std::lock_guard lock(mutex_);
    live_[made] = std::move(state);
    return made;
  }

 private:
  void open() {
    int finalize_key = MPI_KEYVAL_INVALID;
    check_mpi(PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_free, &key_, nullptr), "create an attribute");
    check_mpi(PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_finalize, &finalize_key, nullptr),
              "create an attribute");
    check_mpi(PMPI_Comm_set_attr(MPI_COMM_SELF, finalize_key, nullptr), "watch for MPI_Finalize");
  }

  static int on_free(MPI_Comm /*communicator*/, int /*key*/, void* state, void* /*extra*/) noexcept {
    Registry& registry = instance();
    const std::lock_guard lock(registry.mutex_);
    if (!registry.closed_) registry.retire(static_cast<CommState*>(state));
    return MPI_SUCCESS;
  }

  static int on_finalize(MPI_Comm /*communicator*/, int /*key*/, void* /*value*/, void* /*extra*/) noexcept {
    instance().close();
    return MPI_SUCCESS;
  }

  void retire(CommState* state) {
    ++generation;
    state->add_to(tally_);
    live_.erase(state);
  }

  void close() {
    const std::lock_guard lock(mutex_);
    closed_ = true;
    while (!live_.empty()) retire(live_.begin()->first);
    if (const std::string wanted = environment_variable("COLLC_REPORT"); !wanted.empty() && wanted != "0")
      report();
  }

  /// Each communicator's calls are counted by its own first rank, so this needs no communication.
  void report() const {
    int rank = 0;
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    std::string text;
    for (const auto& [what, calls] : tally_.calls)
      text +=
          fmt::format("collc: rank {}: {}: {} {}\n", rank, what.first, counted(calls, "call"), what.second);
    for (const std::string& remark : tally_.remarks)
      text += fmt::format("collc: rank {}: {}\n", rank, remark);
    std::fputs(text.c_str(), stderr);
  }

  std::once_flag opened_;
  std::atomic<bool> closed_ = false;
  int key_ = MPI_KEYVAL_INVALID;
  std::mutex mutex_;  ///< guards the next two
  std::map<CommState*, std::unique_ptr<CommState>> live_;
  Tally tally_;
};

}  // namespace

CommState* state_of(MPI_Comm communicator) {
  struct Latest {
    MPI_Comm communicator;
    CommState* state;
    std::uint64_t generation;
  };
  // The library is loaded with the program, so it can use the fastest kind of thread-local.
  [[gnu::tls_model("initial-exec")]] static thread_local Latest latest{};
  const std::uint64_t now = generation.load(std::memory_order_acquire);
  if (latest.communicator != communicator || latest.generation != now || latest.state == nullptr) {
    latest = {communicator, Registry::instance().find_or_make(communicator), now};
  }
  return latest.state;
}

}  // namespace collc::preload
