// Forgiving, typed access to XML attributes. Every failure is a MalformedError with its line.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <pugixml.hpp>
#include <span>
#include <string_view>

#include "compiler/xml/xml_outline.h"

namespace collc {

/// One parsed fragment, which knows the line of each of its elements.
class XmlTree {
 public:
  XmlTree(XmlFragment fragment, QuirkLog& log);

  pugi::xml_node root() const { return document_.document_element(); }
  /// Quick if asked in document order.
  int line_of(pugi::xml_node node) { return line_at(node.offset_debug()); }
  /// Whether the element is a `<name>`, in any letter case.
  bool is(pugi::xml_node node, std::string_view name);
  QuirkLog& log() { return log_; }

 private:
  int line_at(std::ptrdiff_t offset);

  XmlFragment fragment_;
  QuirkLog& log_;
  pugi::xml_document document_;
  std::ptrdiff_t counted_to_ = 0;
  int line_;
};

/// The attributes of one element, addressed by their position in a list of known names.
class XmlAttributes {
 public:
  static constexpr std::int64_t kLargestInt = std::numeric_limits<int>::max();

  XmlAttributes(XmlTree& tree, pugi::xml_node node, std::span<const std::string_view> names);

  int line() const { return line_; }
  bool has(int key) const { return values_[key].data() != nullptr; }
  /// With no surrounding space.
  std::string_view text(int key) const;
  std::string_view text_or(int key, std::string_view fallback) const;
  std::int64_t wide_integer(int key, std::int64_t least, std::int64_t most) const;
  int integer(int key, std::int64_t least = -kLargestInt, std::int64_t most = kLargestInt) const {
    return static_cast<int>(wide_integer(key, least, most));
  }
  int integer_or(int key, int fallback, std::int64_t least = -kLargestInt,
                 std::int64_t most = kLargestInt) const;
  /// The position of the value among `choices`, in any letter case.
  std::optional<int> find_choice(int key, std::span<const std::string_view> choices) const;
  int choice(int key, std::span<const std::string_view> choices) const;

  /// Notes that an attribute which the GPU loaders need is absent.
  void note_missing(int key) const;
  /// Throws "`name="value"` <complaint>".
  [[noreturn]] void refuse(int key, std::string_view complaint) const;

 private:
  static constexpr std::size_t kMostNames = 16;

  std::optional<std::size_t> find_name(std::string_view name) const;

  QuirkLog& log_;
  std::string_view element_;
  std::span<const std::string_view> names_;
  std::array<std::string_view, kMostNames> values_{};
  int line_;
};

}  // namespace collc
