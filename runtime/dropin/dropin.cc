// The functions that the front ends call.
#include "runtime/dropin/dropin.h"

#include <fmt/core.h>

#include <thread>

#include "compiler/support/text.h"
#include "runtime/core/flight_record.h"
#include "runtime/core/shared_failure.h"
#include "runtime/dropin/comm_state.h"
#include "runtime/dropin/functions.h"
#include "runtime/dropin/plain_uneven_call.h"
#include "runtime/dropin/report.h"
#include "runtime/dropin/request_recorder.h"

/// It may outlive its communicator.
struct collc_operation {
  collc_operation(collc_function its_function, collc_mode its_mode, const collc::CollectiveCall& its_call)
      : function(its_function), mode(its_mode), call(its_call) {}

  collc_function function;
  collc_mode mode;
  collc::CollectiveCall call;
  std::unique_ptr<collc::dropin::MpiCollective> collective{};  ///< null for a plain call
  std::shared_ptr<collc::Team> team{};                         ///< null if there is nothing to move
  std::shared_ptr<collc::BoundPlan> plan{};                    ///< of a neighbourhood collective
  collc::Task::Pointer task{};
  void* request = nullptr;
  std::atomic<unsigned> halves_done = 0;  ///< counts the returns from its start, and the ends of its task
  collc_operation* next_ended = nullptr;
  std::exception_ptr error{};  ///< that kept it from starting
};

