#include "runtime/core/private_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include "collc/error.h"
#include "compiler/support/descriptor.h"
#include "compiler/support/held_signals.h"
#include "compiler/support/text.h"

namespace collc {

uid_t write_private_file(const std::filesystem::path& path, const nlohmann::json& content) {
  std::string bytes;
  nlohmann::json::to_cbor(content, bytes);
  return write_private_bytes(path, bytes);
}

uid_t write_private_bytes(const std::filesystem::path& path, std::string_view bytes) {
  std::string draft = path.string() + ".XXXXXX";
  const HeldSignals until_it_is_whole;
  Descriptor file(mkostemp(draft.data(), O_CLOEXEC));
  struct stat status {};
  if (file && write_all(file.get(), bytes) && fstat(file.get(), &status) == 0 && file.close() &&
      rename(draft.c_str(), path.c_str()) == 0)
    return status.st_uid;
  const std::string cause = std::generic_category().message(errno);
  unlink(draft.c_str());
  throw UsageError(fmt::format("cannot write {}: {}", printable(path.string()), cause));
}

nlohmann::json read_private_file(const std::filesystem::path& path, uid_t owner) {
  const Descriptor file(
      uninterrupted([&] { return open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK); }));
  struct stat status {};
  if (!file || fstat(file.get(), &status) != 0 || status.st_uid != owner) return nlohmann::json::object();
  std::string bytes(status.st_size, '\0');
  bytes.resize(
      std::max<ssize_t>(uninterrupted([&] { return read(file.get(), bytes.data(), bytes.size()); }), 0));
  nlohmann::json content = nlohmann::json::from_cbor(bytes, true, false);
  return content.is_object() ? content : nlohmann::json::object();
}

}  // namespace collc
