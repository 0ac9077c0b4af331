// The verifier against a separate replay, on exports, on other people's plans, and on mutants of both.
#include <random>

#include "compiler/export/mscclpp_plan.h"
#include "compiler/mscclpp/plan_file.h"
#include "compiler/mscclpp/verify_plan.h"
#include "tests/support/corpus.h"
#include "tests/support/plans.h"
#include "tests/support/schedules.h"

namespace collc::test {
namespace {

Verdict verdict_of_plan(const nlohmann::json& plan) {
  try {
    return verify(mscclpp::parse_plan({"p.json", plan.dump()})).verdict;
  } catch (const MalformedError&) {
    return Verdict::malformed;
  }
}

std::string fault_in_replays(const nlohmann::json& plan, unsigned seeds) {
  std::string fault;
  for (unsigned seed = 0; seed < seeds && fault.empty(); ++seed) fault = replay_plan(plan, seed);
  return fault;
}

/// With an operation dropped, an index moved or a channel swapped.
nlohmann::json mutant_of(nlohmann::json plan, std::mt19937& random) {
  const auto any = [&](nlohmann::json& list) -> nlohmann::json& { return list[random() % list.size()]; };
  for (;;) {
    nlohmann::json& block = any(any(plan["gpus"])["threadblocks"]);
    nlohmann::json* ops = &block["ops"];
    if (!ops->empty() && ops->back()["name"] == "pipeline" && random() % 4 > 0) ops = &ops->back()["ops"];
    if (ops->empty()) continue;
    nlohmann::json& op = any(*ops);
    const auto choice = random() % 4;
    if (choice == 0) {
      ops->erase(random() % ops->size());
    } else if (choice == 1 && op.contains("src_buff")) {
      nlohmann::json& index = any(op[random() % 2 == 0 ? "src_buff" : "dst_buff"])["index"];
      index = index.get<int>() + (index == 0 || random() % 2 == 0 ? 1 : -1);
    } else if (choice == 2 && op.contains("channel_ids")) {
      nlohmann::json& id = any(op["channel_ids"]);
      id = id.get<int>() ^ 1;
    } else if (choice == 3 && !block["channels"].empty()) {
      nlohmann::json& id = any(any(block["channels"])["channel_ids"]);
      id = id.get<int>() ^ 1;
    } else {
      continue;
    }
    return plan;
  }
}

/// Returns how many the replay found wrong.
int expect_wrong_mutants_refused(const nlohmann::json& plan, int mutants) {
  std::mt19937 random(1);
  int wrong = 0;
  for (int number = 0; number < mutants; ++number) {
    const nlohmann::json mutant = mutant_of(plan, random);
    const std::string fault = fault_in_replays(mutant, 3);
    if (fault.empty()) continue;
    ++wrong;
    EXPECT_NE(verdict_of_plan(mutant), Verdict::ok)
        << fault << ": " << nlohmann::json::diff(plan, mutant).dump().substr(0, 500);
  }
  return wrong;
}

nlohmann::json exported(std::string_view algorithm, int ranks, bool uses_packets,
                        Placement placement = Placement::out_of_place) {
  std::vector<int> hosts(ranks);
  for (int rank = 0; rank < ranks; ++rank) hosts[rank] = rank / 2;
  return nlohmann::json::parse(
      export_plan(built_in(algorithm, ranks, placement).schedule, {hosts, uses_packets}).json);
}

TEST(PlanExports, ReplayRight) {
  for (const bool uses_packets : {false, true}) {
    for (const Placement placement : kPlacements) {
      for (const char* algorithm :
           {"allreduce/ring", "allreduce/all_pairs", "allreduce/rabenseifner", "allreduce/tree",
            "allgather/bruck", "reduce_scatter/ring", "alltoall/direct", "alltoall/bruck"})
        EXPECT_EQ(fault_in_replays(exported(algorithm, 5, uses_packets, placement), 2), "")
            << algorithm << " " << uses_packets;
    }
    EXPECT_EQ(fault_in_replays(exported("allreduce/ring", 16, uses_packets), 1), "");
  }
}

TEST(PlanExports, EveryBuiltInAlgorithmVerifies) {
  for (const std::string& name : built_in_names()) {
    for (const bool uses_packets : {false, true}) {
      const auto convert = [&] {
        return export_plan(built_in(name, 6, Placement::out_of_place, 1).schedule,
                           {{0, 0, 0, 1, 1, 1}, uses_packets})
            .report;
      };
      if (name.starts_with("barrier/")) {
        EXPECT_THAT(error_of(convert), ::testing::HasSubstr("cannot be a barrier"));
      } else {
        const Report report = convert();
        EXPECT_EQ(report.verdict, Verdict::ok) << name;
        EXPECT_EQ(text_of(report), "") << name;
      }
    }
  }
}

TEST(PlanExports, WrongMutantsAreRefused) {
  int wrong = 0;
  for (const bool uses_packets : {false, true}) {
    for (const char* algorithm : {"allreduce/ring", "allgather/bruck", "alltoall/direct"})
      wrong += expect_wrong_mutants_refused(exported(algorithm, 4, uses_packets, Placement::in_place), 40);
  }
  EXPECT_GT(wrong, 80);
}

TEST(PlanSamples, GetTheirVerdictsAndTheirWrongMutantsAreRefused) {
  const std::filesystem::path folder = beside_corpus("plans");
  if (!std::filesystem::exists(folder)) GTEST_SKIP() << "there is no plans/ beside COLLC_CORPUS";
  // The table's replay had neither threads, ports that lag, nor large sizes. docs/mscclpp.md explains these
  // races.
  const std::set<std::string> racing{"multi_node_reducescatter.json", "multi_node_send_recv.json",
                                     "reduce_tbg.json", "single_node_allreduce_pipeline.json"};
  std::ifstream table(folder / "verdicts.tsv");
  std::string file;
  int wrong = 0;
  for (std::getline(table, file); std::getline(table, file, '\t');) {
    SCOPED_TRACE(file);
    std::string expected;
    table.ignore(INT32_MAX, '\t');
    std::getline(table, expected, '\t').ignore(INT32_MAX, '\n');
    std::ranges::replace(expected, ' ', '-');
    const nlohmann::json plan = nlohmann::json::parse(std::ifstream(folder / file));
    EXPECT_EQ(name_of(verdict_of_plan(plan)), racing.contains(file) ? "race" : expected);
    if (expected != "ok" || racing.contains(file)) continue;
    EXPECT_EQ(fault_in_replays(plan, 3), "");
    wrong += expect_wrong_mutants_refused(plan, 40);
  }
  EXPECT_GT(wrong, 400);
  EXPECT_EQ(fault_in_replays(nlohmann::json::parse(std::ifstream(folder / "reduce_tbg.json")), 50),
            "its result is wrong");
}

}  // namespace
}  // namespace collc::test
