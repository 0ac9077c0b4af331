#include "compiler/xml/xml_outline.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/schedule/limits.h"
#include "compiler/support/text.h"

namespace collc {
namespace {

class Outliner {
 public:
  Outliner(const TextFile& file, QuirkLog& log) : text_(file.text), log_(log) {}

  XmlOutline run() {
    while (skip_blanks()) {
      if (text_[at_] != '<' || looking_at("<<")) refuse_text();
      if (looking_at("<!--")) {
        skip_past("-->", "comment");
      } else if (looking_at("<?") || looking_at("<!")) {
        skip_declaration();
      } else if (looking_at("</")) {
        close_element();
      } else {
        open_element();
      }
    }
    if (!open_.empty()) {
      fail(line_, fmt::format("the file ends inside <{}>, opened on line {}; is it cut short?",
                              printable(open_.back().name), open_.back().line));
    }
    if (outline_.root_tag.text.empty()) fail(line_, "the file has no <algo> element");
    return std::move(outline_);
  }

 private:
  struct OpenElement {
    std::string_view name;
    std::size_t start;
    int line;
  };

  [[noreturn]] void fail(int line, std::string message) const {
    throw MalformedError({log_.file(), line}, std::move(message));
  }

  bool looking_at(std::string_view prefix) const { return text_.substr(at_).starts_with(prefix); }

  bool skip_blanks() {
    for (; at_ < text_.size(); ++at_) {
      const char c = text_[at_];
      if (c == '\n') {
        ++line_;
      } else if (c == '\t') {
        log_.note(Quirk::Kind::spacing, "a tab", line_);
      } else if (c != ' ' && c != '\r') {
        return true;
      }
    }
    return false;
  }

  void skip_past(std::string_view ending, std::string_view what) {
    const std::size_t found = text_.find(ending, at_ + 2);
    if (found == std::string_view::npos) fail(line_, fmt::format("this {} never ends", what));
    line_ += static_cast<int>(std::count(text_.begin() + at_, text_.begin() + found, '\n'));
    at_ = found + ending.size();
  }

  void skip_declaration() {
    log_.note(Quirk::Kind::declaration, "an XML declaration", line_);
    if (looking_at("<?")) return skip_past("?>", "declaration");
    const std::size_t stop = text_.find_first_of("[>", at_);
    if (stop != std::string_view::npos && text_[stop] == '[') {
      fail(line_, "a schedule has no CDATA sections or entity definitions");
    }
    skip_past(">", "declaration");
  }

  [[noreturn]] void refuse_text() const {
    const std::string found = in_quotes(trimmed(text_.substr(at_, text_.find('\n', at_) - at_)));
    if (looking_at("<<<<<<<") || looking_at("=======") || looking_at(">>>>>>>")) {
      fail(line_, fmt::format("merge-conflict marker {}; resolve the conflict first", found));
    }
    if (!open_.empty())
      fail(line_, fmt::format("stray text {} inside <{}>", found, printable(open_.back().name)));
    if (!outline_.root_tag.text.empty())
      fail(line_, fmt::format("stray text {} after the root element", found));
    if (text_.find("<algo") == std::string_view::npos) {
      fail(line_,
           fmt::format("this is not an MSCCL XML schedule: it starts with {} and has no <algo>", found));
    }
    fail(line_,
         fmt::format("stray text {} before the root element; was a debug print saved with it?", found));
  }

  std::string_view read_name() {
    const std::size_t start = at_;
    while (at_ < text_.size() && text_[at_] > ' ' && text_[at_] != '/' && text_[at_] != '>') ++at_;
    return text_.substr(start, at_ - start);
  }

  void skip_value(char quote, const OpenElement& element) {
    if (quote == '\'') log_.note(Quirk::Kind::single_quotes, "single quotes", line_);
    if (text_[at_ - 1] != '=' || text_[at_ - 2] == ' ')
      log_.note(Quirk::Kind::spacing, "a space beside =", line_);
    const int line = line_;
    for (++at_; at_ < text_.size() && text_[at_] != quote && text_[at_] != '<'; ++at_) {
      if (text_[at_] == '\n') ++line_;
    }
    if (at_ == text_.size() || text_[at_] != quote) {
      fail(line,
           fmt::format("a value in <{}> lacks its closing quote, or holds a \"<\"", printable(element.name)));
    }
  }

  void skip_attributes(const OpenElement& element) {
    for (; at_ < text_.size() && text_[at_] != '<'; ++at_) {
      const char c = text_[at_];
      if (c > '>') continue;
      if (c == '>') {
        ++at_;
        return;
      }
      if (c == '"' || c == '\'') {
        skip_value(c, element);
      } else if (c == '\n') {
        log_.note(Quirk::Kind::spacing, "a line break inside a tag", line_++);
      } else if (c == '\t') {
        log_.note(Quirk::Kind::spacing, "a tab", line_);
      }
    }
    fail(element.line,
         fmt::format("the tag <{} has no closing \">\"", printable(element.name.substr(0, 40))));
  }

  void open_element() {
    OpenElement element{.name = {}, .start = at_++, .line = line_};
    element.name = read_name();
    skip_attributes(element);
    if (open_.empty()) {
      if (!outline_.root_tag.text.empty()) {
        fail(element.line,
             fmt::format("a second root element <{}>; the first is on line {}, and a file holds one schedule",
                         printable(element.name), outline_.root_tag.line));
      }
      outline_.root_tag = fragment_from(element);
    }
    if (open_.size() == limits::kXmlNesting) {
      fail(element.line, fmt::format("elements nest deeper than the limit of {}", limits::kXmlNesting));
    }
    open_.push_back(element);
    if (text_[at_ - 2] == '/') finish_element();
  }

  void close_element() {
    at_ += 2;
    const std::string_view name = read_name();
    if (open_.empty()) fail(line_, fmt::format("</{}> closes nothing", printable(name)));
    if (name != open_.back().name) {
      fail(line_, fmt::format("</{}> comes while <{}> of line {} is still open", printable(name),
                              printable(open_.back().name), open_.back().line));
    }
    if (!skip_blanks() || text_[at_++] != '>')
      fail(line_, fmt::format("</{} has no closing \">\"", printable(name)));
    finish_element();
  }

  void finish_element() {
    if (open_.size() == 2) outline_.children.push_back(fragment_from(open_.back()));
    open_.pop_back();
  }

  XmlFragment fragment_from(const OpenElement& element) const {
    return {text_.substr(element.start, at_ - element.start), element.line};
  }

  std::string_view text_;
  QuirkLog& log_;
  std::size_t at_ = 0;
  int line_ = 1;
  std::vector<OpenElement> open_;
  XmlOutline outline_;
};

}  // namespace

void QuirkLog::note(Quirk::Kind kind, std::string_view detail, int line) {
  constexpr std::size_t kMostQuirks = 64;
  const auto same = [&](const Quirk& quirk) { return quirk.kind == kind && quirk.detail == detail; };
  if (quirks_.size() == kMostQuirks || std::ranges::any_of(quirks_, same)) return;
  quirks_.push_back({kind, std::string(detail), {file_, line}});
}

XmlOutline outline_xml(const TextFile& file, QuirkLog& log) {
  if (!file.encoding.empty()) log.note(Quirk::Kind::encoding, file.encoding, 1);
  return Outliner(file, log).run();
}

}  // namespace collc
