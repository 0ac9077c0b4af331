#include <fmt/core.h>

#include <algorithm>

#include "compiler/language/interpreter.h"
#include "compiler/support/text.h"

namespace collc {

Datum Interpreter::call(const syntax::Call& call, SourcePosition position) {
  const Module::Names<Module::Definition>& functions = frames_.back().module->functions;
  if (const auto found = functions.find(call.function); found != functions.end()) {
    return enter(found->second, match_arguments(*found->second.syntax, call), position);
  }
  const std::span<const Primitive> all = primitives();
  const auto primitive = std::ranges::find(all, call.function, &Primitive::name);
  if (primitive == all.end()) refuse_name(call.function, true);
  return call_primitive(*primitive, call);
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

std::vector<std::optional<Datum>> Interpreter::match_arguments(const syntax::Function& function,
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
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    if (arguments[i] || parameters[i].fallback) continue;
    throw ProgramFault(fmt::format("{} needs its argument \"{}\"", function.name, parameters[i].name));
  }
  return arguments;
}

Datum Interpreter::enter(const Module::Definition& function, std::vector<std::optional<Datum>> arguments,
                         SourcePosition position) {
  // Calls whose bodies nest deeply could fill the stack before they reach the limit on their number.
  constexpr std::ptrdiff_t kMostStackBytes = 4 << 20;
  const std::ptrdiff_t stack_used = stack_base_ - static_cast<const std::byte*>(__builtin_frame_address(0));
  if (frames_.size() > limits::kCallDepth || stack_used > kMostStackBytes) {
    fail(position, fmt::format("calls nest too deeply (the limit is {}); does {} recurse without end?",
                               limits::kCallDepth, function.syntax->name));
  }
  const Scope scope(locals_);
  frames_.push_back({function.module, locals_.size(), function.syntax->name, position});
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const auto& [name, fallback] = function.syntax->parameters[i];
    Datum value = arguments[i] ? std::move(*arguments[i]) : evaluate(*fallback);
    locals_.push_back({name, std::move(value), arguments[i].has_value()});
  }
  Outcome outcome = execute(function.syntax->body);
  frames_.pop_back();
  return outcome ? std::move(*outcome) : Datum();
}

}  // namespace collc
