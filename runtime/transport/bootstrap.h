#pragma once

#include <exception>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace collc {

/// How ranks talk before they have links. runtime/mpi has one.
class Bootstrap {
 public:
  virtual ~Bootstrap() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;
  /// Every rank's bytes, by rank.
  virtual std::vector<std::string> allgather(std::string_view mine) = 0;

  /// Runs `action` on every rank, and gathers what it returns. If it throws on any rank, all throw that
  /// error, so that none is left waiting.
  std::vector<std::string> gather_results(const std::function<std::string()>& action);
  void agree_on_success(const std::function<void()>& action);
  /// Throws MismatchError on every rank unless all pass the same.
  void require_same(std::string_view what, std::string_view mine);
  /// Whether every rank has this error, because it came from one of the above.
  bool is_agreed(const std::exception_ptr& error) const { return error == agreed_; }

 private:
  [[noreturn]] void throw_agreed(std::string_view packed, std::string_view prefix = "");

  std::exception_ptr agreed_;
};

/// An exception as bytes, and back again with its type.
std::string pack_error(const std::exception_ptr& error);
[[noreturn]] void throw_packed_error(std::string_view packed, std::string_view prefix = "");

}  // namespace collc
