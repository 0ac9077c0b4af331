// Allgathers through files. Every rank has one, which it replaces whole. Rank 0 announces a random number.
// Each other rank answers with that number, one of its own, and its bytes. Rank 0 then publishes all the
// answers, and a rank believes them once it finds its own number there. So no file from an earlier job can be
// mistaken for news. A rank then removes its file, which tells rank 0 that it may remove its own.
//
// Only the first exchange can meet another job, since later ones name their files by its number. A rank whose
// file is replaced meanwhile has a rival, and says so in a file that fails both jobs.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace collc {

class DirectoryExchange {
 public:
  /// The arguments mean what they do for a `DirectoryBootstrap`.
  DirectoryExchange(int rank, int size, const std::string& directory, double timeout, const std::string& job);

  /// `on_idle` is called while it waits, and may throw.
  std::vector<std::string> allgather(std::string_view mine, const std::function<void()>& on_idle);

 private:
  class Round;

  int rank_;
  int size_;
  std::filesystem::path directory_;
  double timeout_;
  std::string job_;
  std::uint64_t file_id_;
  bool may_meet_rivals_;
};

}  // namespace collc
