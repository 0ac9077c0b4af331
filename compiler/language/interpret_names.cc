// What names stand for. Variables and functions have names apart, so `let ring = ring(world)` hides nothing.
#include <fmt/core.h>

#include <algorithm>

#include "compiler/language/interpreter.h"
#include "compiler/support/text.h"

namespace collc {
namespace {

/// Calls `take(name, its value)` for each name.
template <class Take>
void unpack(const syntax::Pattern& names, const Datum& value, const Take& take) {
  if (names.items.empty()) return take(names.name, value);
  if (!value.is_list() || value.length("") != std::ssize(names.items))
    value.refuse("what is unpacked", fmt::format("a list of {}", counted(std::ssize(names.items), "item")));
  for (int i = 0; i < std::ssize(names.items); ++i) unpack(names.items[i], value.item(i), take);
}

}  // namespace

Interpreter::Binding* Interpreter::find_local(std::string_view name) {
  for (std::size_t i = locals_.size(); i > frames_.back().first_local; --i) {
    if (locals_[i - 1].name == name) return &locals_[i - 1];
  }
  return nullptr;
}

const Datum* Interpreter::find_variable(std::string_view name) {
  if (const Binding* local = find_local(name)) return &local->value;
  for (const Module::Names<Datum>* names : {&globals_[frames_.back().module], &given_}) {
    const auto found = names->find(name);
    if (found == names->end()) continue;
    outermost().reads_nodes_ |= names == &given_ && name == "nodes";
    return &found->second;
  }
  return nullptr;
}

std::optional<FunctionValue> Interpreter::find_function(std::string_view name) const {
  const Module::Names<Module::Definition>& functions = frames_.back().module->functions;
  if (const auto found = functions.find(name); found != functions.end())
    return FunctionValue{.definition = found->second};
  const std::span<const Primitive> all = primitives();
  const auto primitive = std::ranges::find(all, name, &Primitive::name);
  return primitive != all.end() ? std::optional(FunctionValue{&*primitive}) : std::nullopt;
}

Datum Interpreter::value_of(const syntax::Name& name) {
  if (const Datum* variable = find_variable(name.name)) return *variable;
  const std::optional<FunctionValue> function = find_function(name.name);
  if (!function) refuse_name(name.name, false);
  return Datum(std::make_shared<const FunctionValue>(*function));
}

void Interpreter::bind(const syntax::Pattern& names, const Datum& value, Origin origin) {
  unpack(names, value, [&](std::string_view name, const Datum& item) {
    locals_.push_back({name, item, origin});
  });
}

void Interpreter::assign(std::string_view name, const Datum& value) {
  Binding* local = find_local(name);
  if (local == nullptr && find_variable(name) == nullptr)
    throw ProgramFault(fmt::format(R"(unknown name "{0}"; define it with "let {0} = ...")", name));
  if (local == nullptr || local->origin == Origin::capture) {
    throw ProgramFault(fmt::format(
        R"("{0}" comes from outside, so it cannot change here; "let {0} = ..." defines another)", name));
  }
  if (!value.is_list() && local->value == value) return;
  local->value = value;
  local->changed_at = ++assignments_;
}

Interpreter::Outcome Interpreter::perform(const syntax::Let& let, SourcePosition /*position*/) {
  bind(let.names, evaluate(*let.value), Origin::let);
  return std::nullopt;
}

Interpreter::Outcome Interpreter::perform(const syntax::Assign& assignment, SourcePosition /*position*/) {
  unpack(assignment.names, evaluate(*assignment.value),
         [&](std::string_view name, const Datum& item) { assign(name, item); });
  return std::nullopt;
}

Interpreter::Outcome Interpreter::perform(const syntax::LocalFunction& local, SourcePosition /*position*/) {
  FunctionValue function{.definition = {&local.function, frames_.back().module}, .is_local = true};
  meter_.spend(std::ssize(local.words));
  for (const std::string_view word : local.words) {
    const Binding* outer = word != local.function.name ? find_local(word) : nullptr;
    if (outer == nullptr) continue;
    function.captured.emplace_back(word, outer->value);
    function.depth = std::max(function.depth, outer->value.depth() + 1);
  }
  if (function.depth > limits::kNesting)
    throw ProgramFault(fmt::format("functions and lists nest deeper than the limit of {}", limits::kNesting));
  const std::int64_t charge = 4 + 2 * std::ssize(function.captured);
  locals_.push_back({local.function.name, Datum(meter_.share(std::move(function), charge))});
  return std::nullopt;
}

void Interpreter::refuse_name(std::string_view name, bool called) const {
  std::vector<std::string_view> functions;
  for (const auto& [function, unused] : frames_.back().module->functions) functions.push_back(function);
  for (const Primitive& primitive : primitives()) functions.push_back(primitive.name);
  std::vector<std::string_view> variables;
  for (const Binding& local : std::span(locals_).subspan(frames_.back().first_local))
    variables.push_back(local.name);
  for (const Module::Names<Datum>* names : {&globals_.at(frames_.back().module), &given_}) {
    for (const auto& [variable, unused] : *names) variables.push_back(variable);
  }
  if (std::ranges::count(variables, name) > 0)
    throw ProgramFault(fmt::format("\"{}\" is a value, not a function", name));
  std::vector<std::string_view> candidates = called ? functions : variables;
  std::ranges::sort(candidates);
  if (did_you_mean(name, candidates).empty()) candidates = called ? variables : functions;
  std::ranges::sort(candidates);
  if (name == "chunks") throw ProgramFault("\"chunks\" is known only inside the algorithm, which sets it");
  if (name == "range") throw ProgramFault("there is no range(); write 0..n, or 0..n by step");
  throw ProgramFault(
      fmt::format("unknown {} \"{}\"{}", called ? "function" : "name", name, did_you_mean(name, candidates)));
}

}  // namespace collc
