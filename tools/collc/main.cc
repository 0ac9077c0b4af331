#include "tools/collc/commands.h"

int main(int argc, char** argv) {
  namespace cli = collc::cli;
  const cli::Program program{
      .name = "collc",
      .summary = "Compiles collective algorithms to verified schedules, and checks anybody's.",
      .commands = {{"compile", "Compile an algorithm to MSCCL XML, and verify it", cli::compile_command},
                   {"synth", "Find the fastest schedule for a network", cli::synth_command},
                   {"check", "Check schedules for deadlock, races and result", cli::check_command},
                   {"plan", "Show what the automatic choice has a rank do", cli::plan_command},
                   {"list", "List the built-in algorithms", cli::list_command},
                   {"graph", "Draw a schedule, or one chunk's route", cli::graph_command},
                   {"export", "Write a schedule as C++, as GOAL, or for a GPU runtime", cli::export_command},
                   {"waits", "Ask a running job who waits for whom", cli::waits_command}},
      .examples = {"collc compile allreduce/ring --ranks 8 -o ring8.xml", "collc check theirs.xml",
                   "collc graph allreduce/tree --ranks 7 --chunk 0 -o tree.svg"},
      .see_also = "Profiles, predictions and tuning are in collsim, and runs and calibration in collrun."};
  return cli::run_program(program, argc, argv);
}
