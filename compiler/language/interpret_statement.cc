#include <fmt/core.h>

#include <algorithm>

#include "compiler/language/interpreter.h"
#include "compiler/language/rank_tree.h"
#include "compiler/support/text.h"

namespace collc {
namespace {

const char* tree_role(const syntax::Transfer& transfer) {
  return transfer.reduces ? "what follows \"up\"" : "what follows \"down\"";
}

}  // namespace

Interpreter::Outcome Interpreter::execute(const syntax::Block& block) {
  const Scope scope(locals_);
  for (const syntax::Statement& statement : block) {
    if (Outcome returned = execute(statement)) return returned;
  }
  return std::nullopt;
}

Interpreter::Outcome Interpreter::execute(const syntax::Statement& statement) {
  return at(statement.position, [&] {
    meter_.spend(1);
    return std::visit([&](const auto& node) { return perform(node, statement.position); }, statement.node);
  });
}

Interpreter::Outcome Interpreter::perform(const syntax::Param& param, SourcePosition /*position*/) {
  define(param);
  return std::nullopt;
}

Interpreter::Outcome Interpreter::perform(const syntax::Import& import, SourcePosition /*position*/) {
  if (import.phase) return std::nullopt;
  const Module* importer = frames_.back().module;
  const Module& imported = *importer->imports.at(import.path);
  initialise(imported);
  for (const auto& [name, value] : globals_[&imported]) globals_[importer].insert_or_assign(name, value);
  return std::nullopt;
}

Interpreter::Outcome Interpreter::perform(const syntax::For& loop, SourcePosition /*position*/) {
  const Datum list = evaluate(*loop.items);
  for (const Datum& item : at(loop.items->position, [&] { return list.items("what a loop goes over"); })) {
    const Scope scope(locals_);
    bind(loop.variables, item, Origin::argument_or_loop);
    meter_.spend(1);
    if (Outcome returned = execute(loop.body)) return returned;
  }
  return std::nullopt;
}

Interpreter::Outcome Interpreter::perform(const syntax::While& loop, SourcePosition /*position*/) {
  while (holds(*loop.condition)) {
    const std::int64_t before = assignments_;
    if (Outcome returned = execute(loop.body)) return returned;
    const auto has_changed = [&](const Binding& local) { return local.changed_at > before; };
    if (std::ranges::none_of(std::span(locals_).subspan(frames_.back().first_local), has_changed)) {
      throw ProgramFault(
          R"(this loop would never end, since it changes nothing; write "n = ..." with no "let" to change n)");
    }
  }
  return std::nullopt;
}

Interpreter::Outcome Interpreter::perform(const syntax::If& branch, SourcePosition /*position*/) {
  return execute(holds(*branch.condition) ? branch.if_true : branch.if_false);
}

Interpreter::Outcome Interpreter::perform(const syntax::Return& leave, SourcePosition /*position*/) {
  return leave.value ? evaluate(*leave.value) : Datum();
}

std::string Interpreter::joined(const std::vector<syntax::ExpressionPtr>& values, std::size_t most_items) {
  std::string text;
  for (const syntax::ExpressionPtr& value : values) {
    if (!text.empty()) text += ' ';
    text += evaluate(*value).to_string(most_items);
  }
  meter_.spend(std::ssize(text));
  return text;
}

Interpreter::Outcome Interpreter::perform(const syntax::Require& require, SourcePosition position) {
  constexpr std::size_t kMostItems = 16;
  if (holds(*require.condition)) return std::nullopt;
  const std::string message = require.message.empty() ? fmt::format("the requirement {} does not hold",
                                                                    in_quotes(require.condition_text))
                                                      : joined(require.message, kMostItems);
  throw UnmetRequirement(position, message, backtrace());
}

Interpreter::Outcome Interpreter::perform(const syntax::Print& print, SourcePosition /*position*/) {
  const std::string line = joined(print.values, meter_.budget().list_items);
  if (eval_options_.print) eval_options_.print(line);
  return std::nullopt;
}

Interpreter::Outcome Interpreter::perform(const syntax::Perform& perform, SourcePosition position) {
  const auto* made = std::get_if<syntax::Call>(&perform.call->node);
  if (made == nullptr) throw ProgramFault("this value is not used; a statement may only be a call");
  call(*made, position, false);
  return std::nullopt;
}

DataflowBuilder& Interpreter::builder(std::string_view statement) {
  std::optional<DataflowBuilder>& shared = outermost().builder_;
  if (!shared || context_.block_chunks == 0)
    throw ProgramFault(fmt::format("\"{}\" can run only inside the algorithm", statement));
  return *shared;
}

int Interpreter::line_in_main(SourcePosition position) const {
  if (embedding_ != nullptr) return embedding_->caller.line_in_main(embedding_->called_from);
  const Source* main = &main_.source;
  for (auto frame = frames_.rbegin(); position.source != main; ++frame) position = frame->called_from;
  return position.line;
}

Interpreter::Outcome Interpreter::perform(const syntax::Transfer& transfer, SourcePosition position) {
  DataflowBuilder& dataflow = builder(transfer.reduces ? "reduce" : "send");
  const Datum chunks = evaluate(*transfer.chunks);
  const Datum from = evaluate(*transfer.from);
  const Datum to = transfer.to ? evaluate(*transfer.to) : Datum();
  Interpreter& whole = outermost();
  if (whole.is_at_blamed_statement()) throw ProgramFault(whole.to_blame_->message, FaultKind::wrong_result);
  dataflow.select(outermost_chunks(chunks).runs("a chunk"), {whole.transfers_run_++, line_in_main(position)});
  if (whole.is_rehearsal_) {
    whole.rehearsed_hops_ += dataflow.count_hops(least_hops(transfer, from, to));
  } else {
    route(transfer, from, to);
    whole.rehearse_if_large();
  }
  return std::nullopt;
}

/// A hop from a rank to itself does not count. It goes by runs of ranks, so a ring costs the same at any
/// length.
std::int64_t Interpreter::least_hops(const syntax::Transfer& transfer, const Datum& from,
                                     const Datum& to) const {
  using Route = syntax::Transfer::Route;
  if (transfer.route == Route::tree) return std::ssize(from.tree(tree_role(transfer)).top_down()) - 1;
  std::int64_t hops = 0;
  if (transfer.route == Route::along) {
    std::optional<std::int64_t> previous;
    for (const LongRange run : from.runs("a rank on the path")) {
      if (run.size() == 0) continue;  // it stands for a number that is no rank
      hops += run.size() - (previous.value_or(run.begin) == run.begin ? 1 : 0);
      previous = run.end - 1;
    }
    return hops;
  }
  const int one = transfer.reduces ? context_.rank(to, "the receiver") : context_.rank(from, "the sender");
  const Datum& others = transfer.reduces ? from : to;
  if (!others.is_list())
    return context_.rank(others, transfer.reduces ? "the sender" : "the receiver") != one ? 1 : 0;
  for (const LongRange run : others.runs(transfer.reduces ? "a sender" : "a receiver"))
    hops += run.size() - (run.begin <= one && one < run.end ? 1 : 0);
  return hops;
}

void Interpreter::route(const syntax::Transfer& transfer, const Datum& from, const Datum& to) {
  using Route = syntax::Transfer::Route;
  DataflowBuilder& dataflow = builder("send");
  const auto hop = [&](int sender, int receiver) {
    meter_.spend(1);
    sender = outermost_rank(sender);
    receiver = outermost_rank(receiver);
    transfer.reduces ? dataflow.reduce(sender, receiver) : dataflow.send(sender, receiver);
  };
  if (transfer.route != Route::direct && dataflow.in_round()) {
    throw ProgramFault(
        "a round cannot hold a statement of several hops, since each hop needs the one before; "
        "write \"from a to b\", or leave the round");
  }
  if (transfer.route == Route::along) {
    if (!from.is_list()) from.refuse("a path", "a list of ranks");
    const std::vector<int> path = context_.group(from, "a rank on the path");
    for (std::size_t i = 1; i < path.size(); ++i) hop(path[i - 1], path[i]);
  } else if (transfer.route == Route::tree) {
    const RankTree& tree = from.tree(tree_role(transfer));
    const std::vector<int>& order = tree.top_down();
    if (transfer.reduces)
      std::for_each(order.rbegin(), order.rend(), [&](int rank) { hop(rank, tree.parent(rank)); });
    if (!transfer.reduces) std::ranges::for_each(order, [&](int rank) { hop(tree.parent(rank), rank); });
  } else if (transfer.reduces && from.is_list()) {
    std::vector<int> senders = context_.group(from, "a sender");
    for (int& sender : senders) sender = outermost_rank(sender);
    dataflow.fold(senders, outermost_rank(context_.rank(to, "the receiver")));
  } else if (!transfer.reduces && to.is_list()) {
    const int sender = context_.rank(from, "the sender");
    for (const int receiver : context_.group(to, "a receiver")) hop(sender, receiver);
  } else {
    const int sender = context_.rank(from, "the sender");
    hop(sender, context_.rank(to, "the receiver"));
  }
}

Interpreter::Outcome Interpreter::perform(const syntax::Round& round, SourcePosition /*position*/) {
  DataflowBuilder& dataflow = builder("round");
  if (dataflow.in_round()) throw ProgramFault("a round cannot be inside another round");
  dataflow.begin_round();
  Outcome outcome = execute(round.body);
  dataflow.end_round();
  return outcome;
}

Interpreter::Outcome Interpreter::perform(const syntax::Sequence& sequence, SourcePosition /*position*/) {
  DataflowBuilder& dataflow = builder("sequence");
  dataflow.begin_sequence();
  Outcome outcome = execute(sequence.body);
  dataflow.end_sequence();
  return outcome;
}

Interpreter::Outcome Interpreter::perform(const syntax::Channel& channel, SourcePosition /*position*/) {
  DataflowBuilder& dataflow = builder("channel");
  const Datum number = evaluate(*channel.number);
  if (number.integer("a channel") < 0) number.refuse("a channel", "0 or more");
  const std::int64_t outer = dataflow.channel();
  dataflow.use_channel(number.integer(""));
  Outcome outcome = execute(channel.body);
  dataflow.use_channel(outer);
  return outcome;
}

Interpreter::Outcome Interpreter::perform(const syntax::Holds& holds, SourcePosition /*position*/) {
  if (declaring_ == nullptr)
    throw ProgramFault(R"("input" and "output" belong in a collective's declaration)");
  const std::vector<std::int64_t> chunks = evaluate(*holds.chunks).flattened("a chunk");
  std::vector<int> sources;
  if (holds.sources) {
    sources = context_.group(evaluate(*holds.sources), "a contributor");
    std::ranges::sort(sources);
    if (sources.empty() && !chunks.empty()) throw ProgramFault("an output needs at least one contributor");
    if (std::ranges::adjacent_find(sources) != sources.end())
      throw ProgramFault("a contributor is listed twice");
  }
  const std::vector<Range> ranges = to_ranges(sources);
  meter_.allocate(std::ssize(chunks) * (1 + std::ssize(ranges)));
  std::vector<int>& buffer = holds.is_output ? declaring_->output : declaring_->input;
  for (const std::int64_t chunk : chunks) {
    if (chunk < 0 || chunk >= limits::kTotalChunks) {
      throw ProgramFault(fmt::format("chunk {} is outside 0..{}", chunk, limits::kTotalChunks));
    }
    buffer.push_back(static_cast<int>(chunk));
  }
  if (holds.is_output) declaring_->sources.resize(buffer.size(), ranges);
  return std::nullopt;
}

}  // namespace collc
