#include "compiler/language/program.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "algorithms/built_in.h"
#include "collc/error.h"
#include "compiler/language/limits.h"
#include "compiler/language/parser.h"
#include "compiler/support/command_files.h"
#include "compiler/support/text.h"
#include "compiler/support/text_file.h"

namespace collc {
namespace {

std::string identity_of(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::weakly_canonical(path, ignored).string();
}

std::string_view without_extension(std::string_view path) {
  return path.substr(0, path.ends_with(".coll") ? path.rfind('.') : path.size());
}

const BuiltInFile* find_built_in(std::string_view name) {
  for (const BuiltInFile& file : built_in_files()) {
    if (without_extension(file.path) == without_extension(name)) return &file;
  }
  return nullptr;
}

std::vector<std::string> names_of_built_ins() {
  std::vector<std::string> names;
  for (const BuiltInFile& file : built_in_files()) names.emplace_back(without_extension(file.path));
  return names;
}

void define_own(const Module& module, const std::vector<syntax::Function>& own,
                Module::Names<Module::Definition>& names) {
  for (const syntax::Function& function : own)
    names.insert_or_assign(function.name, Module::Definition{&function, &module});
}

}  // namespace

Source read_source(const std::string& path) {
  return {path, read_text_file(path, limits::kSourceBytes).text};
}

Program::Program(Source source) {
  if (!source.built_in) by_path_[identity_of(source.name)] = nullptr;
  main_ = &load(std::move(source), 0);
  if (!main_->syntax.algorithm) {
    fail_at({.source = &main_->source},
            "the program has no algorithm, such as: algorithm allreduce(chunks = ranks) { ... }");
  }
}

const std::deque<Module>& Program::library() {
  static const auto& modules = *[] {  // never freed, since a static destructor may still need a plan
    auto* all = new std::deque<Module>;
    Module::Names<Module::Definition> functions;
    for (const BuiltInFile& file : built_in_files()) {
      if (!file.path.starts_with("lib/")) continue;
      Module& module = all->emplace_back(
          Module{.source = {std::string(file.path), std::string(file.text), true}, .is_library = true});
      module.syntax = parse_file(module.source);
      define_own(module, module.syntax.functions, functions);
    }
    for (Module& module : *all) module.functions = functions;
    return all;
  }();
  return modules;
}

Module& Program::load(Source source, int depth) {
  Module& module = modules_.emplace_back(Module{std::move(source)});
  module.syntax = parse_file(module.source);
  module.functions = library().front().functions;
  for (const syntax::Statement& statement : module.syntax.statements) {
    const auto* wanted = std::get_if<syntax::Import>(&statement.node);
    if (wanted == nullptr) continue;
    const Module& imported = import(module, wanted->path, statement.position, depth + 1);
    module.imports[wanted->path] = &imported;
    if (wanted->phase) {
      if (!imported.syntax.algorithm)
        fail_at(statement.position,
                fmt::format("{} has no algorithm; without \"as\", its functions are imported",
                            in_quotes(wanted->path)));
      module.functions.insert_or_assign(wanted->phase->name,
                                        Module::Definition{&*wanted->phase, &imported, true});
      continue;
    }
    if (imported.source.built_in && imported.syntax.functions.empty())
      fail_at(statement.position,
              fmt::format("to call this algorithm, name it: import {} as NAME", in_quotes(wanted->path)));
    for (const auto& [name, function] : imported.functions) {
      if (!function.module->is_library) module.functions.insert_or_assign(name, function);
    }
    for (const auto& [name, collective] : imported.collectives)
      module.collectives.insert_or_assign(name, collective);
  }
  define_own(module, module.syntax.functions, module.functions);
  define_own(module, module.syntax.collectives, module.collectives);
  return module;
}

const Module& Program::import(const Module& importer, const std::string& path, SourcePosition position,
                              int depth) {
  if (depth > limits::kNesting)
    fail_at(position, fmt::format("imports nest deeper than the limit of {}", limits::kNesting));
  std::filesystem::path file = std::filesystem::path(importer.source.name).parent_path() / path;
  if (!file.has_extension()) file += ".coll";
  std::error_code ignored;
  const BuiltInFile* built_in = std::filesystem::exists(file, ignored) ? nullptr : find_built_in(path);
  const auto [known, is_new] =
      by_path_.try_emplace(built_in != nullptr ? std::string(built_in->path) : identity_of(file), nullptr);
  if (!is_new && known->second == nullptr)
    fail_at(position, fmt::format("{} imports itself", in_quotes(path)));
  if (!is_new) return *known->second;
  if (built_in != nullptr)
    return *(known->second = &load({std::string(built_in->path), std::string(built_in->text), true}, depth));
  Source source;
  try {
    // Past a symbolic link, "a/../b" is not "b".
    source =
        read_source(identity_of(file.lexically_normal()) == known->first ? file.lexically_normal() : file);
  } catch (const FileClash&) {
    throw;  // the command line is at fault, not the program
  } catch (const UsageError& error) {
    fail_at(position, error.what() + did_you_mean(path, names_of_built_ins()));
  }
  return *(known->second = &load(std::move(source), depth));
}

std::vector<const syntax::Param*> Module::parameters() const {
  std::vector<const syntax::Param*> found;
  std::vector<const Module*> modules{this};
  for (std::size_t next = 0; next < modules.size(); ++next) {
    for (const syntax::Statement& statement : modules[next]->syntax.statements) {
      if (const auto* param = std::get_if<syntax::Param>(&statement.node)) found.push_back(param);
      const auto* import = std::get_if<syntax::Import>(&statement.node);
      const Module* imported =
          import != nullptr && !import->phase ? modules[next]->imports.at(import->path) : nullptr;
      if (imported != nullptr && std::ranges::count(modules, imported) == 0) modules.push_back(imported);
    }
  }
  return found;
}

std::vector<Program::Parameter> Program::parameters() const {
  std::vector<Parameter> parameters;
  for (const syntax::Param* param : main_->parameters())
    parameters.push_back({std::string(param->name), std::string(param->value_text)});
  return parameters;
}

std::vector<const Source*> Program::user_sources() const {
  std::vector<const Source*> sources;
  for (const Module& module : modules_) {
    if (!module.source.built_in) sources.push_back(&module.source);
  }
  return sources;
}

std::string Program::summary() const {
  std::string comment;
  for (std::string_view rest = main_->source.text; rest.starts_with('#');) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    comment += fmt::format("{} ", trimmed(line.substr(1)));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
  }
  std::size_t stop = comment.find(". ");
  while (stop != std::string::npos && stop > 0 && comment[stop - 1] == '.')
    stop = comment.find(". ", stop + 1);
  return std::string(trimmed(std::string_view(comment).substr(0, stop)));
}

}  // namespace collc
