#include "runtime/transport/bootstrap.h"

#include <fmt/core.h>

#include <algorithm>

#include "collc/error.h"

namespace collc {
namespace {

constexpr char kSuccess = '+';

}  // namespace

std::string pack_error(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const ScheduleError& e) {
    return fmt::format("S{}", e.what());
  } catch (const UsageError& e) {
    return fmt::format("U{}", e.what());
  } catch (const PeerLostError& e) {
    return fmt::format("P{}", e.what());
  } catch (const TimeoutError& e) {
    return fmt::format("T{}", e.what());
  } catch (const MismatchError& e) {
    return fmt::format("M{}", e.what());
  } catch (const std::bad_alloc&) {
    return "Rout of memory";
  } catch (const std::exception& e) {
    return fmt::format("R{}", e.what());
  }
}

void throw_packed_error(std::string_view packed, std::string_view prefix) {
  const std::string message = fmt::format("{}{}", prefix, packed.substr(1));
  switch (packed[0]) {
    case 'S':
      throw ScheduleError(message);
    case 'U':
      throw UsageError(message);
    case 'P':
      throw PeerLostError(message);
    case 'T':
      throw TimeoutError(message);
    case 'M':
      throw MismatchError(message);
    default:
      throw RunError(message);
  }
}

std::vector<std::string> Bootstrap::gather_results(const std::function<std::string()>& action) {
  std::string mine;
  try {
    mine = kSuccess + action();
  } catch (const std::exception&) {
    mine = pack_error(std::current_exception());
  }
  std::vector<std::string> all = allgather(mine);
  const auto failed =
      std::ranges::find_if(all, [](const std::string& result) { return result[0] != kSuccess; });
  if (failed != all.end()) {
    const bool everywhere = std::ranges::count(all, *failed) == std::ssize(all);
    throw_agreed(*failed, everywhere ? "" : fmt::format("on rank {}: ", failed - all.begin()));
  }
  for (std::string& result : all) result.erase(0, 1);
  return all;
}

void Bootstrap::agree_on_success(const std::function<void()>& action) {
  gather_results([&] {
    action();
    return std::string();
  });
}

void Bootstrap::require_same(std::string_view what, std::string_view mine) {
  const std::vector<std::string> all = allgather(mine);
  const auto other = std::ranges::find_if(all, [&](const std::string& theirs) { return theirs != all[0]; });
  if (other == all.end()) return;
  const MismatchError error(fmt::format("ranks disagree on {}: rank 0 has {}, but rank {} has {}", what,
                                        all[0], other - all.begin(), *other));
  throw_agreed(pack_error(std::make_exception_ptr(error)));
}

void Bootstrap::throw_agreed(std::string_view packed, std::string_view prefix) {
  try {
    throw_packed_error(packed, prefix);
  } catch (const Error&) {
    agreed_ = std::current_exception();
    throw;
  }
}

}  // namespace collc
