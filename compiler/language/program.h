// A parsed `.coll` program with its imports and the library: parse once, evaluate for any number of ranks.
#pragma once

#include <deque>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "compiler/language/syntax.h"

namespace collc {

struct Module {
  template <class Thing>
  using Names = std::unordered_map<std::string_view, Thing>;
  /// A function or a collective, and the module whose names its body sees.
  struct Definition {
    const syntax::Function* syntax;
    const Module* module;
    bool is_algorithm = false;  ///< that of `module`, which runs as a phase
  };

  /// Its own, and those of the files whose names it imports.
  std::vector<const syntax::Param*> parameters() const;

  Source source;
  syntax::File syntax{};
  bool is_library = false;
  std::map<std::string, const Module*> imports{};  ///< by the path as written
  Names<Definition> functions{};                   ///< its own, over the imported, over the library's
  Names<Definition> collectives{};
};

class Program {
 public:
  struct Parameter {
    std::string name;
    std::string fallback;  ///< the default value, as written
  };

  /// Throws ScheduleError for bad syntax, a missing import or a missing `algorithm`.
  explicit Program(Source source);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  const Module& main() const { return *main_; }
  const syntax::Algorithm& algorithm() const { return main_->syntax.algorithm.value(); }
  /// All programs share it.
  static const std::deque<Module>& library();

  std::vector<Parameter> parameters() const;
  /// The main file and its imports, unless they are built in.
  std::vector<const Source*> user_sources() const;
  /// The first sentence of the opening comment.
  std::string summary() const;

 private:
  Module& load(Source source, int depth);
  const Module& import(const Module& importer, const std::string& path, SourcePosition position, int depth);

  std::deque<Module> modules_;
  std::map<std::string, const Module*> by_path_;  ///< null while its imports are being loaded
  const Module* main_ = nullptr;
};

/// Throws UsageError if the file cannot be read.
Source read_source(const std::string& path);

}  // namespace collc
