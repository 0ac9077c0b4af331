// Over TCP, each send is a system call that takes longer than dozens of short calls do. So once calls come
// back to back and wait for nothing, their messages stay for a moment, and travel together.
#pragma once

namespace collc {

class CallStream {
 public:
  /// A call that has sent something ends. Whether its messages may stay.
  bool may_hold(double now) {
    constexpr double kLongestGap = 5e-6;
    // Their sends have already taken as long as a message may be held.
    constexpr int kCallsBeforeHolding = 8;
    constexpr double kLongestHold = 100e-6;
    calls_ = now < last_end_ + kLongestGap ? calls_ + 1 : 0;
    last_end_ = now;
    return calls_ >= kCallsBeforeHolding && now < last_send_ + kLongestHold;
  }
  void note_sent(double now) { last_send_ = last_end_ = now; }
  void note_wait() { last_end_ = 0; }

 private:
  long calls_ = 0;
  double last_end_ = 0;
  double last_send_ = 0;
};

}  // namespace collc
