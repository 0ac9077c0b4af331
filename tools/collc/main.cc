#include "tools/collc/commands.h"

int main(int argc, char** argv) {
  namespace cli = collc::cli;
  const cli::Program program{
      .name = "collc",
      .summary = "Compiles collective algorithms to verified schedules, and checks anybody's.",
      .commands = {{"compile", "Compile an algorithm to MSCCL XML", cli::compile_command},
                   {"list", "List the built-in algorithms", cli::list_command}},
      .examples = {"collc compile allreduce/ring --ranks 8 -o ring8.xml"}};
  return cli::run_program(program, argc, argv);
}
