// Finds the program that a user names.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "compiler/language/program.h"
#include "compiler/schedule/collective.h"

namespace collc {

/// A program with values for some of its parameters, as in `allreduce/tree:arity=4,pieces=8`.
struct Algorithm {
  std::string name;
  std::shared_ptr<const Program> program;
  std::map<std::string, std::string> parameters{};
  bool asked_as_uneven = false;  ///< as `alltoall/direct` is by the name `alltoallv/direct`

  /// Takes "NAME=VALUE".
  void set(std::string_view assignment);
  /// The name with the parameters, as `find_algorithm` reads it.
  std::string spelling() const;
  /// `unknown` if the program names no collective that exists.
  CollectiveKind kind() const { return form().kind; }
  CollectiveForm form() const;
};

/// A `.coll` path or a built-in name, with optional parameters. A path that exists wins.
/// Throws UsageError if it is neither.
Algorithm find_algorithm(std::string_view spelling);
/// Never looks at the file system.
Algorithm built_in_algorithm(std::string_view spelling);
Algorithm algorithm_from_text(std::string name, std::string text);

/// "allgather/bruck", ..., sorted.
std::vector<std::string> built_in_names();
std::vector<std::string> built_in_names(CollectiveKind kind);

/// Whether this names XML, a file or a directory of them, and not an algorithm.
bool names_xml(std::string_view spelling);
/// Whether it is a plan for MSCCL++. Ask this first.
bool names_plan(std::string_view spelling);

}  // namespace collc
