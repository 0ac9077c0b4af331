// A group of ranks, connected through UCX, that runs verified schedules one call at a time.
#pragma once

#include <deque>
#include <memory>

#include "runtime/core/failure_detector.h"
#include "runtime/device/device_call.h"
#include "runtime/transport/queue_pool.h"

namespace collc {

struct SessionOptions {
  Transport transport = Transport::automatic;
  double timeout = 0;  ///< seconds without progress; 0 is none
  /// Called now and then during a long wait, for another library that needs to make progress.
  std::function<void()> on_idle{};
  /// Called before `prepare` waits for the other ranks, which may first need calls that are under way.
  std::function<void()> before_blocking{};
  std::shared_ptr<const ucx::Context> context{};  ///< null for one of its own
};

/// A plan, ready to run on one session.
class BoundPlan {
 public:
  BoundPlan(Plan plan, QueuePool& fabric);

  const Plan& plan() const { return plan_; }

 private:
  friend class Session;

  Plan plan_;
  QueuePool& fabric_;
  Executor executor_;
  bool uses_network_ = false;
};

/// Not for two threads at once. After any RunError, every further call throws that error again.
class Session {
 public:
  /// Collective, as is destruction. The bootstrap must outlive it.
  Session(Bootstrap& bootstrap, SessionOptions options);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  int rank() const { return peers_.rank(); }
  int size() const { return peers_.size(); }
  const Hosts& hosts() const { return hosts_; }
  Bootstrap& bootstrap() { return bootstrap_; }
  const QueuePool& standard_fabric() const { return fabrics_.front(); }
  std::string ucx_transports_to(int peer) { return peers_.endpoint(peer).transports(); }

  /// Collective only if the schedule needs more of its links than any before it.
  std::unique_ptr<BoundPlan> prepare(const Schedule& schedule, int buffering, Placement placement);

  /// Runs work outside a call. A RunError that only this rank has met ends the session on all.
  void set_up(const std::function<void()>& action);

  void start(BoundPlan& routine, const Call& call);
  /// Whether the call that was started has finished.
  bool test();
  void wait();
  void run(BoundPlan& routine, const Call& call);
  void barrier();

  /// Collective. Peers on the host read such a buffer in place.
  /// All ranks must stop using it before any frees it.
  std::shared_ptr<std::byte> allocate(std::size_t bytes);

  /// The destructor waits until this is true. It never blocks, and ends the session's use.
  bool leave();

  /// Calls on device memory follow the work that is in this stream.
  void set_stream(void* stream) { stream_ = stream; }
  void trace_to(Tracer* tracer) { tracer_ = tracer; }
  bool has_failed() const { return failure_ != nullptr; }
  /// Of all the ranks that throw a run's error, this is true on one, or on few.
  bool reports_failure() const { return reports_failure_; }

 private:
  /// How long a call has gone without progress.
  struct Stall {
    int polls = 0;
    double since = 0;
    double next_inspection = 0;
  };

  void dispatch(const Envelope& envelope, const ucx::Arrival& arrival);
  QueuePool& open_fabric(LinkNeeds needs);
  bool poll();
  double inspect_stall();
  void idle();
  FailureDetector::Waits waits() const;
  std::string describe_waits() const;
  [[noreturn]] void fail();
  void disconnect();

  Bootstrap& bootstrap_;
  SessionOptions options_;
  Hosts hosts_;
  EndpointTable peers_;
  FailureDetector watch_;
  std::shared_ptr<LendableSegments> segments_;
  std::uint32_t allocations_ = 0;
  std::deque<QueuePool> fabrics_;
  HostMemory memory_;
  DeviceTeam devices_;
  void* stream_ = nullptr;
  std::unique_ptr<DeviceCall> device_call_;
  Tracer* tracer_ = nullptr;

  BoundPlan* running_ = nullptr;
  int barrier_peer_ = kNoPeer;
  std::uint64_t barriers_ = 0;
  Stall stall_;
  std::exception_ptr failure_;
  bool reports_failure_ = false;
  bool has_left_ = false;
};

}  // namespace collc
