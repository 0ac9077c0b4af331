#include <fmt/core.h>

#include <algorithm>

#include "compiler/language/interpreter.h"
#include "compiler/support/text.h"

namespace collc {

Datum Interpreter::call(const syntax::Call& call, SourcePosition position, bool needs_value) {
  Datum value;
  std::optional<FunctionValue> named;
  if (const auto* name = std::get_if<syntax::Name>(&call.function->node)) {
    const Datum* variable = find_variable(name->name);
    if (variable != nullptr && variable->function() != nullptr) value = *variable;
    if (value.is_nothing() && !(named = find_function(name->name))) refuse_name(name->name, true);
  } else if ((value = evaluate(*call.function)).function() == nullptr) {
    value.refuse("what is called", "a function");
  }
  const FunctionValue& function = named ? *named : *value.function();
  if (function.primitive != nullptr) return call_primitive(*function.primitive, call);
  Datum result;
  if (function.definition.is_algorithm) {
    run_as_phase(function.definition, call, position);
  } else {
    result = enter(function.definition, match_arguments(*function.definition.syntax, call), position, value);
  }
  if (needs_value && result.is_nothing())
    throw ProgramFault(fmt::format("{} returns no value", function.name()));
  return result;
}

Datum Interpreter::call_primitive(const Primitive& primitive, const syntax::Call& call) {
  const std::size_t given = call.arguments.size();
  if (given < primitive.least_arguments || given > primitive.most_arguments) {
    const std::size_t nearest = std::clamp(given, primitive.least_arguments, primitive.most_arguments);
    throw ProgramFault(fmt::format("{} takes {}, but is given {}", primitive.name,
                                   counted(static_cast<std::int64_t>(nearest), "argument"), given));
  }
  std::vector<Datum> arguments;
  arguments.reserve(given);
  for (const auto& [name, value] : call.arguments) {
    if (!name.empty()) fail(value->position, fmt::format("{} takes no named arguments", primitive.name));
    arguments.push_back(evaluate(*value));
  }
  return primitive.call(arguments, context_);
}

std::vector<std::optional<Datum>> Interpreter::assign_arguments(const syntax::Function& function,
                                                                const syntax::Call& call) {
  const std::vector<syntax::Function::Parameter>& parameters = function.parameters;
  if (call.arguments.size() > parameters.size()) {
    throw ProgramFault(fmt::format("{} takes {}, but is given {}", function.name,
                                   counted(std::ssize(parameters), "argument"), call.arguments.size()));
  }
  std::vector<std::optional<Datum>> arguments(parameters.size());
  std::size_t next = 0;
  for (const auto& [name, value] : call.arguments) {
    const std::size_t index =
        name.empty()
            ? next++
            : std::ranges::find(parameters, name, &syntax::Function::Parameter::name) - parameters.begin();
    if (index == parameters.size()) {
      std::vector<std::string_view> known(parameters.size());
      std::ranges::transform(parameters, known.begin(), &syntax::Function::Parameter::name);
      fail(value->position,
           fmt::format("{} has no parameter \"{}\"{}", function.name, name, did_you_mean(name, known)));
    }
    if (arguments[index]) fail(value->position, fmt::format("the argument \"{}\" is given twice", name));
    arguments[index] = evaluate(*value);
  }
  return arguments;
}

std::vector<std::optional<Datum>> Interpreter::match_arguments(const syntax::Function& function,
                                                               const syntax::Call& call) {
  const std::vector<syntax::Function::Parameter>& parameters = function.parameters;
  std::vector<std::optional<Datum>> arguments = assign_arguments(function, call);
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    if (arguments[i] || parameters[i].fallback) continue;
    throw ProgramFault(fmt::format("{} needs its argument \"{}\"", function.name, parameters[i].name));
  }
  return arguments;
}

Datum Interpreter::enter(const Module::Definition& function, std::vector<std::optional<Datum>> arguments,
                         SourcePosition position, const Datum& as_value) {
  // Calls whose bodies nest deeply could fill the stack before they reach the limit on their number.
  constexpr std::ptrdiff_t kMostStackBytes = 4 << 20;
  if (frames_.size() > limits::kCallDepth || stack_used() > kMostStackBytes) {
    fail(position, fmt::format("calls nest too deeply (the limit is {}); does {} recurse without end?",
                               limits::kCallDepth, function.syntax->name));
  }
  const Scope scope(locals_);
  frames_.push_back({function.module, locals_.size(), function.syntax->name, position});
  if (const FunctionValue* local = as_value.function(); local != nullptr && local->is_local) {
    meter_.spend(std::ssize(local->captured));
    for (const auto& [name, value] : local->captured) locals_.push_back({name, value, Origin::capture});
    locals_.push_back({local->name(), as_value, Origin::capture});
  }
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const auto& [name, fallback] = function.syntax->parameters[i];
    Datum value = arguments[i] ? std::move(*arguments[i]) : evaluate(*fallback);
    locals_.push_back({name, std::move(value), arguments[i] ? Origin::argument_or_loop : Origin::let});
  }
  Outcome outcome = execute(function.syntax->body);
  frames_.pop_back();
  return outcome ? std::move(*outcome) : Datum();
}

}  // namespace collc
