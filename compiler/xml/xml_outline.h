// Cuts an XML file into the root's children, so that a parser need hold only one of them at a time.
#pragma once

#include <string_view>
#include <vector>

#include "compiler/schedule/schedule.h"
#include "compiler/support/text_file.h"

namespace collc {

struct XmlFragment {
  std::string_view text;
  int line = 1;
};

struct XmlOutline {
  XmlFragment root_tag;  ///< the start tag alone
  std::vector<XmlFragment> children;
};

/// Keeps the first quirk of each kind and detail.
class QuirkLog {
 public:
  QuirkLog(std::string file, std::vector<Quirk>& quirks) : file_(std::move(file)), quirks_(quirks) {}

  void note(Quirk::Kind kind, std::string_view detail, int line);
  const std::string& file() const { return file_; }

 private:
  std::string file_;
  std::vector<Quirk>& quirks_;
};

/// Throws MalformedError unless the file is one element with balanced tags and no text between them.
XmlOutline outline_xml(const TextFile& file, QuirkLog& log);

}  // namespace collc
