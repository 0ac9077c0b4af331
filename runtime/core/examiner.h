#pragma once

#include "compiler/support/examination_socket.h"

namespace collc {

class Context;

/// Answers `collc waits`, on the context's own thread. If there can be no socket, nobody can ask.
class Examiner {
 public:
  explicit Examiner(Context& context);

  /// Whether somebody waits for a report. It needs no lock.
  bool is_asked();
  /// Surveys the job, and sends the report once that is done. It needs the context's lock.
  void advance();

 private:
  Context& context_;
  ExaminationSocket socket_;
  std::vector<Descriptor> askers_;
  double asked_at_ = 0;
};

}  // namespace collc
