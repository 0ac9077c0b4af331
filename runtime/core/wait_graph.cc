#include "runtime/core/wait_graph.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "compiler/support/text.h"
#include "compiler/support/units.h"

namespace collc {
namespace {

/// Of each kind of line. A job may have thousands.
constexpr std::size_t kMostReported = 16;

std::string ranks_named(const std::vector<int>& ranks) {
  return (ranks.size() == 1 ? "rank " : "ranks ") + listed(ranks);
}

std::string some_of(const std::vector<std::string>& lines, std::string_view indent) {
  std::string text;
  for (const std::string& line : std::span(lines).first(std::min(lines.size(), kMostReported)))
    text += fmt::format("{}{}\n", indent, line);
  if (lines.size() > kMostReported)
    text += fmt::format("{}and {} more\n", indent, lines.size() - kMostReported);
  return text;
}

}  // namespace

WaitGraph::Chain WaitGraph::chain_from(ProcessId first) const {
  std::map<ProcessId, ProcessId> awaited_by{{first, first}};
  Chain reached{first};
  for (std::size_t next = 0; next < reached.size(); ++next) {
    for (const auto& [awaited, wait] : nodes.at(reached[next]).standing.awaited) {
      if (awaited_by.try_emplace(awaited, reached[next]).second) reached.push_back(awaited);
    }
  }
  Chain chain{std::ranges::min(reached, {}, [&](ProcessId each) { return nodes.at(each).standing.state; })};
  if (waits(chain[0])) return cycle_from(first);
  while (chain.back() != first) chain.push_back(awaited_by.at(chain.back()));
  std::ranges::reverse(chain);
  return chain;
}

WaitGraph::Chain WaitGraph::cycle_from(ProcessId first) const {
  Chain chain{first};
  for (std::set<ProcessId> seen; seen.insert(chain.back()).second;) {
    const auto& awaited = nodes.at(chain.back()).standing.awaited;
    if (!awaited.empty()) chain.push_back(awaited.begin()->first);
  }
  return chain;
}

std::string WaitGraph::name_cause(const Chain& chain) const {
  constexpr std::array kStates{"is lost", "does not answer", "is in no call", "cannot be asked from here",
                               "is busy with another call"};
  const Node& last = nodes.at(chain.back());
  if (ends_at_culprit(chain)) {
    return std::string(trimmed(fmt::format(
        "rank {} {} {}", last.rank, kStates.at(static_cast<int>(last.standing.state)), last.whereabouts)));
  }
  std::vector<int> cycle;
  for (auto each = std::ranges::find(chain, chain.back()) + 1; each != chain.end(); ++each)
    cycle.push_back(nodes.at(*each).rank);
  return cycle.empty() ? fmt::format("rank {} waits for no other rank {}", last.rank, last.whereabouts)
                       : fmt::format("{} wait for each other; one is rank {} {}", ranks_named(cycle),
                                     last.rank, last.whereabouts);
}

std::string WaitGraph::describe_culprit(ProcessId process) const {
  const auto& [rank, whereabouts, standing] = nodes.at(process);
  if (standing.state == Standing::State::waiting || standing.doing.empty()) return "";
  return fmt::format("\n  rank {} {}{}", rank, standing.state == Standing::State::busy ? "is in " : "",
                     standing.doing);
}

std::string WaitGraph::explain(const Chain& chain) const {
  std::string text = name_cause(chain);
  if (chain.size() == 1) return text + "\n  it is in " + nodes.at(chain[0]).standing.doing;
  for (std::size_t link = 0; link + 1 < chain.size();) {
    const Node& waiter = nodes.at(chain[link]);
    std::vector<int> between;
    for (++link; link + 1 < chain.size() && nodes.at(chain[link]).standing.doing == waiter.standing.doing;
         ++link)
      between.push_back(nodes.at(chain[link]).rank);
    text += fmt::format("\n  rank {} waits{} for rank {} in {}", waiter.rank,
                        between.empty() ? "" : fmt::format(", through {},", ranks_named(between)),
                        nodes.at(chain[link]).rank, waiter.standing.doing);
  }
  const std::string& last_step = nodes.at(chain.end()[-2]).standing.awaited.at(chain.back()).step;
  return text + (last_step.empty() ? "" : "\n    " + last_step) + describe_culprit(chain.back());
}

std::string WaitGraph::report_calls() const {
  std::map<std::string_view, std::map<int, const Standing*>> by_call;
  for (const auto& [process, node] : nodes) {
    if (waits(process)) by_call[node.standing.doing][node.rank] = &node.standing;
  }
  std::vector<std::string> calls;
  for (const auto& [call, standings] : by_call) {
    std::vector<int> ranks;
    std::vector<std::string> lines;
    double longest = 0;
    for (const auto& [rank, standing] : standings) {
      std::vector<int> awaited;
      awaited.reserve(standing->awaited.size());
      for (const auto& [process, wait] : standing->awaited) awaited.push_back(wait.rank);
      ranks.push_back(rank);
      longest = std::max(longest, standing->waited);
      if (!awaited.empty()) lines.push_back(fmt::format("rank {} waits for {}", rank, ranks_named(awaited)));
    }
    calls.emplace_back(trimmed(fmt::format("{} {} waited {} in {}\n{}", ranks_named(ranks),
                                           ranks.size() == 1 ? "has" : "have", format_time(longest), call,
                                           some_of(lines, "  "))));
  }
  return some_of(calls, "");
}

std::string WaitGraph::report() const {
  std::set<ProcessId> awaited;
  for (const auto& [process, node] : nodes) {
    for (const auto& [other, wait] : node.standing.awaited) awaited.insert(other);
  }
  std::map<std::pair<Standing::State, int>, ProcessId> culprits;
  std::array<std::vector<int>, 2> bystanders;  // away, and busy
  for (const auto& [process, node] : nodes) {
    const Standing::State state = node.standing.state;
    if (waits(process)) continue;
    if (awaited.contains(process) || state < Standing::State::away) {
      culprits[{state, node.rank}] = process;
    } else if (state != Standing::State::beyond_reach) {
      bystanders.at(state == Standing::State::busy ? 1 : 0).push_back(node.rank);
    }
  }
  std::vector<std::string> causes;
  causes.reserve(culprits.size() + 1);
  for (const auto& [order, process] : culprits)
    causes.push_back(name_cause({process}) + describe_culprit(process));
  if (causes.empty())
    causes.push_back(awaited.empty() ? "no rank waits" : name_cause(chain_from(*awaited.begin())));
  std::string text = some_of(causes, "") + report_calls();
  if (!bystanders[0].empty())
    text += fmt::format("in no call, and not waited for: {}\n", ranks_named(bystanders[0]));
  if (!bystanders[1].empty()) text += fmt::format("in calls that advance: {}\n", ranks_named(bystanders[1]));
  return text;
}

}  // namespace collc
