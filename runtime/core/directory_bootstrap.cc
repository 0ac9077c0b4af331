#include "collc/bootstrap.h"
#include "runtime/core/directory_exchange.h"

namespace collc {

DirectoryBootstrap::DirectoryBootstrap(int rank, int size, const std::string& directory,
                                       std::chrono::duration<double> timeout, const std::string& job)
    : rank_(rank),
      size_(size),
      exchange_(std::make_shared<DirectoryExchange>(rank, size, directory, timeout.count(), job)) {}

std::vector<std::string> DirectoryBootstrap::allgather(std::string_view mine) {
  return exchange_->allgather(mine, [] {});
}

}  // namespace collc
