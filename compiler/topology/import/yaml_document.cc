#include "compiler/topology/import/yaml_document.h"

#include <fmt/core.h>
#include <yaml-cpp/depthguard.h>
#include <yaml-cpp/eventhandler.h>

#include <sstream>
#include <utility>

#include "compiler/support/text.h"

namespace collc::importing {
namespace {

/// At a comma outside all brackets, yaml-cpp finds one empty document after another, without end.
class StrayCommaCheck final : public YAML::EventHandler {
 public:
  explicit StrayCommaCheck(const std::string& text) {
    std::istringstream stream(text);
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(*this)) continue;
  }

  void OnDocumentStart(const YAML::Mark& mark) override {
    if (std::exchange(last_start_, mark.pos) == mark.pos)
      throw YAML::ParserException(mark, "a comma stands outside all brackets");
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark&, YAML::anchor_t) override {}
  void OnAlias(const YAML::Mark&, YAML::anchor_t) override {}
  void OnScalar(const YAML::Mark&, const std::string&, YAML::anchor_t, const std::string&) override {}
  void OnSequenceStart(const YAML::Mark&, const std::string&, YAML::anchor_t,
                       YAML::EmitterStyle::value) override {}
  void OnSequenceEnd() override {}
  void OnMapStart(const YAML::Mark&, const std::string&, YAML::anchor_t, YAML::EmitterStyle::value) override {
  }
  void OnMapEnd() override {}

 private:
  int last_start_ = -1;
};

}  // namespace

std::string yaml_key(std::string_view line) {
  const std::size_t colon = line.find(':');
  if (colon == std::string_view::npos) return "";
  std::string_view key = line.substr(0, colon);
  return lower_case(take_enclosed(key, '"', '"').value_or(key));
}

YAML::Node parse_yaml(const ForeignFile& file, bool (*begins_it)(std::string_view line)) {
  // The preamble is blanked, not cut, so that lines keep their numbers.
  std::string text(file.text());
  for (LineReader lines = file.lines(); const auto line = lines.next();) {
    if (begins_it(line->text)) break;
    std::fill_n(text.begin() + (line->text.data() - file.text().data()), line->text.size(), ' ');
  }
  try {
    const StrayCommaCheck check(text);
    const std::vector<YAML::Node> documents = YAML::LoadAll(text);
    if (documents.size() > 1 && !documents[1].IsNull())
      file.refuse(line_of(documents[1]), "a second YAML document begins here; keep one network");
    return documents.empty() ? YAML::Node() : documents[0];
  } catch (const YAML::DeepRecursion& error) {
    file.refuse(error.mark.line + 1, "bad YAML: it nests too deeply");
  } catch (const YAML::Exception& error) {
    file.refuse(error.mark.line + 1, fmt::format("bad YAML: {}", printable(error.msg)));
  }
}

}  // namespace collc::importing
