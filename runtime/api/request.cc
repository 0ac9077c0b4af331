#include "runtime/api/group.h"
#include "runtime/core/context.h"

namespace collc {
namespace {

/// How long a request that is destroyed on the program's way out waits for peers that make no progress.
constexpr double kPatienceSeconds = 2;

thread_local bool is_exiting = false;

/// `exit` destroys its thread's objects before any static one, such as a request.
struct ExitWatch {
  ~ExitWatch() { is_exiting = true; }
};

/// At load time it covers the main thread, which may destroy a request that another has started.
[[gnu::constructor]] void watch_for_exit() { thread_local const ExitWatch watch; }

}  // namespace

Request detail::Group::request_for(Task::Pointer task) {
  watch_for_exit();
  Request request;
  request.group_ = shared_from_this();
  request.task_ = std::move(task);
  return request;
}

Request& Request::operator=(Request&& other) noexcept {
  const Request replaced(std::move(*this));
  group_ = std::move(other.group_);
  task_ = std::move(other.task_);
  received_ = other.received_;
  return *this;
}

Request::~Request() {
  if (!group_ || group_->team().context().is_inherited()) return;
  try {
    is_exiting || std::uncaught_exceptions() > 0 ? group_->team().wait_impatiently(*task_, kPatienceSeconds)
                                                 : wait();
  } catch (const std::exception&) {
    // The communicator keeps the error, and throws it at the next call.
  }
}

void Request::finish() {
  if (const auto* message = dynamic_cast<const MessageTask*>(task_.get());
      message != nullptr && !message->args().sends)
    received_ = {message->args().peer, message->args().tag, message->args().bytes};
  task_.reset();
  group_.reset();
}

bool Request::test() {
  if (group_ && group_->team().test(*task_)) finish();
  return !group_;
}

void Request::wait() {
  if (!group_) return;
  group_->team().wait(*task_);
  finish();
}

void Request::wait_in_stream(void* stream) {
  group_ && group_->team().wait_in_stream(task_, stream) ? finish() : wait();
}

void Request::set_timeout(std::chrono::duration<double> timeout) {
  if (!(timeout.count() >= 0)) throw UsageError("a time-out cannot be negative");
  if (group_) group_->team().set_timeout(*task_, timeout.count());
}

}  // namespace collc
