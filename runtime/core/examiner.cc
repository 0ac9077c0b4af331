#include "runtime/core/examiner.h"

#include <fmt/core.h>

#include "compiler/support/clock.h"
#include "compiler/support/text.h"
#include "runtime/core/context.h"

namespace collc {

Examiner::Examiner(Context& context) : context_(context), socket_(context.job()) {}

bool Examiner::is_asked() {
  if (askers_.empty()) asked_at_ = clock_seconds();
  if (Descriptor asker = socket_.accept_owner()) askers_.push_back(std::move(asker));
  return !askers_.empty();
}

void Examiner::advance() {
  constexpr double kLongestSurvey = 1.5;
  if (askers_.empty()) return;
  Inquirer& inquirer = context_.inquirer();
  const Inquirer::Survey survey =
      inquirer.survey(inquirer.own_standing(), context_.known_processes(), asked_at_);
  context_.send_posts();
  if (!survey.is_complete && clock_seconds() < asked_at_ + kLongestSurvey) return;
  const std::string report = fmt::format(
      "a job of {}, asked through rank {} {}:\n{}", counted(std::ssize(survey.graph.nodes), "rank"),
      context_.self().world_rank, context_.self().whereabouts(), survey.graph.report());
  for (const Descriptor& asker : std::exchange(askers_, {})) ExaminationSocket::reply(asker, report);
}

}  // namespace collc
