// The top level of a program, the collective that it implements, and how errors are told.
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "collc/error.h"
#include "compiler/language/interpreter.h"
#include "compiler/language/operators.h"
#include "compiler/language/parser.h"
#include "compiler/support/text.h"

namespace collc {
namespace {

/// An output with no `from` holds the contribution of every rank that has the chunk.
void complete_sources(Declaration& declaration) {
  std::unordered_map<int, std::vector<int>> holders;
  for (int rank = 0; rank < std::ssize(declaration.ranks); ++rank) {
    for (const int chunk : declaration.ranks[rank].input) holders[chunk].push_back(rank);
  }
  for (int rank = 0; rank < std::ssize(declaration.ranks); ++rank) {
    Declaration::Part& part = declaration.ranks[rank];
    for (std::size_t i = 0; i < part.output.size(); ++i) {
      const std::vector<int>& have = holders[part.output[i]];
      if (have.empty())
        throw ProgramFault(
            fmt::format("rank {} wants chunk {}, which is in no rank's input", rank, part.output[i]));
      if (part.sources[i].empty()) part.sources[i] = to_ranges(have);
      for (const Range sources : part.sources[i]) {
        if (std::ranges::lower_bound(have, sources.end) - std::ranges::lower_bound(have, sources.begin) ==
            sources.size())
          continue;
        throw ProgramFault(
            fmt::format("rank {} wants chunk {} from a rank whose input does not have it; it is on rank{} {}",
                        rank, part.output[i], have.size() > 1 ? "s" : "", listed(have)));
      }
    }
  }
}

}  // namespace

Interpreter::Interpreter(const Program& program, const EvalOptions& eval_options)
    : Interpreter(program, eval_options, program.main(), nullptr) {}

Interpreter::Interpreter(const Program& program, const EvalOptions& eval_options, const Module& main,
                         const Embedding* embedding)
    : program_(program),
      eval_options_(eval_options),
      main_(main),
      embedding_(embedding),
      own_meter_(eval_options.budget),
      meter_(embedding != nullptr ? embedding->caller.meter_ : own_meter_),
      context_{meter_, eval_options.ranks} {
  const auto as_list = [&](const Grouping& groups) {
    std::vector<Datum> lists;
    for (const std::vector<int>& group : groups) lists.emplace_back(group, meter_);
    return Datum(std::move(lists), meter_);
  };
  given_["ranks"] = Datum(eval_options.ranks);
  given_["root"] = Datum(eval_options.root);
  given_["world"] = make_range(0, eval_options.ranks, meter_);
  given_["nodes"] =
      eval_options.nodes.empty() ? Datum(std::vector{given_["world"]}, meter_) : as_list(eval_options.nodes);
  std::vector<Datum> levels;
  for (const Grouping& level : nested_levels(eval_options.ranks, eval_options.nodes, eval_options.groupings))
    levels.push_back(as_list(level));
  given_["levels"] = Datum(std::move(levels), meter_);
}

Collective Interpreter::initialise_all() {
  for (const Module& module : Program::library()) initialise(module);
  initialise(main_);
  frames_.push_back({&main_, 0});
  return define_collective(main_.syntax.algorithm.value());
}

DataflowBuilder& Interpreter::run() {
  stack_base_ = static_cast<const std::byte*>(__builtin_frame_address(0));
  DataflowBuilder& builder = builder_.emplace(initialise_all(), eval_options_.budget);
  execute(program_.algorithm().body);
  return builder;
}

void Interpreter::blame(const DataflowBuilder::WrongResult& wrong) {
  to_blame_ = &wrong;
  needs_rehearsal_ = false;
  run();
  fail(program_.algorithm().position, wrong.message, FaultKind::wrong_result);
}

/// Keeping the books up to the limit on moves takes gigabytes, and counting them takes none. So a program
/// that turns out to be large first runs again from its start, only to count.
void Interpreter::rehearse_if_large() {
  constexpr std::int64_t kLargeShareOfLimit = 256;
  constexpr std::ptrdiff_t kMostStackBytes = 256 << 10;  // the rehearsal's calls come on top
  if (!needs_rehearsal_ || builder_->moves() <= eval_options_.budget.run_moves / kLargeShareOfLimit ||
      stack_used() > kMostStackBytes)
    return;
  needs_rehearsal_ = false;
  EvalOptions quiet = eval_options_;
  quiet.print = nullptr;
  Interpreter rehearsal(program_, quiet);
  rehearsal.is_rehearsal_ = true;
  rehearsal.run();
  if (eval_options_.on_counted) eval_options_.on_counted(rehearsal.rehearsed_hops_);
}

std::ptrdiff_t Interpreter::stack_used() const {
  return stack_base_ - static_cast<const std::byte*>(__builtin_frame_address(0));
}

void Interpreter::initialise(const Module& module) {
  if (!globals_.try_emplace(&module).second) return;
  frames_.push_back({&module, locals_.size()});
  for (const syntax::Statement& statement : module.syntax.statements) {
    const Scope scope(locals_);
    execute(statement);
    for (const Binding& local : locals_) globals_[&module].insert_or_assign(local.name, local.value);
  }
  frames_.pop_back();
}

void Interpreter::define(const syntax::Param& param) {
  if (embedding_ != nullptr && embedding_->parameters.contains(param.name))
    return locals_.push_back({param.name, embedding_->parameters.at(param.name)});
  const auto given = eval_options_.parameters.find(std::string(param.name));
  if (given == eval_options_.parameters.end()) return locals_.push_back({param.name, evaluate(*param.value)});
  auto& [source, expression] =
      overrides_.emplace_back(Source{fmt::format("parameter {}", param.name), given->second}, nullptr);
  try {
    expression = parse_lone_expression(source);
    locals_.push_back({param.name, evaluate(*expression)});
  } catch (const ScheduleError& error) {
    throw UsageError(error.what());
  }
}

void Interpreter::check_size(std::int64_t chunks, CollectiveKind kind, SourcePosition position) const {
  const Budget& budget = eval_options_.budget;
  if (chunks > budget.buffer_chunks) {
    fail(position, fmt::format("a buffer of {} is past the limits; it may have {}", counted(chunks, "chunk"),
                               with_commas(budget.buffer_chunks)));
  }
  if (is_handled_chunkwise(kind) && 2 * chunks * eval_options_.ranks > budget.total_chunks) {
    fail(position,
         fmt::format(
             "a buffer of {} on each of {} is past the limits; all buffers of such a collective may have {}",
             counted(chunks, "chunk"), counted(eval_options_.ranks, "rank"),
             with_commas(budget.total_chunks)));
  }
}

Collective Interpreter::define_collective(const syntax::Algorithm& algorithm) {
  const Module::Names<Module::Definition>& declared = main_.collectives;
  const auto definition = declared.find(algorithm.collective);
  const CollectiveKind kind = definition != declared.end()
                                  ? CollectiveKind::declared
                                  : find_form(algorithm.collective).value_or(CollectiveForm{}).kind;
  if (kind == CollectiveKind::unknown) {
    std::vector<std::string_view> known = names_of_all_forms();
    for (const auto& [name, unused] : declared) known.push_back(name);
    fail(algorithm.collective_position,
         fmt::format("unknown collective \"{}\": it is none of {}{}", algorithm.collective,
                     fmt::join(known, ", "), did_you_mean(algorithm.collective, known)));
  }

  const SourcePosition position = algorithm.chunks ? algorithm.chunks->position : algorithm.position;
  const Datum value = algorithm.chunks ? evaluate(*algorithm.chunks) : Datum(1);
  const std::int64_t chunks = at(position, [&] { return value.integer("chunks"); });
  if (chunks < 1) fail(position, fmt::format("chunks must be at least 1, but is {}", chunks));
  check_size(chunks, kind, position);
  if (has_rank_blocks(kind)) check_size(chunks * eval_options_.ranks, kind, position);
  given_["chunks"] = value;
  context_.kind = kind;
  context_.block_chunks = static_cast<int>(chunks);
  if (definition != declared.end()) return declare(definition->second);
  return {kind, eval_options_.ranks, context_.block_chunks, has_root(kind) ? eval_options_.root : 0};
}

Collective Interpreter::declare(const Module::Definition& definition) {
  const SourcePosition position = definition.syntax->position;
  Declaration declaration{std::string(definition.syntax->name), context_.block_chunks, {}};
  std::int64_t largest = 0;
  for (int rank = 0; rank < eval_options_.ranks; ++rank) {
    declaring_ = &declaration.ranks.emplace_back();
    enter(definition, {Datum(rank)}, main_.syntax.algorithm.value().collective_position);
    for (const std::vector<int>* chunks : {&declaring_->input, &declaring_->output}) {
      largest = std::max(largest, std::ssize(*chunks));
      check_size(largest, CollectiveKind::declared, position);
      if (std::set(chunks->begin(), chunks->end()).size() != chunks->size()) {
        fail(position, fmt::format("rank {} has a chunk twice in its {}; a rank holds one version of each",
                                   rank, chunks == &declaring_->input ? "input" : "output"));
      }
    }
  }
  declaring_ = nullptr;
  if (largest == 0) fail(position, "no rank has an input or an output");
  at(position, [&] { complete_sources(declaration); });
  for (const Declaration::Part& part : declaration.ranks) {
    if (!part.has_whole_blocks(declaration.block_chunks)) declaration.block_chunks = 1;
  }
  return Collective(std::make_shared<const Declaration>(std::move(declaration)));
}

std::string Interpreter::backtrace() const {
  constexpr std::size_t kShownAtEachEnd = 4;
  std::string notes;
  for (std::size_t i = frames_.size(); i-- > 0;) {
    if (i >= kShownAtEachEnd && i + kShownAtEachEnd < frames_.size()) {
      if (i == kShownAtEachEnd)
        notes += fmt::format("\n  note: and {} more calls", frames_.size() - 2 * kShownAtEachEnd);
      continue;
    }
    const Frame& frame = frames_[i];
    std::vector<std::string> values;
    const std::size_t end = i + 1 < frames_.size() ? frames_[i + 1].first_local : locals_.size();
    for (const Binding& local : std::span(locals_).subspan(frame.first_local, end - frame.first_local)) {
      if (local.origin == Origin::argument_or_loop)
        values.push_back(fmt::format("{} = {}", local.name, local.value.to_string()));
    }
    if (i == 0) values.push_back(fmt::format("ranks = {}", eval_options_.ranks));
    if (i == 0 && has_root(context_.kind)) values.push_back(fmt::format("root = {}", eval_options_.root));
    if (!values.empty()) notes += fmt::format("\n  note: with {}", fmt::join(values, ", "));
    if (!frame.function.empty())
      notes += fmt::format("\n  note: in {}, called from {}", frame.function, to_string(frame.called_from));
  }
  if (embedding_ != nullptr) {
    return fmt::format("{}\n  note: in {}, called from {}{}", notes, embedding_->name,
                       to_string(embedding_->called_from), embedding_->caller.backtrace());
  }
  if (is_at_blamed_statement())
    notes += "\n  note: this statement wrote it last, so a later one may be missing";
  return notes;
}

void Interpreter::fail(SourcePosition position, std::string_view message, FaultKind kind) const {
  throw ProgramError(position, message, backtrace(), kind);
}

}  // namespace collc
