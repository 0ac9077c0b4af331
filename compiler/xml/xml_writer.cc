#include "compiler/xml/xml_writer.h"

#include <fmt/compile.h>
#include <fmt/format.h>

#include <deque>

#include "compiler/schedule/limits.h"
#include "compiler/support/command_files.h"
#include "compiler/support/output_file.h"
#include "compiler/support/text.h"
#include "compiler/support/text_file.h"
#include "compiler/xml/xml_reader.h"

namespace collc {
namespace {

constexpr std::string_view kFooter = "</algo>\n";

std::string spell_ranges(const std::vector<Range>& ranges) {
  std::string text;
  for (const Range run : ranges) {
    if (!text.empty()) text += ' ';
    text += run.size() == 1 ? std::to_string(run.begin) : fmt::format("{}..{}", run.begin, run.end);
  }
  return text;
}

/// Formats text directly: a document tree of millions of steps would take gigabytes.
class XmlWriter {
 public:
  XmlWriter(const Schedule& schedule, XmlExtensions extensions)
      : schedule_(schedule), extended_(extensions == XmlExtensions::keep) {}

  std::string header() const {
    const Schedule& s = schedule_;
    std::string text =
        fmt::format(R"(<algo name="{}" proto="{}" nchannels="{}" nchunksperloop="{}" ngpus="{}" coll="{}" )"
                    R"(inplace="{:d}" outofplace="{:d}" minBytes="{}" maxBytes="{}")",
                    xml_escaped(s.name), xml_escaped(s.protocol), s.channels, s.loop_chunks, s.rank_count(),
                    extended_ ? name_of(s.form()) : s.kind_spelling, s.in_place, s.out_of_place, s.min_bytes,
                    s.max_bytes);
    if (s.root && has_root(s.kind)) text += fmt::format(R"( root="{}")", *s.root);
    if (extended_ && !s.source.empty()) text += fmt::format(R"( source="{}")", xml_escaped(s.source));
    if (extended_ && s.declaration) {
      text += fmt::format(R"( collective="{}" blockchunks="{}")", xml_escaped(s.declaration->name),
                          s.declaration->block_chunks);
    }
    return text + ">\n";
  }

  /// Valid until the next call.
  std::string_view rank(int id) {
    const Rank& rank = schedule_.ranks[id];
    text_.clear();
    fmt::format_to(out(), "  <gpu id=\"{}\" i_chunks=\"{}\" o_chunks=\"{}\" s_chunks=\"{}\">\n", id,
                   rank.input_chunks, rank.output_chunks, rank.scratch_chunks);
    if (extended_ && schedule_.declaration) write_declared(schedule_.declaration->ranks[id]);
    for (const InitialCopy& copy : rank.copies) {
      fmt::format_to(out(), "    <copy i_off=\"{}\" o_off=\"{}\"/>\n", copy.input_index, copy.output_index);
    }
    for (int lane = 0; lane < std::ssize(rank.lanes); ++lane) write_lane(lane, rank.lanes[lane]);
    fmt::format_to(out(), "  </gpu>\n");
    return {text_.data(), text_.size()};
  }

 private:
  fmt::appender out() { return fmt::appender(text_); }

  void write_declared(const Declaration::Part& part) {
    fmt::format_to(out(), "    <input chunks=\"{}\"/>\n", spell_ranges(to_ranges(part.input)));
    std::vector<int> alike;
    for (std::size_t i = 0; i < part.output.size(); ++i) {
      alike.push_back(part.output[i]);
      if (i + 1 < part.output.size() && part.sources[i + 1] == part.sources[i]) continue;
      fmt::format_to(out(), "    <output chunks=\"{}\" from=\"{}\"/>\n", spell_ranges(to_ranges(alike)),
                     spell_ranges(part.sources[i]));
      alike.clear();
    }
  }