namespace collc::dropin {
namespace {

void count(const char* function, const char* reason) noexcept {
  if (Report* report = Report::instance()) report->count(function, fmt::format("went to MPI: {}", reason));
}

[[gnu::cold, gnu::noinline]] collc_outcome decline(const CommState& state, collc_function function,
                                                   collc_mode mode, const char* reason) {
  if (state.counts_calls()) count(name_of(function, mode).c_str(), reason);
  return collc_declined;
}

[[gnu::cold, gnu::noinline]] void count_taken(collc_function function, collc_mode mode, const Team* team) {
  Report* report = Report::instance();
  if (team == nullptr) return report->count(name_of(function, mode), "handled with nothing to move");
  if (is_among_neighbors(function))
    return report->count(name_of(function, mode), "handled by an exchange with the neighbours");
  const Context::Lock lock(team->context());
  report->count(name_of(function, mode), "handled by " + printable(team->last_rule().name));
  report->add_remarks(team->plans().remarks());
}

/// MPI's usual error handler ends the job, and with it the rank that has yet to print the cause.
void let_the_finder_speak(const RunError& echo) {
  static std::atomic<std::size_t> last_heard = 0;
  const std::size_t heard = std::hash<std::string_view>()(echo.what());
  if (last_heard.exchange(heard) != heard) std::this_thread::sleep_for(SharedFailure::kTimeToSpeak);
}

[[gnu::cold, gnu::noinline]] collc_outcome report_failure(collc_function function, collc_mode mode,
                                                          const std::exception& error) {
  if (dynamic_cast<const AbortedError*>(&error) != nullptr)
    return collc_revoked;  // the program has asked for it
  const auto* of_run = dynamic_cast<const RunError*>(&error);
  if (of_run != nullptr && of_run->is_echo()) {
    let_the_finder_speak(*of_run);
  } else {
    std::fprintf(stderr, "collc: error in %s: %s\n", name_of(function, mode).c_str(), error.what());
  }
  return dynamic_cast<const PeerLostError*>(&error) != nullptr   ? collc_lost_rank
         : dynamic_cast<const MismatchError*>(&error) != nullptr ? collc_mismatch
                                                                 : collc_failed;
}

template <class Action>
collc_outcome guarded(collc_function function, collc_mode mode, Action action) noexcept {
  try {
    return action();
  } catch (const std::exception& error) {
    return report_failure(function, mode, error);
  }
}

template <class Make>
collc_comm* wrapped(Make make) noexcept {
  try {
    return new collc_comm{make()};
  } catch (const std::exception& error) {
    std::fprintf(stderr, "collc: error: %s\n", error.what());
    return nullptr;
  }
}

/// `run` returns the team that it has used.
template <class Run>
collc_outcome run_blocking(CommState& state, collc_function function, int root, std::size_t size, Run run) {
  Team* team = nullptr;
  if (const char* reason = state.attempt(function, collc_blocking, root, size, [&] { team = &run(); }))
    return decline(state, function, collc_blocking, reason);
  if (state.counts_calls()) count_taken(function, collc_blocking, team);
  return collc_done;
}

// Open MPI passes on a call of no bytes only on the ranks whose count is not 0, so no rank may count it as a
// call.
[[gnu::noinline]] collc_outcome run_any(CommState& state, collc_function function,
                                        const collc_arguments& arguments) {
  if (const char* reason = state.refusal(arguments)) return decline(state, function, collc_blocking, reason);
  const bool is_local = is_among_neighbors(function);
  const MpiCollective collective = is_local ? MpiCollective(arguments, state.neighbors())
                                            : MpiCollective(arguments, state.rank(), state.size());
  if (collective.size() == 0) {
    if (state.counts_calls()) count_taken(function, collc_blocking, nullptr);
    return collc_done;
  }
  return run_blocking(
      state, function, arguments.root, collective.size().value_or(CommState::kUnknownSize), [&]() -> Team& {
        const CommState::Exchange exchange =
            is_local ? state.exchange_for(collc_blocking) : CommState::Exchange();
        Team& team = is_local ? *exchange.team : state.blocking_team();
        collective.copy_in();
        is_local ? team.run(*exchange.plan, collective.call().call) : team.run(collective.call());
        collective.copy_out();
        return team;
      });
}

/// With the function as a constant, most of the description's branches fold away.
template <collc_function kFunction, collc_function kCalledAs = kFunction>
[[gnu::flatten]] collc_outcome run_plain(CommState& state, const collc_arguments& arguments) {
  CollectiveCall call = blank_call(kFunction, arguments.root);
  std::optional<WholeArrayOperator> users_op;
  std::size_t size = CommState::kUnknownSize;
  if constexpr (!form_of(kFunction).uneven) {
    if ((size = describe_plain_call(arguments, state, call, &users_op)) == 0)
      return run_any(state, kCalledAs, arguments);
  } else {
    if (!describe_plain_uneven_call(arguments, state, call)) return run_any(state, kCalledAs, arguments);
    if (call.kind == CollectiveKind::allgather) size = call.call.count;
  }
  return run_blocking(state, kCalledAs, call.root, size, [&]() -> Team& {
    state.blocking_team().run(call);
    return state.blocking_team();
  });
}

template <collc_function kFunction>
collc_outcome run_as(collc_comm* comm, const collc_arguments* arguments) noexcept {
  CommState& state = *comm->state;
  return guarded(kFunction, collc_blocking, [&] {
    if (!state.takes_calls()) return run_any(state, kFunction, *arguments);
    if constexpr (kFunction == collc_barrier) {
      return run_blocking(state, kFunction, 0, 0, [&]() -> Team& {
        state.blocking_team().barrier();
        return state.blocking_team();
      });
    } else if constexpr (kFunction == collc_reduce_scatter) {
      const std::optional even =
          state.has_users_schedules() ? std::nullopt : with_equal_blocks(*arguments, state.size());
      return even ? run_plain<collc_reduce_scatter_block, kFunction>(state, *even)
                  : run_any(state, kFunction, *arguments);
    } else if constexpr (kFunction == collc_alltoallw || is_among_neighbors(kFunction)) {
      return run_any(state, kFunction, *arguments);
    } else {
      return run_plain<kFunction>(state, *arguments);
    }
  });
}

collc_outcome run(collc_comm* comm, const collc_arguments* arguments) noexcept {
#define COLLC_RUN(name, ...) run_as<collc_##name>,
  static constexpr std::array kRuns{COLLC_COLLECTIVES(COLLC_RUN)};
#undef COLLC_RUN
  return kRuns[arguments->function](comm, arguments);
}

collc_outcome prepare(collc_comm* comm, const collc_arguments* arguments, collc_mode mode,
                      collc_operation** prepared) noexcept {
  CommState& state = *comm->state;
  const collc_function function = arguments->function;
  return guarded(function, mode, [&] {
    if (const char* reason = state.refusal(*arguments)) return decline(state, function, mode, reason);
    auto operation = std::make_unique<collc_operation>(function, mode, blank_call(function, arguments->root));
    std::size_t size = form_of(function).uneven ? 0 : describe_plain_call(*arguments, state, operation->call);
    if (size == 0) {
      operation->collective = is_among_neighbors(function)
                                  ? std::make_unique<MpiCollective>(*arguments, state.neighbors())
                                  : std::make_unique<MpiCollective>(*arguments, state.rank(), state.size());
      operation->call = operation->collective->call();
      size = operation->collective->size().value_or(CommState::kUnknownSize);
    }
    const auto plan = [&] {
      if (is_among_neighbors(function)) {
        auto [team, plan] = state.exchange_for(mode);
        operation->team = std::move(team);
        return void(operation->plan = std::move(plan));
      }
      operation->team = state.team_for(mode);
      if (function == collc_barrier) operation->call = operation->team->barrier_call();
      operation->team->plan(operation->call);
    };
    if (const char* reason = size == 0 ? nullptr : state.attempt(function, mode, arguments->root, size, plan))
      return decline(state, function, mode, reason);
    if (state.counts_calls()) count_taken(function, mode, operation->team.get());
    *prepared = operation.release();
    return collc_done;
  });
}

/// The operations that have ended, until MPI's progress engine takes them.
class Ended {
 public:
  /// It is never destroyed, since a static destructor may still call MPI.
  static Ended& instance() {
    static auto& ended = *new Ended;
    return ended;
  }

