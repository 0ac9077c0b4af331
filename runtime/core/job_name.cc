#include "runtime/core/job_name.h"

#include <array>

#include "compiler/support/environment.h"
#include "compiler/support/text.h"

namespace collc {

namespace {

/// The names of its variables.
struct Launcher {
  const char* size;
  const char* rank;
  std::array<const char*, 4> identity;
};

constexpr std::array<Launcher, 5> kLaunchers{{
    {"WORLD_SIZE",
     "RANK",
     {"TORCHELASTIC_RUN_ID", "TORCHELASTIC_RESTART_COUNT", "MASTER_ADDR", "MASTER_PORT"}},
    {"OMPI_COMM_WORLD_SIZE",
     "OMPI_COMM_WORLD_RANK",
     {"PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports"}},
    {"SLURM_STEP_NUM_TASKS", "SLURM_PROCID", {"SLURM_CLUSTER_NAME", "SLURM_JOB_ID", "SLURM_STEP_ID"}},
    {"FLUX_JOB_SIZE", "FLUX_TASK_RANK", {"FLUX_JOB_ID"}},
    {"PMI_SIZE", "PMI_RANK", {"PALS_APID"}},
}};

}  // namespace

std::optional<int> launchers_rank(int size) {
  std::optional<int> found;
  std::int64_t most_ranks = size - 1;
  for (const Launcher& launcher : kLaunchers) {
    const std::int64_t ranks = parse_integer(environment_variable(launcher.size)).value_or(0);
    const std::optional<std::int64_t> rank = parse_integer(environment_variable(launcher.rank));
    if (ranks <= most_ranks || !rank || *rank < 0 || *rank >= ranks) continue;
    found = static_cast<int>(*rank);
    most_ranks = ranks;
  }
  return found;
}

std::string job_name_from_environment(int size) {
  if (std::string name = environment_variable("COLLC_JOB"); !name.empty()) return name;
  for (const Launcher& launcher : kLaunchers) {
    if (environment_variable(launcher.size) != std::to_string(size)) continue;
    std::string name;
    for (const char* variable : launcher.identity) {
      if (const std::string part = variable != nullptr ? environment_variable(variable) : ""; !part.empty())
        name += (name.empty() ? "" : "/") + part;
    }
    if (!name.empty()) return name;
  }
  return "";
}

}  // namespace collc
