#include "compiler/catalog.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "algorithms/built_in.h"
#include "collc/error.h"
#include "compiler/file_kind.h"
#include "compiler/support/text.h"
#include "compiler/support/text_file.h"

namespace collc {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kExtension = ".coll";

fs::file_status status_of(std::string_view path) {
  std::error_code ignored;
  return fs::status(path, ignored);
}

/// What comes before the parameters. A file's own name may hold a colon.
std::string_view name_in(std::string_view spelling) {
  return fs::exists(status_of(spelling)) ? spelling : spelling.substr(0, spelling.rfind(':'));
}

/// Splits at the commas that are outside brackets.
Algorithm with_parameters(Algorithm algorithm, std::string_view list) {
  int depth = 0;
  std::size_t start = 1;
  for (std::size_t i = 1; i <= list.size(); ++i) {
    const char c = i < list.size() ? list[i] : ',';
    depth += c == '[' || c == '(' ? 1 : c == ']' || c == ')' ? -1 : 0;
    if (c != ',' || (depth > 0 && i < list.size())) continue;
    algorithm.set(list.substr(start, i - start));
    start = i + 1;
  }
  return algorithm;
}

[[noreturn]] void refuse_name(std::string_view name) {
  const std::vector<std::string> all = built_in_names();
  const std::string_view folder = name.substr(0, name.find('/'));
  std::vector<std::string_view> related;
  for (const std::string& known : all) {
    if (known.starts_with(fmt::format("{}/", folder)) || known.ends_with(fmt::format("/{}", name)))
      related.emplace_back(known);
  }
  const std::string file = fmt::format("{}{}", name, kExtension);
  std::string advice = fs::exists(status_of(file)) ? fmt::format("; did you mean {}?", in_quotes(file))
                                                   : did_you_mean(name, all);
  if (advice.empty() && !related.empty()) advice = fmt::format("; there are {}", fmt::join(related, ", "));
  throw UsageError(fmt::format("{} is neither a file nor a built-in algorithm{}", in_quotes(name),
                               advice.empty() ? "; `collc list` shows them" : advice));
}

}  // namespace

void Algorithm::set(std::string_view assignment) {
  const std::size_t equals = assignment.find('=');
  if (equals == std::string_view::npos || trimmed(assignment.substr(0, equals)).empty()) {
    throw UsageError(fmt::format("{} does not set a parameter; write NAME=VALUE", in_quotes(assignment)));
  }
  parameters[std::string(trimmed(assignment.substr(0, equals)))] = trimmed(assignment.substr(equals + 1));
}

std::string Algorithm::spelling() const {
  std::string text = name;
  char separator = ':';
  for (const auto& [key, value] : parameters)
    text += fmt::format("{}{}={}", std::exchange(separator, ','), key, value);
  return text;
}

CollectiveForm Algorithm::form() const {
  const std::string_view collective = program->algorithm().collective;
  if (program->main().collectives.contains(collective)) return {CollectiveKind::declared};
  const CollectiveForm named = find_form(collective).value_or(CollectiveForm{});
  return {named.kind, named.uneven || asked_as_uneven};
}

Algorithm built_in_algorithm(std::string_view spelling) {
  const std::string_view name = spelling.substr(0, spelling.find(':'));
  const std::string_view folder = name.substr(0, name.find('/'));
  const CollectiveForm form = find_form(folder).value_or(CollectiveForm{});
  const std::string path = fmt::format("{}{}{}", form.uneven ? name_of(form.kind) : folder,
                                       name.substr(folder.size()), kExtension);
  const std::span<const BuiltInFile> files = built_in_files();
  const auto file = std::ranges::find(files, path, &BuiltInFile::path);
  if (file == files.end() || name.starts_with("lib/")) refuse_name(name);
  return with_parameters({std::string(name),
                          std::make_shared<const Program>(Source{path, std::string(file->text), true}),
                          {},
                          form.uneven},
                         spelling.substr(name.size()));
}

Algorithm find_algorithm(std::string_view spelling) {
  const std::string name(name_in(spelling));
  const fs::file_status status = status_of(name);
  if ((!fs::exists(status) || fs::is_directory(status)) && !name.ends_with(kExtension))
    return built_in_algorithm(spelling);
  return with_parameters({name, std::make_shared<const Program>(read_source(name))},
                         spelling.substr(name.size()));
}

Algorithm algorithm_from_text(std::string name, std::string text) {
  auto program = std::make_shared<const Program>(Source{name, decode_text(name, std::move(text)).text});
  return {std::move(name), std::move(program)};
}

std::vector<std::string> built_in_names() {
  std::vector<std::string> names;
  for (const BuiltInFile& file : built_in_files()) {
    if (!file.path.starts_with("lib/"))
      names.emplace_back(file.path.substr(0, file.path.size() - kExtension.size()));
  }
  std::ranges::sort(names);
  return names;
}

std::vector<std::string> built_in_names(CollectiveKind kind) {
  std::vector<std::string> names = built_in_names();
  std::erase_if(names,
                [&](const std::string& name) { return name.substr(0, name.find('/')) != name_of(kind); });
  return names;
}

bool names_plan(std::string_view spelling) {
  return lower_case(spelling).ends_with(".json") || kind_by_content(spelling) == FileKind::mscclpp_plan;
}

bool names_xml(std::string_view spelling) {
  const std::string name = lower_case(name_in(spelling));
  if (name.ends_with(kExtension)) return false;
  if (name.ends_with(".xml") || name.ends_with('/')) return true;
  const fs::file_status status = status_of(spelling);
  return fs::is_regular_file(status) ? kind_by_content(spelling) != FileKind::program : fs::exists(status);
}

}  // namespace collc
