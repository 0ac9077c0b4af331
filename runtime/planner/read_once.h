#pragma once

#include <map>
#include <mutex>
#include <string>

#include "compiler/support/roomy_stack.h"

namespace collc {

/// What the files that a process's environment names held when it first read them. It may change its
/// directory later, and the files may be written anew while it runs.
template <class Content>
class ReadOnce {
 public:
  template <class Read>
  Content get(const std::string& name, Read read) {
    const std::lock_guard lock(mutex_);
    if (!known_.contains(name)) run_on_roomy_stack([&] { known_.emplace(name, read()); });
    return known_.at(name);
  }

 private:
  std::mutex mutex_;
  std::map<std::string, Content> known_;
};

}  // namespace collc
