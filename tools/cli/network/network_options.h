#pragma once

#include "compiler/cli/schedule_options.h"
#include "tools/cli/network/chosen_network.h"

namespace collc::cli {

/// --network, and the options that go with it.
class NetworkOptions : public ChosenNetwork {
 public:
  enum class Name : std::uint8_t { option, positional };

  explicit NetworkOptions(CommandLine& line, Name name = Name::option);

  /// With the network's hosts and levels, if the ranks are known: from `options`, or else as given here.
  CompileOptions compile_options(const ScheduleOptions& options, Progress& progress, int ranks = 0);
};

}  // namespace collc::cli
