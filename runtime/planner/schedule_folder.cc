#include "runtime/planner/schedule_folder.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include "compiler/language/parser.h"
#include "compiler/schedule/limits.h"
#include "compiler/support/command_files.h"
#include "compiler/support/hash.h"
#include "compiler/support/roomy_stack.h"
#include "compiler/support/settings_file.h"
#include "compiler/support/text.h"
#include "compiler/xml/rccl_sizes.h"
#include "compiler/xml/xml_reader.h"
#include "runtime/planner/folder_contents.h"

namespace collc {
namespace {

namespace fs = std::filesystem;

/// It tells files apart, and changes when one does.
std::uint64_t hash_of_status(const fs::path& path) {
  struct stat file {};
  return stat(path.c_str(), &file) == 0
             ? hash_with(file.st_dev, file.st_ino, file.st_size, file.st_ctim.tv_sec, file.st_ctim.tv_nsec)
             : 0;
}

std::map<fs::path, FolderEntry> list_folder(const fs::path& directory) {
  std::error_code error;
  const std::set<fs::path> paths(fs::directory_iterator(directory, error), {});
  if (error)
    throw UsageError(
        fmt::format("cannot read the schedules in {}: {}", printable(directory.string()), error.message()));
  std::map<fs::path, FolderEntry> entries;
  if (holds_rank_files(directory)) entries.emplace(directory, FolderEntry{FileKind::schedule, true});
  for (const fs::path& path : paths) {
    if (!rank_of_file(path)) entries.emplace(path, FolderEntry::of(path));
  }
  return entries;
}

template <class Content, class Read>
Content or_its_fault(Read read) {
  try {
    return read();
  } catch (const Error&) {
    return ScheduleFolder::Source(std::current_exception());
  }
}

}  // namespace

ScheduleFolder::ScheduleFolder(const fs::path& directory, const HostGroup& host) : directory_(directory) {
  run_on_roomy_stack([&] { read_entries(host); });
}

void ScheduleFolder::read_entries(const HostGroup& host) {
  using enum FileKind;
  using Content = decltype(Entry::content);
  const std::map<fs::path, FolderEntry> listed = list_folder(directory_);
  for (const FileKind kind : {schedule, table, program, unknown}) {
    for (const auto& listing : listed) {
      const fs::path& path = listing.first;
      if (listing.second.kind != kind) continue;
      if (kind == unknown) others_.emplace(path, listing.second.reason);
      auto content = or_its_fault<std::optional<Content>>([&]() -> std::optional<Content> {
        if (kind == schedule) return read_xml(path, host);
        if (kind == table) return read_table(path, host);
        if (kind == program && parse_file(read_source(path)).algorithm)
          return hashed(find_algorithm(path.string()));
        return std::nullopt;
      });
      if (!content) {
        others_.emplace(path, "it has no algorithm, and no program imports it");
        continue;
      }
      hash_ = hash_text(hash_, path == directory_ ? "" : path.filename().string());
      entries_.push_back({path, std::move(*content), listing.second.is_named_so});
    }
  }
}

ScheduleFolder::Source ScheduleFolder::read_xml(const fs::path& path, const HostGroup& host) {
  const auto read_all = [&] {
    std::vector<std::string> texts(1);
    std::uint64_t hash = 0;
    for (const fs::path& name : files_of_schedule(path)) {
      texts.push_back(name.string());
      hash = hash_text(hash, texts.emplace_back(read_text_file(name, limits::kScheduleBytes).text));
    }
    texts[0] = std::to_string(hash);
    return texts;
  };
  if (!xml_.contains(path)) {
    // Of rank files it looks only at the first, which all tools write.
    const std::uint64_t key =
        hash_with(host.id, hash_of_status(path), hash_of_status(path / rank_file_name(0)));
    xml_.emplace(path, take_handover(key, host.ranks.size(), read_all));
  }
  const std::vector<std::string_view>& texts = xml_.at(path).texts;
  hash_ = hash_text(hash_, texts[0]);
  // Another rank may have done the reading.
  for (std::size_t name = 1; name < texts.size(); name += 2) CommandFiles::note_input(texts[name]);
  return Xml{path};
}

Algorithm ScheduleFolder::hashed(Algorithm algorithm) {
  for (const collc::Source* source : algorithm.program->user_sources())
    hash_ = hash_text(hash_, source->text);
  return algorithm;
}

ScheduleFolder::Table ScheduleFolder::read_table(const fs::path& path, const HostGroup& host) {
  const TextFile text = read_text_file(path, kLargestSettingsFile);
  hash_ = hash_text(hash_, text.text);
  Table table{parse_table(text), {}};
  for (const TuningTable::Choice& row : table.table.choices) {
    const std::string& spelling = row.algorithm;
    const std::string name = lower_case(spelling.substr(0, spelling.find(':')));
    const fs::path file = path.parent_path() / spelling;
    table.sources.push_back(or_its_fault<Source>([&]() -> Source {
      if (name.ends_with(".xml")) return read_xml(file, host);
      return hashed(name.ends_with(".coll") ? find_algorithm(file.string()) : built_in_algorithm(spelling));
    }));
  }
  return table;
}

Schedule ScheduleFolder::parse(const Xml& xml) const {
  const std::vector<std::string_view>& texts = xml_.at(xml.path).texts;
  return with_standard_sizes(parse_schedule(texts.size() / 2, [&](std::size_t file) {
    return TextFile{std::string(texts[2 * file + 1]), std::string(texts[2 * file + 2])};
  }));
}

std::string ScheduleFolder::summary() const {
  return entries_.empty() ? "none" : fmt::format("{} with the hash {:016x}", entries_.size(), hash_);
}

}  // namespace collc
