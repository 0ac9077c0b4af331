// The discrete events of one call.
#include <algorithm>
#include <utility>

#include "runtime/engine/pipeline.h"
#include "runtime/engine/reduction.h"
#include "sim/timing/fair_share.h"
#include "sim/timing/fifo.h"
#include "sim/timing/timing.h"

namespace collc {
namespace {

/// The share by which two sums of the same times may differ.
constexpr double kRounding = 1e-9;

void follow_later(CriticalPath& path, const CriticalPath& other) {
  if (other.total() > path.total()) path = other;
}

void wait_until(CriticalPath& path, double time) { path.waiting += std::max(0.0, time - path.total()); }

}  // namespace

class TimingModel::Run {
 public:
  Run(const TimingModel& model, const BlockCounts& counts, std::size_t element_bytes, Tracer* tracer)
      : model_(model), network_(model.routes_.network()), flows_(model.routes_.links()), tracer_(tracer) {
    const PlanShape& shape = model.plans_[0].shape;
    limits_ = model.limits();
    const int window =
        network_.buffering ? std::max(network_.buffering->window, shape.buffering * limits_.burst) : 0;

    for (const Plan& plan : model.plans_) {
      ranks_.push_back({.plan = &plan,
                        .first_lane = static_cast<int>(lanes_.size()),
                        .window = SliceWindow(plan),
                        .slicing = model.slicing(counts, element_bytes, plan.rank)});
      ranks_.back().window.begin(ranks_.back().slicing.slices, shape.uneven && plan.is_self_contained());
      for (const PlanLane& lane : plan.lanes) lanes_.push_back({.plan = &lane, .rank = plan.rank});
    }
    for (const Connection& connection : model.connections_) {
      lanes_[connection.sending_lane].out = lanes_[connection.receiving_lane].in =
          static_cast<int>(pipes_.size());
      pipes_.push_back({.connection = &connection, .room = window});
      flows_.add_flow(connection.route.links);
    }
  }

  Prediction run() {
    for (RankState& rank : ranks_) advance_pipeline(rank);
    for (;;) {
      while (!to_try_.empty()) {
        const int lane = to_try_.front();
        to_try_.pop();
        try_lane(lane);
      }
      // Rates change only once a moment is over. Moments that differ by rounding are one.
      const double moment = now_ * (1 + 1e-12);
      if (flows_.next_finish() <= moment) {
        leave_wire(flows_.take_finished());
      } else if (!events_.empty() && events_.top().time <= moment) {
        handle_event();
      } else if (!advance_clock()) {
        return conclude();
      }
    }
  }

 private:
  struct Parcel {
    double bytes;
    CriticalPath path;
  };
  struct Pipe {
    const Connection* connection;
    int room;
    Fifo<Parcel> leaving{};
    Fifo<CriticalPath> arriving{};
    int arrived = 0;
  };
  struct LaneState {
    const PlanLane* plan;
    int rank;
    int out = -1;
    int in = -1;
    LaneCursor at{};
    std::size_t width = 0;  ///< of the step's longest chunk, in this slice
    std::size_t piece = 0;  ///< how much of that is under way
    std::size_t bytes = 0;  ///< of all its chunks, in that piece
    bool busy = false;
    double began = 0;
    CriticalPath path{};
    std::vector<int> dependants{};
  };
  struct RankState {
    const Plan* plan;
    int first_lane;
    SliceWindow window;
    Slicing slicing;
    double processor_free = 0;
    CriticalPath path{};  ///< to the last slice that opened or closed
  };
  struct Event {
    enum class Kind : std::uint8_t { piece_done, arrival, credit };
    double time;
    int subject;
    Kind kind;

    bool operator>(const Event& other) const { return time > other.time; }
  };

  bool advance_clock() {
    flows_.reshare(now_);
    const double next = std::min(flows_.next_finish(), events_.empty() ? kUnlimited : events_.top().time);
    if (next == kUnlimited) return false;
    now_ = std::max(now_, next);
    return true;
  }

  void handle_event() {
    const Event event = events_.top();
    events_.pop();
    if (event.kind == Event::Kind::piece_done) return finish_work(event.subject);
    Pipe& pipe = pipes_[event.subject];
    ++(event.kind == Event::Kind::arrival ? pipe.arrived : pipe.room);
    try_lane(event.kind == Event::Kind::arrival ? pipe.connection->receiving_lane
                                                : pipe.connection->sending_lane);
  }