  void write_lane(int id, const Lane& lane) {
    fmt::format_to(out(), "    <tb id=\"{}\" send=\"{}\" recv=\"{}\" chan=\"{}\">\n", id, lane.send_peer,
                   lane.recv_peer, lane.channel);
    int position = 0;
    for (const Step& step : lane.steps) {
      fmt::format_to(
          out(),
          FMT_COMPILE(R"(      <step s="{}" type="{}" srcbuf="{}" srcoff="{}" dstbuf="{}" dstoff="{}" )"
                      R"(cnt="{}" depid="{}" deps="{}" hasdep="{}")"),
          position++, step.traits().name, letter_of(step.src.buffer), step.src.offset,
          letter_of(step.dst.buffer), step.dst.offset, step.count, step.after.lane, step.after.step,
          step.awaited ? 1 : 0);
      if (extended_ && step.source_line > 0)
        fmt::format_to(out(), FMT_COMPILE(R"( line="{}")"), step.source_line);
      text_.append(std::string_view("/>\n"));
    }
    fmt::format_to(out(), "    </tb>\n");
  }

  const Schedule& schedule_;
  bool extended_;
  fmt::memory_buffer text_;
};

void write_ranks(XmlWriter& writer, Range ranks, OutputFile& file) {
  file.write(writer.header());
  for (int rank = ranks.begin; rank < ranks.end; ++rank) file.write(writer.rank(rank));
  file.write(kFooter);
  file.close();
}

/// Whether it is one rank's part of a schedule, or else has nothing to lose.
bool may_be_replaced(const std::filesystem::directory_entry& entry) {
  if (entry.is_symlink()) return true;  // what it points to stays
  if (!entry.is_regular_file()) return false;
  const CommandFiles read_to_be_replaced;
  const std::string text = read_text_file(entry.path(), limits::kScheduleBytes).text;
  const std::size_t rank = text.find("<gpu", text.find("<algo"));
  return text.empty() || (rank != std::string::npos && rank == text.rfind("<gpu"));
}

/// The rank files that the new ones will not replace, but that a reader would take with them.
std::vector<std::filesystem::path> stale_rank_files(const std::filesystem::path& directory, int rank_count) {
  std::vector<std::filesystem::path> stale;
  for (const auto& entry : std::filesystem::directory_iterator(directory)) {
    const std::optional<int> rank = rank_of_file(entry.path());
    if (!rank) continue;
    CommandFiles::require_no_input(entry.path());
    if (!may_be_replaced(entry)) {
      throw UsageError(fmt::format(
          "{} would be lost: it is named like a rank file, but is none; move it, or choose another "
          "directory",
          printable(entry.path().string())));
    }
    if (*rank >= rank_count || entry.path().filename() != rank_file_name(*rank))
      stale.push_back(entry.path());
  }
  return stale;
}

void write_rank_files(XmlWriter& writer, int rank_count, const std::filesystem::path& directory) {
  make_directory(directory);
  const std::vector<std::filesystem::path> stale = stale_rank_files(directory, rank_count);
  std::deque<OutputFile> files;
  for (int rank = 0; rank < rank_count; ++rank) {
    write_ranks(writer, {rank, rank + 1},
                files.emplace_back(directory / rank_file_name(rank), OutputFile::Link::replace));
  }
  for (const std::filesystem::path& path : stale) remove_file(path);
  for (OutputFile& file : files) file.commit();
}

}  // namespace

void write_schedule(const Schedule& schedule, const std::filesystem::path& path, XmlExtensions extensions) {
  XmlWriter writer(schedule, extensions);
  if (is_directory_name(path)) return write_rank_files(writer, schedule.rank_count(), path);
  OutputFile file(path);
  write_ranks(writer, {0, schedule.rank_count()}, file);
  file.commit();
}

bool is_directory_name(const std::filesystem::path& path) {
  std::error_code ignored;
  return !path.has_filename() || std::filesystem::is_directory(path, ignored);
}

std::string to_xml(const Schedule& schedule, XmlExtensions extensions) {
  XmlWriter writer(schedule, extensions);
  std::string text = writer.header();
  for (int rank = 0; rank < schedule.rank_count(); ++rank) text += writer.rank(rank);
  return text += kFooter;
}

}  // namespace collc
