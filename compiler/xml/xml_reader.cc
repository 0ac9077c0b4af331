#include "compiler/xml/xml_reader.h"

#include <fmt/ranges.h>

#include <map>
#include <tuple>

#include "compiler/schedule/limits.h"
#include "compiler/support/text.h"
#include "compiler/xml/xml_rank.h"

namespace collc {
namespace {

/// The attributes of <algo>.
struct Header {
  Schedule schedule;
  int rank_count = 0;
  std::string declared_name;
  int declared_block = 0;  ///< 0 unless the collective is declared

  auto essentials() const {
    return std::tie(rank_count, declared_name, declared_block, schedule.name, schedule.kind, schedule.root,
                    schedule.loop_chunks, schedule.in_place, schedule.out_of_place);
  }
};

CollectiveForm read_form(const XmlAttributes& xml, int key) {
  const std::string_view name = xml.text_or(key, "custom");
  if (equal_ignoring_case(name, "custom")) return {};
  if (const auto form = find_form(name)) return *form;
  const std::vector<std::string_view> known = names_of_all_forms();
  xml.refuse(key, fmt::format("is none of {}, custom{}", fmt::join(known, ", "), did_you_mean(name, known)));
}

Header read_header(XmlFragment tag, QuirkLog& log) {
  enum Key {
    name,
    proto,
    nchannels,
    nchunksperloop,
    ngpus,
    coll,
    inplace,
    outofplace,
    minBytes,
    maxBytes,
    root,
    source,
    collective,
    blockchunks
  };
  static constexpr std::array<std::string_view, 14> kNames{
      "name",       "proto",    "nchannels", "nchunksperloop", "ngpus",  "coll",       "inplace",
      "outofplace", "minBytes", "maxBytes",  "root",           "source", "collective", "blockchunks"};
  std::string closed(tag.text);
  if (!closed.ends_with("/>")) closed.insert(closed.size() - 1, "/");
  XmlTree tree({closed, tag.line}, log);
  if (!tree.is(tree.root(), "algo")) {
    throw MalformedError(
        {log.file(), tag.line},
        fmt::format("the root element is <{}>, where a schedule has <algo>", printable(tree.root().name())));
  }
  const XmlAttributes xml(tree, tree.root(), kNames);
  const auto read_bytes = [&](Key key) {
    if (!xml.has(key)) xml.note_missing(key);
    return xml.has(key) ? xml.wide_integer(key, 0, std::numeric_limits<std::int64_t>::max()) : 0;
  };

  Header header;
  Schedule& schedule = header.schedule;
  header.rank_count = xml.integer(ngpus, 1, limits::kRanks);
  schedule.name = xml.text_or(name, "");
  schedule.protocol = xml.text_or(proto, "Simple");
  schedule.channels = xml.integer_or(nchannels, limits::kChannels, 0, limits::kChannels);
  schedule.loop_chunks = xml.integer(nchunksperloop, 1, limits::kBufferChunks);
  const CollectiveForm form = read_form(xml, coll);
  schedule.kind = form.kind;
  schedule.uneven = form.uneven;
  schedule.kind_spelling = xml.text_or(coll, "");
  schedule.in_place = xml.integer_or(inplace, 0, 0, 1) == 1;
  schedule.out_of_place = xml.integer_or(outofplace, schedule.in_place ? 0 : 1, 0, 1) == 1;
  if (schedule.placements().empty())
    xml.refuse(outofplace, "leaves no placement, since inplace is not 1 either");
  schedule.min_bytes = read_bytes(minBytes);
  schedule.max_bytes = read_bytes(maxBytes);
  if (xml.has(root)) schedule.root = xml.integer(root);
  if (xml.has(source)) schedule.source = xml.text(source);
  if (schedule.kind == CollectiveKind::unknown && xml.has(collective)) {
    schedule.kind = CollectiveKind::declared;
    header.declared_name = xml.text(collective);
    header.declared_block = xml.integer_or(blockchunks, 1, 1, limits::kBufferChunks);
  }
  schedule.place = {log.file(), tag.line};
  return header;
}

/// Collects the ranks of one or more files.
class Assembler {
 public:
  void add(const TextFile& file) {
    QuirkLog log(file.name, quirks_);
    const XmlOutline outline = outline_xml(file, log);
    Header header = read_header(outline.root_tag, log);
    if (!header_) {
      header_ = std::move(header);
    } else if (header.essentials() != header_->essentials()) {
      throw MalformedError(
          header.schedule.place,
          fmt::format("this <algo> differs from the one at {}; the files belong to different schedules",
                      to_string(header_->schedule.place)));
    }
    for (const XmlFragment& child : outline.children) {
      XmlTree tree(child, log);
      if (tree.is(tree.root(), "gpu")) {
        add(read_rank(tree, header_->rank_count, declared_budget_));
      } else {
        log.note(Quirk::Kind::unknown_element, tree.root().name(), child.line);
      }
    }
  }

