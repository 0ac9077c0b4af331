// Walks the syntax tree. Its members are spread over interpret_*.cc by what they walk.
#pragma once

#include <deque>
#include <optional>

#include "compiler/language/dataflow_builder.h"
#include "compiler/language/evaluate.h"
#include "compiler/language/function_value.h"
#include "compiler/language/primitives.h"

namespace collc {

class Interpreter {
 public:
  Interpreter(const Program& program, const EvalOptions& eval_options);

  DataflowBuilder& run();
  bool reads_nodes() const { return reads_nodes_; }
  /// Runs up to the statement that is to blame, and reports the fault there.
  [[noreturn]] void blame(const DataflowBuilder::WrongResult& wrong);

 private:
  /// Errors show the arguments and loop variables.
  enum class Origin : std::uint8_t { let, argument_or_loop, capture };
  struct Binding {
    std::string_view name;
    Datum value;
    Origin origin = Origin::let;
    std::int64_t changed_at = 0;  ///< the number of the last assignment to it
  };
  struct Frame {
    const Module* module;
    std::size_t first_local;
    std::string_view function{};
    SourcePosition called_from{};
  };
  /// Ends the life of the names bound since it began.
  class Scope {
   public:
    explicit Scope(std::vector<Binding>& locals) : locals_(locals), size_(locals.size()) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() { locals_.erase(locals_.begin() + static_cast<std::ptrdiff_t>(size_), locals_.end()); }

   private:
    std::vector<Binding>& locals_;
    std::size_t size_;
  };
  /// How an algorithm that runs as a phase lies within its caller.
  struct Embedding {
    Interpreter& caller;
    std::string_view name;
    SourcePosition called_from;
    std::vector<int> group{};  ///< the caller's rank for each of its own
    Datum list{};              ///< the caller's chunks, among which it cuts its own
    Module::Names<Datum> parameters{};
    EvalOptions options{};
  };
  /// Set once a `return` has run.
  using Outcome = std::optional<Datum>;

  // interpret_program.cc
  Interpreter(const Program& program, const EvalOptions& eval_options, const Module& main,
              const Embedding* embedding);
  Collective initialise_all();
  void initialise(const Module& module);
  void define(const syntax::Param& param);
  void rehearse_if_large();
  std::ptrdiff_t stack_used() const;
  Collective define_collective(const syntax::Algorithm& algorithm);
  void check_size(std::int64_t chunks, CollectiveKind kind, SourcePosition position) const;
  Collective declare(const Module::Definition& definition);
  bool is_at_blamed_statement() const {
    return to_blame_ != nullptr && to_blame_->statement == transfers_run_;
  }
  /// The calls under way, with their arguments and loop variables.
  std::string backtrace() const;
  [[noreturn]] void fail(SourcePosition position, std::string_view message,
                         FaultKind kind = FaultKind::malformed) const;

  /// Gives a ProgramFault inside `action` this position.
  template <class Action>
  auto at(SourcePosition position, Action&& action) {
    try {
      return action();
    } catch (const ProgramFault& fault) {
      fail(position, fault.what(), fault.kind);
    }
  }

  // interpret_names.cc
  Binding* find_local(std::string_view name);
  /// Null if there is none.
  const Datum* find_variable(std::string_view name);
  std::optional<FunctionValue> find_function(std::string_view name) const;
  Datum value_of(const syntax::Name& name);
  void bind(const syntax::Pattern& names, const Datum& value, Origin origin);
  void assign(std::string_view name, const Datum& value);
  Outcome perform(const syntax::Let& let, SourcePosition position);
  Outcome perform(const syntax::Assign& assignment, SourcePosition position);
  Outcome perform(const syntax::LocalFunction& local, SourcePosition position);
  [[noreturn]] void refuse_name(std::string_view name, bool called) const;

  // interpret_expression.cc
  Datum evaluate(const syntax::Expression& expression);
  bool holds(const syntax::Expression& condition);
  static Datum value_of(const syntax::Literal& literal);
  Datum value_of(const syntax::Unary& unary);
  Datum value_of(const syntax::Binary& binary);
  Datum value_of(const syntax::SteppedRange& range);
  Datum value_of(const syntax::Conditional& conditional);
  Datum value_of(const syntax::List& list);
  Datum value_of(const syntax::Comprehension& comprehension);
  Datum value_of(const syntax::Index& index);
  Datum value_of(const syntax::Slice& slice);
  void collect(const syntax::Comprehension& comprehension, std::size_t clause, std::vector<Datum>& items);

