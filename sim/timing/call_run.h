// The discrete events of one call, message by message. Its ranks may begin at different times.
#pragma once

#include <functional>

#include "runtime/engine/pipeline.h"
#include "sim/timing/simulation.h"
#include "sim/timing/steady_state.h"

namespace collc {

class CallRun final : public Simulation::Activity {
 public:
  /// By connection. They serve all of the model's calls in that simulation.
  static std::vector<int> ways_of(const TimingModel& model, Simulation& simulation);

  /// Of `call`, only the type and the operator count.
  CallRun(Simulation& simulation, const TimingModel& model, std::span<const int> ways,
          const BlockCounts& counts, const Call& call, const std::optional<GpuKernel>& kernel,
          Tracer* tracer = nullptr);
  /// Only for a call that has the simulation to itself, since the clock then falls behind.
  void skip_what_repeats();
  void on_rank_done(std::function<void(int rank)> notify) { on_rank_done_ = std::move(notify); }

  /// Switches among its ranks begin by themselves.
  void begin(int rank);
  bool may_be_destroyed() const { return is_idle() && (!exchange_ || exchange_->is_idle()); }
  void add_bytes_to(std::span<double> link_bytes) const;
  /// With nothing on links. Throws ScheduleError if some rank has not ended.
  Prediction conclude() const;

 private:
  /// The share by which two sums of the same times may differ.
  static constexpr double kRounding = 1e-9;

  struct Pipe {
    int sending_lane;
    int receiving_lane;
    double latency;
    double overhead;
    int room;
    int way;
    double payload = 1;  ///< the share of data in what it puts on the wire
    int arrived = 0;
    double bytes = 0;  ///< sent so far
    Fifo<CriticalPath> arriving{};
  };
  /// What nearly every event needs of a `PlanStep`, which is too large to stay in the cache.
  struct ShortStep {
    std::size_t piece_bytes;
    int count;
    Dependency after;
    bool sends;
    bool receives;
    bool reduces;
    bool is_free;  ///< it copies nothing
  };
  struct LaneState {
    const PlanLane* plan;
    int rank;
    int first_step;
    int steps;
    int out = -1;
    int in = -1;
    LaneCursor at{};
    std::size_t width = 0;  ///< of the step's longest chunk, in this slice
    std::size_t piece = 0;  ///< how much of that is under way
    std::size_t bytes = 0;  ///< of all its chunks, in that piece
    bool busy = false;
    bool is_dependant = false;
    double began = 0;
    double worked_until = 0;  ///< on a GPU, where a piece leaves while its thread blocks work on it
    CriticalPath path{};
    std::vector<int> dependants{};
  };
  struct RankState {
    const Plan* plan;
    int member;  ///< its number in the simulation
    int first_lane;
    SliceWindow window;
    Slicing slicing;
    bool has_begun = false;
    double processor_seconds = 0;
    std::array<double, kLargestWindow> opened_at{};
    CriticalPath path{};  ///< to the last slice that opened or closed
  };
  enum Event : int { piece_done, arrival, credit, rank_done, launched, piece_sent };

  CallRun(Simulation& simulation, const TimingModel& model, std::span<const int> ways,
          const BlockCounts& counts, std::size_t element_bytes, std::optional<GpuKernel> kernel,
          Tracer* tracer);

  void add_lane(const PlanLane& lane, int rank, std::size_t element_bytes);
  const ShortStep& step_of(const LaneState& lane) const { return steps_[lane.first_step + lane.at.step]; }
  /// Its number in the call. Those that were left out are like those that were open then.
  std::int64_t real_slice(std::int64_t slice) const {
    return slice < skipped_from_ ? slice : slice + skipped_;
  }

  double now() const { return simulation_.now(); }

  void wake(int kind, int subject) override;
  void note_sent(int number, double bytes, const CriticalPath& sent_path) override;
  CallRun& first_run() { return exchange_ ? *exchange_ : *this; }
  bool is_switch(const RankState& rank) const { return model_.routes_.is_switch(rank.member); }
  void begin_slices(int number, const CriticalPath& path);
  void try_lanes();
  double occupy_processor(RankState& rank, CriticalPath& path, double seconds, double bytes);
  void run_copies(RankState& rank, const std::vector<PlanStep>& copies, std::int64_t slice);
  void advance_pipeline(RankState& rank);
  void note_close(const RankState& rank);
  void skip(const SteadyState::Period& period);
  void try_lane(int number);
  void wait_for(LaneState& other, int number);
  void start_piece(int number, const ShortStep& step);
  void start_on_gpu(int number, const ShortStep& step, const GpuKernel& kernel);
  void finish_work(int number);
  void finish_piece(int number);
  void advance_lane(int number, std::size_t piece);

  Simulation& simulation_;
  const TimingModel& model_;
  const Network& network_;
  Tracer* tracer_;
  Processor processor_;
  std::optional<GpuKernel> kernel_;
  QueueLimits limits_;
  std::function<void(int)> on_rank_done_;
  std::unique_ptr<CallRun> exchange_;  ///< of counts, which each rank runs first
  std::vector<RankState> ranks_;
  std::vector<LaneState> lanes_;
  std::vector<Pipe> pipes_;
  std::vector<ShortStep> steps_;
  Fifo<int> to_try_;
  std::int64_t messages_ = 0;
  std::int64_t full_slices_ = 0;  ///< as in every rank's slicing, if the call is even
  std::size_t slice_bytes_ = 0;   ///< as in every rank's slicing, if the call is even

  std::optional<SteadyState> steady_state_;  ///< until it is found
  std::vector<std::size_t> closed_by_;       ///< how many ranks have closed each slice
  std::int64_t skipped_from_ = 0;            ///< until then, the most that any rank has opened
  std::int64_t skipped_ = 0;
  CriticalPath skipped_path_;
  double chunks_of_all_steps_ = 0;  ///< a message counts once more on the wire
  double bytes_done_ = 0;           ///< a message counts once more on the wire
};

}  // namespace collc