  /// Queues for the rank's one thread, and returns when the work ends.
  double occupy_processor(RankState& rank, CriticalPath& path, double seconds) {
    wait_until(path, std::max(now_, rank.processor_free));
    path.compute += seconds;
    return rank.processor_free = std::max(now_, rank.processor_free) + seconds;
  }

  void run_copies(RankState& rank, const std::vector<PlanStep>& copies, std::int64_t slice) {
    double bytes = 0;
    for (const PlanStep& copy : copies)
      bytes += static_cast<double>(rank.slicing.bytes_in(rank.plan->runs_of(copy), rank.slicing.begin(slice),
                                                         rank.slicing.slice_bytes));
    if (bytes > 0) occupy_processor(rank, rank.path, bytes / network_.copy_rate);
  }

  void advance_pipeline(RankState& rank) {
    const int lanes = static_cast<int>(rank.plan->lanes.size());
    const std::int64_t before = rank.window.opened();
    for (;;) {
      if (rank.window.can_close()) {
        run_copies(rank, rank.plan->epilogue, rank.window.closed());
        rank.window.close();
      } else if (rank.window.can_open()) {
        run_copies(rank, rank.plan->prologue, rank.window.opened());
        rank.window.open();
      } else {
        break;
      }
    }
    for (int lane = 0; rank.window.opened() > before && lane < lanes; ++lane)
      to_try_.push(rank.first_lane + lane);
  }

  void try_lane(int number) {
    LaneState& lane = lanes_[number];
    RankState& rank = ranks_[lane.rank];
    if (lane.busy || !rank.window.admits(lane.at)) return;
    const PlanStep& step = lane.plan->steps[lane.at.step];
    lane.width = lane.at.slice < rank.slicing.full_slices
                     ? rank.slicing.width(lane.at.slice)
                     : rank.slicing.width(rank.plan->runs_of(step), lane.at.slice);
    const bool skips = is_skipped(lane.width, lane.at.slice);
    if (!skips && step.does.receives && pipes_[lane.in].arrived == 0) return;
    if (!skips && step.does.sends && network_.buffering && pipes_[lane.out].room == 0) return;
    if (step.after) {
      LaneState& other = lanes_[rank.first_lane + step.after.lane];
      if (!other.at.releases(lane.at, step.after.step)) return other.dependants.push_back(number);
      if (other.path.total() <= now_ * (1 + kRounding)) follow_later(lane.path, other.path);
    }
    if (lane.at.step == 0) follow_later(lane.path, rank.path);
    if (skips) return advance_lane(number, 0);
    if (step.does.receives) follow_later(lane.path, pipes_[lane.in].arriving.front());
    start_piece(number, step);
  }

  void start_piece(int number, const PlanStep& step) {
    LaneState& lane = lanes_[number];
    const RankState& rank = ranks_[lane.rank];
    lane.piece = lane.width - lane.at.offset;
    if (step.does.sends || step.does.receives)
      lane.piece = std::min(lane.piece, piece_bytes(step.count, limits_, rank.slicing.element_bytes));
    lane.bytes = rank.slicing.bytes_in(rank.plan->runs_of(step),
                                       rank.slicing.begin(lane.at.slice) + lane.at.offset, lane.piece);
    double seconds = static_cast<double>(lane.bytes) / network_.rate_of(step.does);
    if (step.does.sends) seconds += pipes_[lane.out].connection->route.overhead;
    if (step.does.receives) seconds += pipes_[lane.in].connection->route.overhead;
    const double end = occupy_processor(ranks_[lane.rank], lane.path, seconds);
    lane.busy = true;
    lane.began = end - seconds;
    if (end > now_) return events_.push({end, number, Event::Kind::piece_done});
    finish_work(number);
  }

  void finish_work(int number) {
    LaneState& lane = lanes_[number];
    const PlanStep& step = lane.plan->steps[lane.at.step];
    if (step.does.receives) {
      Pipe& pipe = pipes_[lane.in];
      pipe.arriving.pop();
      --pipe.arrived;
      if (network_.buffering)
        events_.push({now_ + pipe.connection->route.latency, lane.in, Event::Kind::credit});
    }
    if (step.does.sends) {
      Pipe& pipe = pipes_[lane.out];
      const auto bytes = static_cast<double>(lane.bytes);
      if (pipe.leaving.empty()) flows_.start(lane.out, bytes, now_);
      pipe.leaving.push({bytes, lane.path});
      --pipe.room;
      ++messages_;
    }
    if (!step.does.sends || network_.buffering) finish_piece(number);
  }

