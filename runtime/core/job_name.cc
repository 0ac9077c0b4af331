#include "runtime/core/job_name.h"

#include <array>

#include "compiler/support/environment.h"

namespace collc {

std::string job_name_from_environment(int size) {
  struct Launcher {
    const char* size;
    std::array<const char*, 4> identity;
  };
  constexpr std::array<Launcher, 5> kLaunchers{{
      {"WORLD_SIZE", {"TORCHELASTIC_RUN_ID", "TORCHELASTIC_RESTART_COUNT", "MASTER_ADDR", "MASTER_PORT"}},
      {"OMPI_COMM_WORLD_SIZE", {"PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports"}},
      {"SLURM_STEP_NUM_TASKS", {"SLURM_CLUSTER_NAME", "SLURM_JOB_ID", "SLURM_STEP_ID"}},
      {"FLUX_JOB_SIZE", {"FLUX_JOB_ID"}},
      {"PMI_SIZE", {"PALS_APID"}},
  }};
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
