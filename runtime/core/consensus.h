#pragma once

#include <cstring>
#include <exception>
#include <functional>

#include "collc/bootstrap.h"
#include "collc/error.h"

namespace collc {

/// Set-up in which all ranks come to the same end, so that none is left waiting for one that has failed.
class Consensus {
 public:
  /// Throws UsageError if the bootstrap's rank and size make no sense.
  explicit Consensus(Bootstrap& bootstrap);

  int rank() const { return bootstrap_.rank(); }
  int size() const { return bootstrap_.size(); }
  std::vector<std::string> allgather(std::string_view mine);

  /// Runs `action` on every rank, and gathers what it returns. If it throws on any rank, all throw that
  /// error.
  std::vector<std::string> gather_results(const std::function<std::string()>& action);
  void agree_on_success(const std::function<void()>& action);
  /// Throws MismatchError on every rank unless all pass the same, or all their actions return it.
  void require_same(std::string_view what, std::string_view mine);
  void require_same_result(std::string_view what, const std::function<std::string()>& action);
  /// Whether every rank has this error, because it came from one of the above.
  bool is_agreed(const std::exception_ptr& error) const { return error == agreed_; }

 private:
  [[noreturn]] void throw_agreed(std::string_view packed, std::string_view prefix = "");

  Bootstrap& bootstrap_;
  std::exception_ptr agreed_;
};

/// An exception as bytes, and back again with its type.
std::string pack_error(const std::exception_ptr& error);
std::exception_ptr unpack_error(std::string_view packed, int absent_rank = RunError::kNoRank,
                                bool is_echo = false);

/// Plain data as bytes, and back again.
template <class Plain>
std::string pack(const Plain& value) {
  return {reinterpret_cast<const char*>(&value), sizeof(value)};
}

template <class Plain>
Plain unpack(std::string_view bytes) {
  Plain value{};
  std::memcpy(static_cast<void*>(&value), bytes.data(), std::min(bytes.size(), sizeof(value)));
  return value;
}

}  // namespace collc
