#include "compiler/support/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace collc {

std::uint64_t hash_text(std::uint64_t hash, std::string_view text) {
  return XXH64(text.data(), text.size(), hash);
}

}  // namespace collc
