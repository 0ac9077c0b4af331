#include "runtime/core/consensus.h"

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
  } catch (const AbortedError& e) {
    return fmt::format("A{}", e.what());
  } catch (const std::bad_alloc&) {
    return "Rout of memory";
  } catch (const std::exception& e) {
    return fmt::format("R{}", e.what());
  }
}

std::exception_ptr unpack_error(std::string_view packed, int absent_rank, bool is_echo) {
  const std::string message(packed.substr(1));
  switch (packed[0]) {
    case 'S':
      return std::make_exception_ptr(ScheduleError(message));
    case 'U':
      return std::make_exception_ptr(UsageError(message));
    case 'P':
      return std::make_exception_ptr(PeerLostError(message, absent_rank, is_echo));
    case 'T':
      return std::make_exception_ptr(TimeoutError(message, absent_rank, is_echo));
    case 'M':
      return std::make_exception_ptr(MismatchError(message, absent_rank, is_echo));
    case 'A':
      return std::make_exception_ptr(AbortedError(message, absent_rank, is_echo));
    default:
      return std::make_exception_ptr(RunError(message, absent_rank, is_echo));
  }
}

Consensus::Consensus(Bootstrap& bootstrap) : bootstrap_(bootstrap) {
  if (rank() < 0 || rank() >= size())
    throw UsageError(fmt::format("the bootstrap says that this is rank {} of {}", rank(), size()));
}

std::vector<std::string> Consensus::allgather(std::string_view mine) {
  std::vector<std::string> all = bootstrap_.allgather(mine);
  if (std::ssize(all) != size() || all[rank()] != mine)
    throw UsageError(
        fmt::format("the bootstrap's allgather must give {} strings, by rank, and each whole", size()));
  return all;
}

std::vector<std::string> Consensus::gather_results(const std::function<std::string()>& action) {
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

void Consensus::agree_on_success(const std::function<void()>& action) {
  gather_results([&] {
    action();
    return std::string();
  });
}

void Consensus::require_same(std::string_view what, std::string_view mine) {
  require_same_result(what, [&] { return std::string(mine); });
}

void Consensus::require_same_result(std::string_view what, const std::function<std::string()>& action) {
  const std::vector<std::string> all = gather_results(action);
  const auto other = std::ranges::find_if(all, [&](const std::string& theirs) { return theirs != all[0]; });
  if (other == all.end()) return;
  const MismatchError error(fmt::format("ranks disagree on {}: rank 0 has {}, but rank {} has {}", what,
                                        all[0], other - all.begin(), *other));
  throw_agreed(pack_error(std::make_exception_ptr(error)));
}

void Consensus::throw_agreed(std::string_view packed, std::string_view prefix) {
  agreed_ = unpack_error(std::string(packed).insert(1, prefix));
  std::rethrow_exception(agreed_);
}

}  // namespace collc
