// An imported algorithm as a phase. It runs in an interpreter of its own, whose world is the phase's group,
// and whose chunks stand for pieces of the phase's list. Its transfers go into the caller's data flow.
#include <fmt/core.h>

#include <algorithm>

#include "compiler/language/interpreter.h"
#include "compiler/language/operators.h"
#include "compiler/support/text.h"

namespace collc {
namespace {

Grouping by_position(const Grouping& groups, const std::unordered_map<int, int>& position_of) {
  Grouping kept;
  for (const std::vector<int>& group : groups) {
    std::vector<int> members;
    for (const int rank : group) {
      if (const auto position = position_of.find(rank); position != position_of.end())
        members.push_back(position->second);
    }
    std::ranges::sort(members);
    if (!members.empty()) kept.push_back(std::move(members));
  }
  std::ranges::sort(kept);
  return kept;
}

}  // namespace

std::int64_t Interpreter::blocks_in_all() const {
  const std::int64_t ranks = context_.ranks;
  return context_.kind == CollectiveKind::alltoall ? ranks * ranks
         : has_rank_blocks(context_.kind)          ? ranks
                                                   : 1;
}

int Interpreter::outermost_rank(int rank) const {
  return embedding_ != nullptr ? embedding_->caller.outermost_rank(embedding_->group[rank]) : rank;
}

// The list is cut into blocks, and each of those into chunks, as `split` does.
Datum Interpreter::outermost_chunks(const Datum& chunks) {
  if (embedding_ == nullptr) return chunks;
  const std::int64_t length = embedding_->list.length("");
  const std::int64_t blocks = blocks_in_all();
  const std::int64_t each = context_.block_chunks;
  const auto start_of = [&](std::int64_t chunk) {
    const std::int64_t begin = chunk / each * length / blocks;
    const std::int64_t end = (chunk / each + 1) * length / blocks;
    return begin + chunk % each * (end - begin) / each;
  };
  std::vector<Datum> pieces;
  for (const LongRange run : chunks.runs("a chunk")) {
    if (run.begin < 0 || run.end > blocks * each)
      throw ProgramFault(
          fmt::format("chunk {} is outside 0..{}", run.begin < 0 ? run.begin : run.end - 1, blocks * each));
    pieces.push_back(embedding_->list.slice({start_of(run.begin), start_of(run.end)}));
  }
  return embedding_->caller.outermost_chunks({std::move(pieces), meter_});
}

void Interpreter::seat(Embedding& embedding, const std::optional<Datum>& root) const {
  std::unordered_map<int, int> position_of;
  for (const int rank : embedding.group) {
    if (!position_of.try_emplace(rank, position_of.size()).second)
      throw ProgramFault(fmt::format("rank {} is twice in the group", rank));
  }
  const int wanted_root = root ? context_.rank(*root, "the root") : eval_options_.root;
  if (root && !position_of.contains(wanted_root))
    throw ProgramFault(fmt::format("the root, {}, is not in the group", wanted_root));
  EvalOptions& options = embedding.options;
  options = {.ranks = static_cast<int>(embedding.group.size()),
             .root = position_of.contains(wanted_root) ? position_of[wanted_root] : 0,
             .nodes = by_position(eval_options_.nodes, position_of),
             .print = eval_options_.print,
             .budget = eval_options_.budget};
  for (const Grouping& level : eval_options_.groupings)
    options.groupings.push_back(by_position(level, position_of));
  meter_.spend(context_.ranks * (1 + std::ssize(options.groupings)));
}

Interpreter::Embedding Interpreter::embed(const Module::Definition& algorithm, const syntax::Call& call,
                                          SourcePosition position) {
  syntax::Function signature{position, algorithm.syntax->name, {}, {}};
  std::vector<std::string_view> names{"group", "list", "root"};
  for (const syntax::Param* param : algorithm.module->parameters()) names.push_back(param->name);
  for (const std::string_view name : names) signature.parameters.push_back({name, nullptr});
  std::vector<std::optional<Datum>> arguments = assign_arguments(signature, call);

  Embedding embedding{*this, signature.name, position};
  embedding.group = context_.group(arguments[0].value_or(given_.at("world")), "a member of the group");
  if (!arguments[1] && context_.kind == CollectiveKind::declared)
    throw ProgramFault(
        fmt::format("in a collective of your own, {} needs its argument \"list\"", signature.name));
  embedding.list =
      arguments[1] ? *arguments[1] : make_range(0, blocks_in_all() * context_.block_chunks, meter_);
  if (!embedding.list.is_list()) embedding.list.refuse("the second argument", "a list of chunks");
  seat(embedding, arguments[2]);
  for (std::size_t i = 3; i < names.size(); ++i) {
    if (arguments[i]) embedding.parameters[names[i]] = *arguments[i];
  }
  return embedding;
}

void Interpreter::run_as_phase(const Module::Definition& algorithm, const syntax::Call& call,
                               SourcePosition position) {
  builder(algorithm.syntax->name);
  const syntax::Algorithm& syntax = algorithm.module->syntax.algorithm.value();
  if (algorithm.module->collectives.contains(syntax.collective))
    throw ProgramFault(
        fmt::format("{} is of a declared collective, which cannot run as a phase", algorithm.syntax->name));
  const Embedding embedding = embed(algorithm, call, position);
  if (embedding.group.empty()) return;
  Interpreter phase(program_, embedding.options, *algorithm.module, &embedding);
  phase.stack_base_ = stack_base_;
  phase.initialise_all();
  phase.execute(syntax.body);
}

}  // namespace collc