  Schedule finish() {
    require_every_rank();
    Schedule schedule = std::move(header_->schedule);
    Declaration declaration{header_->declared_name, header_->declared_block, {}};
    for (auto& [id, parsed] : ranks_) {
      schedule.ranks.push_back(std::move(parsed.rank));
      declaration.ranks.push_back(std::move(parsed.declared));
    }
    if (schedule.kind == CollectiveKind::declared) {
      schedule.declaration = std::make_shared<const Declaration>(std::move(declaration));
    }
    schedule.quirks = std::move(quirks_);
    return schedule;
  }

 private:
  void add(ParsedRank parsed) {
    if (const auto twin = ranks_.find(parsed.id); twin != ranks_.end()) {
      throw MalformedError(parsed.rank.place, fmt::format("rank {} is defined twice; the first is at {}",
                                                          parsed.id, to_string(twin->second.rank.place)));
    }
    for (const Lane& lane : parsed.rank.lanes) steps_ += std::ssize(lane.steps);
    if (steps_ > limits::kSteps) {
      throw MalformedError(parsed.rank.place, fmt::format("the schedule has more than the limit of {}",
                                                          counted(limits::kSteps, "step")));
    }
    const int id = parsed.id;
    ranks_.emplace(id, std::move(parsed));
  }

  void require_every_rank() const {
    std::vector<int> missing;
    for (int rank = 0; rank < header_->rank_count; ++rank) {
      if (!ranks_.contains(rank)) missing.push_back(rank);
    }
    if (missing.empty()) return;
    const bool one_of_many = ranks_.size() == 1 && rank_of_file(header_->schedule.place.file);
    throw MalformedError(
        header_->schedule.place,
        fmt::format(R"(ngpus="{}", but there is no <gpu> for rank{} {}{})", header_->rank_count,
                    missing.size() > 1 ? "s" : "", listed(missing),
                    one_of_many ? "; name the directory that holds all the rank files" : ""));
  }

  std::optional<Header> header_;
  std::map<int, ParsedRank> ranks_;
  std::vector<Quirk> quirks_;
  std::int64_t steps_ = 0;
  std::int64_t declared_budget_ = limits::kDeclaredNumbers;
};

std::map<int, std::filesystem::path> rank_files_in(const std::filesystem::path& directory) {
  std::map<int, std::filesystem::path> files;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(directory, error)) {
    if (const auto rank = rank_of_file(entry.path())) files[*rank] = entry.path();
  }
  if (!files.empty()) return files;
  throw UsageError(fmt::format("cannot read {}: {}", printable(directory.string()),
                               error ? error.message() : "the directory has no rank-0.xml, rank-1.xml, ..."));
}

}  // namespace

std::string rank_file_name(int rank) { return fmt::format("rank-{}.xml", rank); }

std::optional<int> rank_of_file(const std::filesystem::path& path) {
  const std::string stem = path.stem().string();
  const std::int64_t rank = parse_integer(std::string_view(stem).substr(stem.find('-') + 1)).value_or(-1);
  if (rank < 0 || rank >= limits::kRanks ||
      lower_case(path.filename().string()) != rank_file_name(static_cast<int>(rank))) {
    return std::nullopt;
  }
  return static_cast<int>(rank);
}

std::vector<std::filesystem::path> files_of_schedule(const std::filesystem::path& path) {
  if (std::error_code ignored; !std::filesystem::is_directory(path, ignored)) return {path};
  std::vector<std::filesystem::path> files;
  for (auto& [rank, file] : rank_files_in(path)) files.push_back(std::move(file));
  return files;
}

Schedule parse_schedule(std::size_t files, const std::function<TextFile(std::size_t)>& text_of) {
  Assembler assembler;
  for (std::size_t file = 0; file < files; ++file) assembler.add(text_of(file));
  return assembler.finish();
}

Schedule read_schedule(const std::filesystem::path& path) {
  const std::vector<std::filesystem::path> files = files_of_schedule(path);
  return parse_schedule(
      files.size(), [&](std::size_t file) { return read_text_file(files[file], limits::kScheduleBytes); });
}

Schedule parse_schedule(std::string bytes, std::string name) {
  return parse_schedule(1, [&](std::size_t) { return decode_text(std::move(name), std::move(bytes)); });
}

}  // namespace collc
