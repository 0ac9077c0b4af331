// How far a rank has come in a call. The executor moves data by it, and the simulator times it.
#pragma once

#include <array>

#include "runtime/engine/slicing.h"

namespace collc {

/// A lane runs all its steps for one slice, then for the next. A step may take several pieces.
struct LaneCursor {
  enum class Finished : std::uint8_t { piece, step, slice };

  std::int64_t slice = 0;
  int step = 0;
  std::size_t offset = 0;  ///< bytes of each chunk that this step has done

  /// Whether this lane has done `awaited_step` of the slice that `waiter` is in.
  bool releases(const LaneCursor& waiter, int awaited_step) const {
    return slice > waiter.slice || (slice == waiter.slice && step > awaited_step);
  }

  /// Whether it is within that step, but past the waiter's next `piece`. That is enough where all steps are
  /// equally wide, since elements are independent.
  bool releases_piece(const LaneCursor& waiter, int awaited_step, std::size_t piece) const {
    return offset > waiter.offset && offset - waiter.offset >= piece && step == awaited_step &&
           slice == waiter.slice;
  }

  /// After a piece of `bytes`, in a slice of `width` and a lane of `steps`.
  Finished advance(std::size_t bytes, std::size_t width, int steps) {
    if ((offset += bytes) < width) return Finished::piece;
    offset = 0;
    return finish_step(steps);
  }

  Finished finish_step(int steps) {
    if (++step < steps) return Finished::step;
    step = 0;
    ++slice;
    return Finished::slice;
  }
};

/// Slices open and close in order, and only a window of them is open at once.
class SliceWindow {
 public:
  explicit SliceWindow(const Plan& plan) : lanes_(static_cast<int>(plan.lanes.size())) {}

  /// Where an array of `kLargestWindow` keeps something for an open slice.
  static std::size_t index_of(std::int64_t slice) { return static_cast<std::size_t>(slice) % kLargestWindow; }
  /// The index of a lane's slice, which may be part of one that is `as_one`.
  std::size_t index_of_slice(std::int64_t slice) const { return span_ > 1 ? 0 : index_of(slice); }

  /// With `as_one`, all slices open and close together, so that no lane waits for another to catch up.
  void begin(std::int64_t slices, int size = 1, bool as_one = false) {
    size_ = size;
    span_ = as_one ? slices : 1;
    slices_ = as_one ? 1 : slices;
    opened_ = closed_ = 0;
  }

  /// For the simulator: that many fewer are still to open.
  void drop(std::int64_t slices) { slices_ -= slices; }

  bool is_as_one() const { return span_ > 1; }
  bool admits(const LaneCursor& lane) const { return lane.slice < opened_ * span_; }

  std::int64_t opened() const { return opened_; }
  std::int64_t closed() const { return closed_; }
  bool is_over() const { return closed_ == slices_; }

  bool can_open() const { return opened_ < std::min(slices_, closed_ + size_); }
  void open() { lanes_left_[index_of(opened_++)] = lanes_; }
  /// Returns whether that lane was the last.
  bool finish_lane(std::int64_t slice) {
    return slice + 1 >= span_ && --lanes_left_[index_of_slice(slice)] == 0;
  }
  bool can_close() const { return closed_ < opened_ && lanes_left_[index_of(closed_)] == 0; }
  void close() { ++closed_; }

 private:
  int size_ = 1;
  int lanes_;
  std::int64_t span_ = 1;  ///< how many of the lanes' slices make one of ours
  std::int64_t slices_ = 0;
  std::int64_t opened_ = 0;
  std::int64_t closed_ = 0;
  std::array<int, kLargestWindow> lanes_left_{};
};

}  // namespace collc
