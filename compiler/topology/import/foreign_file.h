// What the readers share: the text, the figures that it lacks, limits, refusals and notes.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/topology/import/import.h"
#include "compiler/topology/import/scanning.h"

namespace collc::importing {

inline constexpr int kMostLinks = 1 << 19;
inline constexpr int kLongestName = 128;
/// A round figure for a cable, which puts two hosts on one switch a microsecond apart.
inline constexpr double kUsualLatency = 500e-9;

/// Wherever it takes a line, 0 stands for the file as a whole.
class ForeignFile {
 public:
  ForeignFile(const TextFile& file, const ImportOptions& options);

  /// Without what copying brings along: a last prompt or Markdown fence, colour codes, and no-break spaces.
  std::string_view text() const { return text_; }
  LineReader lines() const { return LineReader(text_); }

  /// The options, if they were given. A reader asks only for one that it will then apply.
  std::optional<double> use_bandwidth_option();
  std::optional<double> use_latency_option();
  /// For a link with no latency: the option, or else a usual figure with a note.
  double missing_latency();
  /// For a link with no bandwidth: the option, or else a refusal that begins with `lack`.
  double missing_bandwidth(int line, std::string_view lack);

  /// `integer` and `number` refuse any other text, and call it `what`.
  int integer(int line, std::string_view what, std::string_view text, int least, int most) const;
  double number(int line, std::string_view what, std::string_view text) const;
  /// Fit to be printed and drawn.
  std::string name(int line, std::string_view text) const;

  /// Refuses a loop, absurd figures, and a link too many.
  void add_link(int line, LinkList& list, LinkList::Link link) const;

  [[noreturn]] void refuse(int line, std::string_view complaint) const;
  /// The same note is kept only once.
  void note(std::string_view remark);
  void mark_as_reducing(const std::string& name) { reducing_switches_ = {name}; }
  const std::vector<std::string>& reducing_switches() const { return reducing_switches_; }
  /// Once the file has been read: passes on the notes, with one for each option that went unused.
  void deliver_notes();

 private:
  std::string name_;
  std::string text_;
  const ImportOptions& options_;
  bool has_used_bandwidth_ = false;
  bool has_used_latency_ = false;
  std::vector<std::string> notes_;
  std::vector<std::string> reducing_switches_;
};

}  // namespace collc::importing
