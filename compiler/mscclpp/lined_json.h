// JSON whose objects know their lines, so that a complaint can name one.
#pragma once

#include <nlohmann/json.hpp>
#include <span>

#include "compiler/support/file_line.h"
#include "compiler/support/text_file.h"

namespace collc::mscclpp {

/// Throws MalformedError, as do all members of `JsonField`.
nlohmann::json parse_with_lines(const TextFile& file);

/// A value in such a document, under the key that it or its list has. Both must outlive it.
class JsonField {
 public:
  JsonField(const nlohmann::json& document, const std::string& file)
      : JsonField(document, "the plan", file, 0) {}

  int line() const { return line_; }
  [[noreturn]] void refuse(std::string complaint) const {
    throw MalformedError({*file_, line_}, std::move(complaint));
  }

  bool has(std::string_view key) const { return value_->contains(key); }
  /// The key must outlive the result.
  JsonField operator[](std::string_view key) const;
  std::vector<JsonField> items(std::int64_t most = INT32_MAX) const;
  /// None if there is no such key.
  std::vector<JsonField> items_of(std::string_view key, std::int64_t most = INT32_MAX) const {
    return has(key) ? (*this)[key].items(most) : std::vector<JsonField>();
  }

  int integer(std::int64_t least, std::int64_t most) const;
  std::uint64_t whole_number() const;
  bool boolean() const;
  const std::string& text() const;
  std::ptrdiff_t position_among(std::span<const std::string_view> names) const;

 private:
  JsonField(const nlohmann::json& value, std::string_view key, const std::string& file, int line);

  [[noreturn]] void refuse_as_not(std::string_view wanted) const;

  const nlohmann::json* value_;
  std::string_view key_;
  const std::string* file_;
  int line_;
};

}  // namespace collc::mscclpp
