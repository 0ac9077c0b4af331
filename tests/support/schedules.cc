#include "tests/support/schedules.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <span>
#include <sstream>

#include "compiler/xml/xml_reader.h"

namespace collc::test {
namespace {

std::vector<std::string> words_of(const std::string& line) {
  std::istringstream stream(line);
  return {std::istream_iterator<std::string>(stream), {}};
}

std::string sketched_step(const std::vector<std::string>& words, int position) {
  std::vector<std::string> operands;
  std::string count = words[0] == "nop" ? "0" : "1";
  std::string after = "-1.-1";
  bool awaited = false;
  for (const std::string& word : std::span(words).subspan(1)) {
    if (word[0] == 'x') count = word.substr(1);
    if (word[0] == '@') after = word.substr(1);
    if (word[0] == 'i' || word[0] == 'o' || word[0] == 's') operands.push_back(word);
    awaited |= word == "!";
  }
  if (operands.empty()) operands.emplace_back("i-1");
  return fmt::format(
      R"(<step s="{}" type="{}" srcbuf="{}" srcoff="{}" dstbuf="{}" dstoff="{}" cnt="{}" depid="{}" deps="{}" hasdep="{:d}"/>)",
      position, words[0], operands[0][0], operands[0].substr(1), operands.back()[0],
      operands.back().substr(1), count, after.substr(0, after.find('.')), after.substr(after.find('.') + 1),
      awaited);
}

}  // namespace

std::vector<std::pair<DataType, ReduceOp>> all_reductions() {
  std::vector<std::pair<DataType, ReduceOp>> pairs;
  for (std::size_t type = 0; type < kTypeNames.size(); ++type) {
    for (std::size_t op = 0; op < kOpNames.size(); ++op)
      pairs.emplace_back(static_cast<DataType>(type), static_cast<ReduceOp>(op));
  }
  std::erase_if(pairs, [](const auto& pair) { return !applies(pair.second, pair.first); });
  return pairs;
}

VerifiedSchedule built_in(std::string_view name, int ranks, Placement placement, int root) {
  return compile(built_in_algorithm(name), {.ranks = ranks, .root = root, .placement = placement});
}

VerifiedSchedule from_source(std::string source, const CompileOptions& options) {
  return compile(algorithm_from_text("test.coll", std::move(source)), options);
}

std::string sketch_xml(std::string_view sketch) {
  std::istringstream lines{std::string(sketch)};
  std::string line;
  std::getline(lines, line);
  const std::vector<std::string> header = words_of(line);
  std::string body;
  int ranks = 0;
  int lanes = 0;
  int steps = 0;
  while (std::getline(lines, line)) {
    const std::vector<std::string> words = words_of(line);
    if (words.empty()) continue;
    if (words[0] == "gpu") {
      body += fmt::format(R"({}{}{}<gpu id="{}" i_chunks="0" o_chunks="0" s_chunks="{}">)",
                          lanes > 0 ? "</tb>" : "", ranks > 0 ? "</gpu>" : "", "\n", ranks,
                          words.size() > 1 ? words[1].substr(2) : "0");
      ++ranks;
      lanes = 0;
    } else if (words[0] == "tb") {
      body += fmt::format(R"({}{}<tb id="{}" send="{}" recv="{}" chan="{}">)", lanes > 0 ? "</tb>" : "", "\n",
                          lanes, words[1], words[2], words.size() > 3 ? words[3] : "0");
      ++lanes;
      steps = 0;
    } else {
      body += "\n" + sketched_step(words, steps++);
    }
  }
  std::string attributes;
  for (const std::string& word : std::span(header).subspan(2)) {
    attributes += fmt::format(R"( {}="{}")", word.substr(0, word.find('=')), word.substr(word.find('=') + 1));
  }
  return fmt::format(
      R"(<algo name="sketch" proto="Simple" nchannels="4" nchunksperloop="{}" ngpus="{}" coll="{}"{}>{}{}</gpu></algo>)",
      header[1], ranks, header[0], attributes, body, lanes > 0 ? "</tb>" : "");
}

Schedule sketch(std::string_view sketch) { return parse_schedule(sketch_xml(sketch), "x.xml"); }

std::string text_of(const Report& report) {
  std::string text;
  for (const Finding& finding : report.findings) text += to_string(finding) + "\n";
  return text;
}

::testing::AssertionResult replays_right(const VerifiedSchedule& verified, ReplayOptions options) {
  options.buffering = verified.report.summary.buffering;
  const std::size_t count =
      options.count.is_uneven() ? std::ranges::max(options.count.uneven()) : options.count.of(0);
  if (count < 1000) options.limits = {64, 2};
  const ReplayResult result = replay(verified.schedule, options);
  if (result.stuck.empty() && result.mistakes.count == 0) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure()
         << verified.schedule.name << " on " << verified.schedule.rank_count() << " ranks, "
         << name_of(options.placement) << ", count " << count << ", seed " << options.seed << ": "
         << (result.stuck.empty() ? result.mistakes.first : result.stuck[0]);
}

}  // namespace collc::test
