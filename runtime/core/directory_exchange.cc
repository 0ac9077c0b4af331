#include "runtime/core/directory_exchange.h"

#include <fmt/core.h>
#include <unistd.h>

#include <numeric>
#include <thread>

#include "collc/error.h"
#include "compiler/support/clock.h"
#include "compiler/support/output_file.h"
#include "compiler/support/text.h"
#include "compiler/support/units.h"
#include "runtime/core/context.h"
#include "runtime/core/job_name.h"
#include "runtime/core/private_file.h"

namespace collc {

class DirectoryExchange::Round {
 public:
  using Json = nlohmann::json;

  Round(const DirectoryExchange& job, std::string_view mine, const std::function<void()>& on_idle)
      : job_(job),
        on_idle_(on_idle),
        own_{{"number", number_}, {"bytes", Json::binary({mine.begin(), mine.end()})}, {"ranks", job.size_}} {
    if (job_.rank_ == 0) own_["exchange"] = number_;
    write_own();
  }
  Round(const Round&) = delete;
  Round& operator=(const Round&) = delete;
  ~Round() {
    if (read(job_.rank_)["number"] == number_) unlink(file_of(job_.rank_).c_str());
  }

  /// Each rank's answer.
  Json run() { return job_.rank_ == 0 ? lead() : follow(); }

 private:
  static constexpr double kLongestPause = 0.02;
  /// Two jobs that start together may each have some of their ranks here first. Their rivals get this long to
  /// come, and a rival as long to see that it has been found.
  static constexpr double kSecondsForRivals = 10 * kLongestPause;

  std::filesystem::path file_named(std::string_view ending) const {
    return job_.directory_ / fmt::format("collc-{:016x}-{}", job_.file_id_, ending);
  }
  std::filesystem::path file_of(int rank) const { return file_named(fmt::format("rank-{}", rank)); }
  Json read(int rank) const { return read_private_file(file_of(rank), owner_); }
  void write_own() { owner_ = write_private_file(file_of(job_.rank_), own_); }

  [[noreturn]] void refuse_rival(const Json& rank) const {
    throw UsageError(fmt::format(
        "two processes claim rank {} in {}; give each job a name of its own, as in COLLC_JOB, or a directory",
        rank.dump(), printable(job_.directory_.string())));
  }

  /// The rank that is claimed twice, if the notice is for this process. Otherwise it is null.
  Json heed(const std::filesystem::path& file) const {
    Json notice = read_private_file(file, owner_);
    for (const Json& number : notice["numbers"]) {
      if (number == number_ || (!number.is_null() && number == own_.value("exchange", Json())))
        return notice["rank"];
    }
    return {};
  }

  void look_for_own_rival() {
    // The first is for the rival itself, and the second for the other ranks of both jobs.
    const std::array notices{file_named(fmt::format("rivals-{}", job_.rank_)), file_named("rivals")};
    if (const Json rank = heed(notices[0]); !rank.is_null()) refuse_rival(rank);
    const Json number = read(job_.rank_)["number"];
    if (number == number_) return;
    for (const std::filesystem::path& file : notices)
      write_private_file(file, {{"rank", job_.rank_}, {"numbers", {number_, number, read(0)["exchange"]}}});
    std::this_thread::sleep_for(std::chrono::duration<double>(2 * kSecondsForRivals));
    for (const std::filesystem::path& file : notices) unlink(file.c_str());
    refuse_rival(job_.rank_);
  }

  void look_for_rivals() {
    look_for_own_rival();
    const Json rank = heed(file_named("rivals"));
    if (rank.is_null()) return;
    // Our own rival may still be on its way, and only we can tell it.
    std::this_thread::sleep_for(std::chrono::duration<double>(kSecondsForRivals));
    look_for_own_rival();
    refuse_rival(rank);
  }

  void pause(const std::vector<int>& missing) {
    const double waited = clock_seconds() - start_;
    if (job_.timeout_ > 0 && waited > job_.timeout_ && !missing.empty()) {
      throw TimeoutError(fmt::format(
          "timed out after {}: rank {} of {} waits for rank{} {} in {}{}", format_time(waited), job_.rank_,
          job_.size_, missing.size() > 1 ? "s" : "", listed(missing), printable(job_.directory_.string()),
          job_.job_.empty() ? "" : ", under the name " + in_quotes(job_.job_)));
    }
    Context::instance().poll();
    on_idle_();
    std::this_thread::sleep_for(std::chrono::duration<double>(std::min(waited / 8 + 1e-4, kLongestPause)));
    look_for_rivals();
  }

  template <class IsDone>
  void wait_for_followers(IsDone is_done) {
    std::vector<int> missing(job_.size_ - 1);
    std::iota(missing.begin(), missing.end(), 1);
    for (std::erase_if(missing, is_done); !missing.empty(); std::erase_if(missing, is_done)) pause(missing);
  }

  Json lead() {
    Json answers = Json::array({own_});
    wait_for_followers([&](int rank) { return (answers[rank] = read(rank))["exchange"] == number_; });
    for (const double end = clock_seconds() + kSecondsForRivals;
         job_.may_meet_rivals_ && clock_seconds() < end;)
      pause({});
    own_["answers"] = answers;
    look_for_rivals();
    write_own();
    wait_for_followers([&](int rank) { return read(rank)["number"] != answers[rank]["number"]; });
    return answers;
  }

  Json follow() {
    for (;; pause({0})) {
      Json leader = read(0);
      if (Json& answers = leader["answers"]; answers.is_array() && job_.rank_ < std::ssize(answers) &&
                                             answers[job_.rank_].is_object() &&
                                             answers[job_.rank_]["number"] == number_) {
        return answers;
      }
      if (leader["exchange"].is_null() || leader["exchange"] == own_["exchange"]) continue;
      look_for_rivals();
      own_["exchange"] = leader["exchange"];
      write_own();
    }
  }

  const DirectoryExchange& job_;
  const std::function<void()>& on_idle_;
  std::uint64_t number_ = random_id();
  Json own_;
  uid_t owner_ = 0;
  double start_ = clock_seconds();
};

DirectoryExchange::DirectoryExchange(int rank, int size, const std::string& directory, double timeout,
                                     const std::string& job)
    : rank_(rank),
      size_(size),
      directory_(directory),
      timeout_(timeout),
      job_(job.empty() ? job_name_from_environment(size) : job),
      file_id_(hash_text(geteuid(), job_)),
      may_meet_rivals_(job_.empty()) {
  if (rank < 0 || rank >= size)
    throw UsageError(fmt::format("there is no rank {} among {}", rank, counted(size, "rank")));
  if (directory.empty()) throw UsageError("the directory in which the ranks meet has no name");
  make_directory(directory);
}

std::vector<std::string> DirectoryExchange::allgather(std::string_view mine,
                                                      const std::function<void()>& on_idle) {
  if (size_ == 1) return {std::string(mine)};
  const nlohmann::json answers = Round(*this, mine, on_idle).run();
  file_id_ = answers[0].at("number");
  may_meet_rivals_ = false;
  std::vector<std::string> all;
  for (const nlohmann::json& answer : answers) {
    if (answer.at("ranks") != answers.size()) {
      throw MismatchError(fmt::format("ranks disagree on their number: rank 0 has {}, but rank {} has {}",
                                      answers.size(), all.size(), answer.at("ranks").dump()));
    }
    all.emplace_back(answer.at("bytes").get_binary().begin(), answer.at("bytes").get_binary().end());
  }
  return all;
}

}  // namespace collc
