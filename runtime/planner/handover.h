// One process makes some texts for several on its host, which may come for them at any time, and have no way
// to send a message then. So the texts lie in a locked file in the temporary directory, until the last
// process has mapped it.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace collc {

struct Handover {
  static Handover of(std::vector<std::string> own);

  std::vector<std::string_view> texts;
  std::shared_ptr<const void> owner;
};

/// The first process with this key calls `make`. Where the texts cannot be handed over, as on a full disk,
/// every process does.
Handover take_handover(std::uint64_t key, std::size_t processes,
                       const std::function<std::vector<std::string>()>& make);

}  // namespace collc
