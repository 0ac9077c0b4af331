#pragma once

#include <sys/types.h>

#include <filesystem>
#include <nlohmann/json.hpp>

namespace collc {

/// Replaces the file whole, with one that only its owner can read, and returns that owner: a file server may
/// know us by another id than our own. Throws UsageError.
uid_t write_private_bytes(const std::filesystem::path& path, std::string_view bytes);
uid_t write_private_file(const std::filesystem::path& path, const nlohmann::json& content);
/// An empty object if the file is missing, is another user's, or holds no object.
nlohmann::json read_private_file(const std::filesystem::path& path, uid_t owner);

}  // namespace collc
