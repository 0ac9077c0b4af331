// The elements of an NCCL topology file, with their lines and checked attributes.
#pragma once

#include <pugixml.hpp>
#include <string_view>
#include <vector>

#include "compiler/topology/import/foreign_file.h"

namespace collc::importing {

/// Trimmed, and empty if it is absent.
std::string_view attribute(pugi::xml_node node, const char* name);

class NcclDocument {
 public:
  /// Refuses bad XML, and any root but <system>.
  explicit NcclDocument(const ForeignFile& file);

  pugi::xml_node system() const { return document_.document_element(); }
  int line_of(pugi::xml_node node) const { return line_at(node.offset_debug()); }

  /// In lower case. It must be there.
  std::string bus_id(pugi::xml_node node, const char* name) const;
  /// An absent or empty attribute gives `fallback`. An integer may be -1, which NCCL writes for
  /// "unknown".
  int integer(pugi::xml_node node, const char* name, int fallback) const;
  double number(pugi::xml_node node, const char* name, double fallback) const;

  [[noreturn]] void refuse(pugi::xml_node node, std::string_view complaint) const {
    file_.refuse(line_of(node), complaint);
  }

 private:
  int line_at(std::ptrdiff_t offset) const;

  const ForeignFile& file_;
  int first_line_ = 1;
  std::vector<std::ptrdiff_t> line_ends_;
  pugi::xml_document document_;
};

}  // namespace collc::importing