  void add(collc_operation* operation) noexcept {
    const std::lock_guard lock(mutex_);
    operation->next_ended = std::exchange(latest_, operation);
  }
  /// The first of a list, in the order in which they ended.
  collc_operation* take_all() {
    const std::lock_guard lock(mutex_);
    collc_operation* first = nullptr;
    while (collc_operation* operation = latest_) {
      latest_ = std::exchange(operation->next_ended, first);
      first = operation;
    }
    return first;
  }

 private:
  std::mutex mutex_;
  collc_operation* latest_ = nullptr;
};

void start(collc_operation* operation, void* request) noexcept {
  operation->request = request;
  operation->error = nullptr;
  if (!operation->team) return Ended::instance().add(operation);
  // Another thread may end the task before we have it.
  const auto note_end = [operation] {
    if (operation->halves_done.fetch_add(1) % 2 == 1) Ended::instance().add(operation);
  };
  try {
    if (operation->collective) operation->collective->copy_in();
    operation->task = operation->plan ? operation->team->start(*operation->plan, operation->call.call,
                                                               {.on_settled = note_end})
                                      : operation->team->start(operation->call, {.on_settled = note_end});
    if (const auto call = operation->task->recorded_as) name_recorded_request(request, *call);
    note_end();
  } catch (const std::exception&) {
    operation->error = std::current_exception();
    Ended::instance().add(operation);
  }
}

int progress(void (*finish)(void*, collc_outcome)) noexcept {
  Context::instance().poll();
  int count = 0;
  for (collc_operation* next = Ended::instance().take_all(); next != nullptr; ++count) {
    collc_operation& operation = *next;
    next = operation.next_ended;
    const Task::Pointer task = std::move(operation.task);
    finish(operation.request, guarded(operation.function, operation.mode, [&] {
             if (const std::exception_ptr error = task ? task->error() : operation.error)
               std::rethrow_exception(error);
             if (task && operation.collective) operation.collective->copy_out();
             return collc_done;
           }));
  }
  return count;
}

void note_abort(int code) noexcept {
  static std::atomic<bool> has_noted = false;  // MPI_Abort may call PMPI_Abort
  try {
    if (!has_noted.exchange(true)) record_end_of_job(fmt::format("has called MPI_Abort with code {}", code));
  } catch (const std::exception&) {
    // The job ends all the same.
  }
}

}  // namespace

extern "C" const collc_dropin collc_dropin_functions{
    .connect = [](const collc_host* host) { return wrapped([&] { return CommState::connect(*host); }); },
    .derive =
        [](collc_comm* parent, MPI_Comm comm, const int* ranks, int size, int rank, std::uint64_t id) {
          return wrapped([&] { return parent->state->derive(comm, std::span(ranks, size), rank, id); });
        },
    .refuse =
        [](int rank, const char* reason) {
          return wrapped([&] { return std::make_shared<CommState>(rank, reason); });
        },
    .release = [](collc_comm* comm) { delete comm; },
    .run = run,
    .prepare = prepare,
    .start = start,
    .progress = progress,
    .holds_messages = Context::holds_messages,
    .discard = [](collc_operation* operation) { delete operation; },
    .recording = recording_functions,
    .count = count,
    .report =
        [](int world_rank) {
          Context::finish_recording();
          if (Report* report = Report::instance()) report->print(world_rank);
        },
    .note_abort = note_abort};

}  // namespace collc::dropin
