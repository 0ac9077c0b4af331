#include "compiler/language/evaluate.h"

#include <fmt/format.h>

#include <algorithm>

#include "collc/error.h"
#include "compiler/language/interpreter.h"
#include "compiler/schedule/text.h"

namespace collc {
namespace {

void check_givens(const Program& program, const Givens& givens) {
  if (givens.ranks < 1 || givens.ranks > limits::kRanks) {
    throw UsageError(fmt::format("cannot compile for {} ranks; the limits are 1 and {}", givens.ranks,
                                 with_commas(limits::kRanks)));
  }
  require_root(givens.root, givens.ranks);
  std::vector<std::string> known;
  for (const Program::Parameter& parameter : program.parameters()) known.push_back(parameter.name);
  for (const auto& [name, value] : givens.parameters) {
    if (std::ranges::count(known, name) > 0) continue;
    throw UsageError(fmt::format(
        "{} has no parameter {}; it has {}{}", printable(program.main().source.name), in_quotes(name),
        known.empty() ? "none" : fmt::to_string(fmt::join(known, ", ")), did_you_mean(name, known)));
  }
}

}  // namespace

std::vector<std::vector<int>> consecutive_nodes(int ranks, int ranks_per_node) {
  std::vector<std::vector<int>> nodes;
  for (int rank = 0; rank < ranks; ++rank) {
    if (rank % ranks_per_node == 0) nodes.emplace_back();
    nodes.back().push_back(rank);
  }
  return nodes;
}

Dataflow evaluate(const Program& program, const Givens& givens) {
  check_givens(program, givens);
  std::optional<Ledger::WrongResult> wrong;
  {
    Interpreter interpreter(program, givens);
    Ledger& ledger = interpreter.run();
    if (interpreter.reads_nodes() && givens.nodes.empty() && givens.ranks > 1 && givens.print) {
      givens.print(
          fmt::format("note: {} uses `nodes`, and has all {} ranks on one; --ranks-per-node spreads them",
                      printable(program.main().source.name), givens.ranks));
    }
    wrong = ledger.close();
    if (!wrong) return ledger.take();
  }
  // Remembering the loop values of every write would slow all programs down. A wrong one runs twice instead.
  Givens quiet = givens;
  quiet.print = nullptr;
  Interpreter(program, quiet).blame(*wrong);
}

}  // namespace collc