  void leave_wire(int flow) {
    Pipe& pipe = pipes_[flow];
    auto [bytes, path] = pipe.leaving.front();
    pipe.leaving.pop();
    path.wire += std::min(bytes / flows_.bottleneck(flow), now_ - path.total());
    wait_until(path, now_);
    if (pipe.leaving.empty()) {
      flows_.stop(flow, now_);
    } else {
      // The next message waited for this one, so its path runs through this one's.
      follow_later(pipe.leaving.front().path, path);
      flows_.start(flow, pipe.leaving.front().bytes, now_);
    }
    if (!network_.buffering) {
      lanes_[pipe.connection->sending_lane].path = path;
      finish_piece(pipe.connection->sending_lane);
    }
    path.latency += pipe.connection->route.latency;
    pipe.arriving.push(path);
    events_.push({now_ + pipe.connection->route.latency, flow, Event::Kind::arrival});
  }

  void finish_piece(int number) {
    LaneState& lane = lanes_[number];
    const RankState& rank = ranks_[lane.rank];
    const PlanStep& step = lane.plan->steps[lane.at.step];
    if (tracer_ != nullptr)
      tracer_->record(*rank.plan, *lane.plan, step, lane.at.slice, lane.bytes, lane.began, now_);
    lane.busy = false;
    advance_lane(number, lane.piece);
  }

  void advance_lane(int number, std::size_t piece) {
    LaneState& lane = lanes_[number];
    RankState& rank = ranks_[lane.rank];
    to_try_.push(number);
    const std::int64_t slice = lane.at.slice;
    const auto finished = lane.at.advance(piece, lane.width, static_cast<int>(lane.plan->steps.size()));
    if (finished == LaneCursor::Finished::piece) return;
    for (const int dependant : lane.dependants) to_try_.push(dependant);
    lane.dependants.clear();
    if (finished == LaneCursor::Finished::step || !rank.window.finish_lane(slice)) return;
    follow_later(rank.path, lane.path);
    advance_pipeline(rank);
  }

  Prediction conclude() const {
    constexpr std::size_t kBusiestShown = 3;
    Prediction prediction{.messages = messages_};
    for (const RankState& rank : ranks_) {
      if (!rank.window.is_over()) throw ScheduleError("the schedule never finishes, so it has no time");
      follow_later(prediction.path, rank.path);
      prediction.slices = std::max(prediction.slices, rank.slicing.slices);
    }
    prediction.seconds = prediction.path.total();
    if (prediction.path.waiting < kRounding * prediction.seconds) prediction.path.waiting = 0;

    const std::vector<Routes::Link>& links = model_.routes_.links();
    std::vector<std::pair<double, int>> loads;
    for (int link = 0; link < std::ssize(links); ++link) {
      if (const double seconds = flows_.bytes_through(link) / links[link].bandwidth; seconds > 0)
        loads.emplace_back(-seconds, link);
    }
    std::ranges::sort(loads);
    for (const auto& [negated_seconds, link] :
         std::span(loads).first(std::min(loads.size(), kBusiestShown))) {
      prediction.busiest_links.push_back(
          {links[link].name, flows_.bytes_through(link), -negated_seconds / prediction.seconds});
    }
    return prediction;
  }

  const TimingModel& model_;
  const Network& network_;
  FairShare flows_;
  Tracer* tracer_;
  QueueLimits limits_;
  std::vector<RankState> ranks_;
  std::vector<LaneState> lanes_;
  std::vector<Pipe> pipes_;
  std::priority_queue<Event, std::vector<Event>, std::greater<>> events_;
  Fifo<int> to_try_;
  double now_ = 0;
  std::int64_t messages_ = 0;
};

Prediction TimingModel::predict(const BlockCounts& counts, DataType type, ReduceOp op, Tracer* tracer) const {
  const PlanShape& shape = plans_[0].shape;
  Prediction prediction = Run(*this, counts, wire_bytes(shape, {.type = type, .op = op}), tracer).run();
  if (!shape.exchanges_counts) return prediction;
  // Every chunk first carries one number. Ranks would overlap the two runs a little.
  const Prediction exchange = Run(*this, shape.block_chunks, sizeof(std::uint64_t), nullptr).run();
  for (double CriticalPath::*part :
       {&CriticalPath::latency, &CriticalPath::wire, &CriticalPath::compute, &CriticalPath::waiting})
    prediction.path.*part += exchange.path.*part;
  for (Prediction::LinkLoad& link : prediction.busiest_links)
    link.busy *= prediction.seconds / prediction.path.total();
  prediction.seconds = prediction.path.total();
  prediction.messages += exchange.messages;
  return prediction;
}

}  // namespace collc