  // interpret_call.cc
  Datum call(const syntax::Call& call, SourcePosition position, bool needs_value);
  Datum call_primitive(const Primitive& primitive, const syntax::Call& call);
  /// By parameter. `match_arguments` also refuses a call that lacks one with no default.
  std::vector<std::optional<Datum>> assign_arguments(const syntax::Function& function,
                                                     const syntax::Call& call);
  std::vector<std::optional<Datum>> match_arguments(const syntax::Function& function,
                                                    const syntax::Call& call);
  Datum enter(const Module::Definition& function, std::vector<std::optional<Datum>> arguments,
              SourcePosition position, const Datum& as_value = {});

  // interpret_phase.cc
  void run_as_phase(const Module::Definition& algorithm, const syntax::Call& call, SourcePosition position);
  Embedding embed(const Module::Definition& algorithm, const syntax::Call& call, SourcePosition position);
  void seat(Embedding& embedding, const std::optional<Datum>& root) const;
  std::int64_t blocks_in_all() const;
  /// It has the data flow, which the phases add to.
  Interpreter& outermost() { return embedding_ != nullptr ? embedding_->caller.outermost() : *this; }
  int outermost_rank(int rank) const;
  Datum outermost_chunks(const Datum& chunks);

  // interpret_statement.cc
  Outcome execute(const syntax::Block& block);
  Outcome execute(const syntax::Statement& statement);
  Outcome perform(const syntax::Param& param, SourcePosition position);
  Outcome perform(const syntax::Import& import, SourcePosition position);
  Outcome perform(const syntax::For& loop, SourcePosition position);
  Outcome perform(const syntax::While& loop, SourcePosition position);
  Outcome perform(const syntax::If& branch, SourcePosition position);
  Outcome perform(const syntax::Return& leave, SourcePosition position);
  Outcome perform(const syntax::Require& require, SourcePosition position);
  Outcome perform(const syntax::Print& print, SourcePosition position);
  Outcome perform(const syntax::Perform& perform, SourcePosition position);
  Outcome perform(const syntax::Transfer& transfer, SourcePosition position);
  Outcome perform(const syntax::Round& round, SourcePosition position);
  Outcome perform(const syntax::Sequence& sequence, SourcePosition position);
  Outcome perform(const syntax::Channel& channel, SourcePosition position);
  Outcome perform(const syntax::Holds& holds, SourcePosition position);
  void route(const syntax::Transfer& transfer, const Datum& from, const Datum& to);
  std::int64_t least_hops(const syntax::Transfer& transfer, const Datum& from, const Datum& to) const;
  std::string joined(const std::vector<syntax::ExpressionPtr>& values, std::size_t most_items);
  DataflowBuilder& builder(std::string_view statement);
  int line_in_main(SourcePosition position) const;

  const Program& program_;
  const EvalOptions& eval_options_;
  const Module& main_;
  const Embedding* embedding_;  ///< null unless it runs a phase
  Meter own_meter_;             ///< before all that holds a list, so that it dies after them
  Meter& meter_;                ///< the outermost one's
  PrimitiveContext context_;
  std::deque<std::pair<Source, syntax::ExpressionPtr>> overrides_;
  Module::Names<Datum> given_;
  std::unordered_map<const Module*, Module::Names<Datum>> globals_;
  std::vector<Binding> locals_;
  std::vector<Frame> frames_;
  std::int64_t assignments_ = 0;
  const std::byte* stack_base_ = nullptr;

  Declaration::Part* declaring_ = nullptr;
  std::optional<DataflowBuilder> builder_;
  std::int64_t transfers_run_ = 0;
  const DataflowBuilder::WrongResult* to_blame_ = nullptr;
  bool reads_nodes_ = false;
  bool is_rehearsal_ = false;  ///< it only counts what the transfers move
  std::int64_t rehearsed_hops_ = 0;
  bool needs_rehearsal_ = true;
};

}  // namespace collc
