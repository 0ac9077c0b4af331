#include "runtime/core/flight_record.h"

#include <fmt/chrono.h>
#include <sys/stat.h>

#include <thread>

#include "compiler/support/clock.h"
#include "compiler/support/environment.h"
#include "compiler/support/text.h"
#include "runtime/core/private_file.h"
#include "runtime/core/team.h"

namespace collc {
namespace {

/// The context's lock guards them. They are never destroyed, since a static destructor may still fail a call.
std::set<RecordWriter>& record_writers() {
  static auto& writers = *new std::set<RecordWriter>;
  return writers;
}

std::filesystem::path make_record_folder(const std::string& wanted, std::uint64_t job) {
  const std::filesystem::path base =
      wanted.empty() ? std::filesystem::temp_directory_path() : std::filesystem::absolute(wanted);
  std::filesystem::create_directories(base);
  std::filesystem::path folder = base / fmt::format("collc-flight-{:016x}", job);
  struct stat status {};
  if ((mkdir(folder.c_str(), S_IRWXU) != 0 && errno != EEXIST) || lstat(folder.c_str(), &status) != 0)
    throw std::filesystem::filesystem_error("cannot make", folder, {errno, std::generic_category()});
  // Anybody may have taken the name in the temporary directory. A file server may know us by another id.
  if (!S_ISDIR(status.st_mode) || (wanted.empty() && status.st_uid != geteuid()))
    throw UsageError(printable(folder.string()) + " is not a folder of this user's");
  return folder;
}

std::string describe_flight(Context& context, std::string_view error) {
  std::string text = fmt::format("rank {} {}\n\n{}\n\nIts last calls, by when they began (UTC):\n",
                                 context.self().world_rank, context.self().whereabouts(), error);
  std::map<std::uint64_t, std::string> names;
  for (const CallNote& note : context.flight_log().notes()) {
    constexpr std::array kOutcomes{"under way", "finished", "failed"};
    if (!names.contains(note.team)) names[note.team] = context.teams().name_of(note.team);
    text += fmt::format("{:%F %T}.{:03}  {:9}  {}\n", fmt::gmtime(note.began.tv_sec),
                        note.began.tv_nsec / 1'000'000, kOutcomes.at(static_cast<int>(note.outcome)),
                        note.describe(names[note.team]));
  }
  return text;
}

std::string write_flight_record(Context& context, std::string_view error) {
  const std::string wanted = environment_variable("COLLC_FLIGHT_RECORDS");
  std::filesystem::path folder;
  std::string line;
  try {
    if (!equal_ignoring_case(wanted, "off")) {
      folder = make_record_folder(wanted, context.job());
      const std::filesystem::path file = folder / fmt::format("rank-{}.txt", context.self().world_rank);
      write_private_bytes(file, describe_flight(context, error));
      line = "\n  each rank's last calls are on its host, as in " + printable(file.string());
    }
  } catch (const std::runtime_error& obstacle) {
    line = "\n  there is no flight record: " + printable(obstacle.what());
  }
  for (const RecordWriter writer : record_writers()) writer(folder.c_str());
  return line;
}

void tell_other_teams(Context& context, const Membership& failed) {
  std::set<ProcessId> told;
  for (const Process* process : failed.processes) told.insert(process->id);
  const ControlMessage trouble{{.kind = ControlMessage::Kind::trouble, .sender = context.self().id},
                               context.flight_log().last_error()};
  for (Team* team : context.teams().all()) {
    for (const int peer : team->queues().contacts()) {
      const Membership& members = team->membership();
      const ProcessId process = members.processes[peer]->id;
      if (members.is_in_shared_memory(peer) || !told.insert(process).second) continue;
      if (Peer* way = context.way_to(process)) trouble.send_to(*way);
    }
  }
}

}  // namespace

std::string record_failure(Context& context, const Membership& team, std::string_view error) {
  context.flight_log().note_error(error);
  tell_other_teams(context, team);
  return write_flight_record(context, error);
}

// All ranks may end the job at once, so they tell only the first, and that one tells all.
std::string pass_on_end_of_job(Context& context, std::string_view cause) {
  static bool has_ended = false;
  if (std::exchange(has_ended, true)) return "";
  const std::vector<const Process*> known = context.known_processes();
  const Process* first = std::ranges::min(known, {}, &Process::world_rank);
  const ControlMessage message{{ControlMessage::Kind::end_of_job}, std::string(cause)};
  for (const Process* process : first->id == context.self().id ? known : std::vector{first}) {
    if (Peer* way = context.way_to(process->id)) message.send_to(*way);
  }
  context.send_posts();
  return write_flight_record(context, cause);
}

void record_end_of_job(std::string_view cause) {
  Context& context = Context::instance();
  if (context.job() == 0) return;
  const std::string what =
      fmt::format("rank {} {} {}", context.self().world_rank, context.self().whereabouts(), cause);
  // The program may be in a signal handler, and have the lock already.
  context.try_with_lock([&] {
    if (context.flight_log().written() == 0) return;
    const std::string place = pass_on_end_of_job(context, what);
    if (!place.empty()) std::fprintf(stderr, "collc: %s%s\n", what.c_str(), place.c_str());
    for (const double end = clock_seconds() + Inquirer::kPatienceSeconds; clock_seconds() < end;
         context.attend())
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
  });
}

void write_with_flight_records(RecordWriter writer) {
  const Context::Lock lock(Context::instance());
  record_writers().insert(writer);
}

}  // namespace collc
