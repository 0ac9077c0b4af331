// Other people's schedules, from the folder that COLLC_CORPUS names.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

namespace collc::test {

inline constexpr const char* kNoCorpus = "set COLLC_CORPUS to a folder with verdicts.tsv and its schedules";

struct Sample {
  std::filesystem::path path;
  std::string verdict;
};

/// Other people's files of another kind. Empty without a corpus.
inline std::filesystem::path beside_corpus(const std::string& name) {
  const char* folder = std::getenv("COLLC_CORPUS");
  return folder == nullptr ? std::filesystem::path() : std::filesystem::path(folder) / ".." / name;
}

/// Empty if there is no such folder.
inline std::vector<Sample> corpus() {
  const char* folder = std::getenv("COLLC_CORPUS");
  std::vector<Sample> samples;
  if (folder == nullptr) return samples;
  std::ifstream table(std::filesystem::path(folder) / "verdicts.tsv");
  std::string line;
  for (std::getline(table, line); std::getline(table, line);) {
    std::string file;
    std::string verdict;
    std::istringstream(line) >> file >> verdict;
    samples.push_back({std::filesystem::path(folder) / file, verdict});
  }
  return samples;
}

}  // namespace collc::test
