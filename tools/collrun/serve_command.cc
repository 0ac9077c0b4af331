#include <fmt/core.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "compiler/support/text.h"
#include "compiler/support/units.h"
#include "runtime/core/environment.h"
#include "runtime/offload/server.h"
#include "tools/collrun/commands.h"

namespace collc::cli {
namespace {

std::atomic<bool> stop_requested = false;

void stop_on_signals() {
  for (const int signal : {SIGTERM, SIGINT}) {
    if (std::signal(signal, [](int) { stop_requested = true; }) == SIG_ERR)
      throw RunError("cannot handle SIGTERM");
  }
}

}  // namespace

ExitCode serve_command(Job& job, CommandLine& line) {
  offload::ServerOptions options;
  std::optional<std::int64_t> max_request;
  line.text("--listen", "HOST:PORT", options.address,
            "Rank r listens on PORT + r; a PORT alone is on loopback");
  line.text("--token-file", "FILE", options.token_file, "Holds the secret that clients must have");
  line.size("--max-request", max_request, "The largest input or output (default: 1G)");
  line.integer("--max-queue", "N", options.max_queue, 1, 1 << 16,
               "Requests and uncollected results on a rank (default: 16)");
  line.integer("--max-connections", "N", options.max_connections, 1, 1 << 16,
               "Clients of a rank (default: 16)");
  line.option("--request-timeout", "SECONDS",
              "How long a request waits for the other ranks' (default: 30, or --timeout)",
              [&](const std::string& text) { options.request_timeout = parse_seconds(text); });
  job.add_options(line);
  line.require("--listen");
  line.require("--token-file");
  line.examples({"mpirun -n 4 collrun serve --listen 127.0.0.1:7000 --token-file token"});
  line.parse();
  options.max_request_bytes = max_request.value_or(options.max_request_bytes);
  if (line.given("--timeout") && !line.given("--request-timeout"))
    options.request_timeout = job.options().timeout;
  if (options.request_timeout == 0) options.request_timeout = std::numeric_limits<double>::infinity();

  std::shared_ptr<offload::ClientManager> clients;
  job.ranks().agree_on_success([&] {
    stop_on_signals();
    clients = std::make_shared<offload::ClientManager>(options, job.rank(), job.ranks().size());
  });
  job.options().on_idle = [clients] { clients->progress(); };
  job.options().schedules = schedules_directory();
  job.team();
  const auto tell = [&](std::string_view news) {
    if (job.rank() == 0) print_note(fmt::format("collrun: {}", news));
  };
  tell(fmt::format("listening on {}; rank r of {} is at that port plus r", clients->address().name,
                   job.team().size()));

  const auto [served, failed] =
      offload::Server(job.team(), *clients, options.request_timeout, tell).run(stop_requested);
  if (job.rank() != 0) return kFine;
  line.json()
      ? print_json({{"served", served}, {"failed", failed}})
      : print(fmt::format("stopped after serving {}; {} failed\n", counted(served, "request"), failed));
  return kFine;
}

}  // namespace collc::cli
