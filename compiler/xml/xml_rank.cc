#include "compiler/xml/xml_rank.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/schedule/limits.h"
#include "compiler/support/text.h"

namespace collc {
namespace {

template <std::size_t N>
using Names = std::array<std::string_view, N>;

constexpr Names<kStepTraits.size()> kStepNames = [] {
  Names<kStepTraits.size()> names;
  for (std::size_t i = 0; i < names.size(); ++i) names[i] = kStepTraits[i].name;
  return names;
}();

/// An operand that the step does not use is noise, and may be absent or name no buffer.
ChunkRef read_operand(const XmlAttributes& xml, int buffer_key, int offset_key, bool used) {
  static constexpr Names<3> kBuffers{"i", "o", "s"};
  if (used) return {static_cast<Buffer>(xml.choice(buffer_key, kBuffers)), xml.integer(offset_key)};
  const std::optional<int> buffer = xml.find_choice(buffer_key, kBuffers);
  if (!buffer) xml.note_missing(buffer_key);
  return {static_cast<Buffer>(buffer.value_or(0)), xml.integer_or(offset_key, -1)};
}

Step read_step(XmlTree& tree, pugi::xml_node node, int position) {
  enum Key { s, type, srcbuf, srcoff, dstbuf, dstoff, cnt, depid, deps, hasdep, line };
  static constexpr Names<11> kNames{"s",   "type",  "srcbuf", "srcoff", "dstbuf", "dstoff",
                                    "cnt", "depid", "deps",   "hasdep", "line"};
  const XmlAttributes xml(tree, node, kNames);
  Step step{.type = static_cast<StepType>(xml.choice(type, kStepNames)), .line = xml.line()};
  step.id = xml.integer_or(s, position, 0);
  step.src = read_operand(xml, srcbuf, srcoff, step.traits().reads_src);
  step.dst = read_operand(xml, dstbuf, dstoff, step.traits().writes_dst);
  step.count =
      step.type == StepType::nop ? xml.integer_or(cnt, 0) : xml.integer(cnt, 0, limits::kBufferChunks);
  step.after = {xml.integer_or(depid, -1, -1), xml.integer_or(deps, -1, -1)};
  if (!step.after) step.after = {};
  const int waiters = xml.integer_or(hasdep, 0, 0);
  if (waiters > 1) tree.log().note(Quirk::Kind::hasdep_count, "hasdep", xml.line());
  step.awaited = waiters > 0;
  const std::int64_t source_line = xml.has(line) ? parse_integer(xml.text(line)).value_or(0) : 0;
  step.source_line = static_cast<int>(std::clamp<std::int64_t>(source_line, 0, XmlAttributes::kLargestInt));
  return step;
}

/// Lanes and steps alike have an `id` and a `line`.
template <class Item>
void sort_by_id(std::vector<Item>& items, std::string_view what, QuirkLog& log) {
  int position = 0;
  const auto misplaced = std::ranges::find_if(items, [&](const Item& item) { return item.id != position++; });
  if (misplaced == items.end()) return;
  log.note(Quirk::Kind::unordered_ids, what, misplaced->line);
  std::ranges::stable_sort(items, {}, &Item::id);
  const auto twin = std::ranges::adjacent_find(items, {}, &Item::id);
  if (twin == items.end()) return;
  throw MalformedError(
      {log.file(), twin[1].line},
      fmt::format("{} {} is defined twice; the first is on line {}", what, twin->id, twin->line));
}

template <class Item>
int position_of(const std::vector<Item>& items, int id) {
  const auto found = std::ranges::lower_bound(items, id, {}, &Item::id);
  return found != items.end() && found->id == id ? static_cast<int>(found - items.begin()) : -1;
}

Lane read_lane(XmlTree& tree, pugi::xml_node node) {
  enum Key { id, send, recv, chan };
  static constexpr Names<4> kNames{"id", "send", "recv", "chan"};
  const XmlAttributes xml(tree, node, kNames);
  Lane lane{.id = xml.integer(id, 0),
            .send_peer = xml.integer_or(send, kNoPeer),
            .recv_peer = xml.integer_or(recv, kNoPeer),
            .channel = xml.integer_or(chan, 0, 0, limits::kChannels - 1),
            .line = xml.line()};
  lane.steps.reserve(std::distance(node.begin(), node.end()));
  for (const pugi::xml_node child : node) {
    if (!tree.is(child, "step")) {
      throw MalformedError({tree.log().file(), tree.line_of(child)},
                           fmt::format("a <tb> holds <step> elements, not <{}>", printable(child.name())));
    }
    lane.steps.push_back(read_step(tree, child, static_cast<int>(lane.steps.size())));
  }
  sort_by_id(lane.steps, "step", tree.log());
  return lane;
}

void resolve_dependencies(ParsedRank& parsed) {
  std::vector<Lane>& lanes = parsed.rank.lanes;
  for (Lane& lane : lanes) {
    for (Step& step : lane.steps) {
      if (!step.after) continue;
      const Dependency ids = step.after;
      step.after.lane = position_of(lanes, ids.lane);
      step.after.step = step.after ? position_of(lanes[step.after.lane].steps, ids.step) : -1;
      if (step.after.step >= 0) continue;
      throw MalformedError(
          {parsed.rank.place.file, step.line},
          fmt::format(R"(depid="{}" deps="{}" waits for nothing: rank {} has no tb {}{})", ids.lane, ids.step,
                      parsed.id, ids.lane, step.after ? fmt::format(" step {}", ids.step) : ""));
    }
  }
}

InitialCopy read_initial_copy(XmlTree& tree, pugi::xml_node node) {
  static constexpr Names<2> kNames{"i_off", "o_off"};
  const XmlAttributes xml(tree, node, kNames);
  return {xml.integer(0), xml.integer(1), xml.line()};
}

/// "0..4 7" is 0, 1, 2, 3 and 7.
std::vector<Range> read_ranges(const XmlAttributes& xml, int key, std::int64_t bound) {
  std::vector<Range> ranges;
  for (std::string_view rest = xml.text(key); !rest.empty();) {
    const std::string_view word = rest.substr(0, rest.find(' '));
    rest = trimmed(rest.substr(word.size()));
    const std::size_t dots = word.find("..");
    const std::int64_t begin = parse_integer(word.substr(0, dots)).value_or(-1);
    const bool fits = begin >= 0 && begin < bound;
    const std::int64_t end = dots == std::string_view::npos && fits
                                 ? begin + 1
                                 : parse_integer(word.substr(dots + 2)).value_or(-1);
    if (!fits || end <= begin || end > bound) {
      xml.refuse(key,
                 fmt::format("has {}, which is no number or range within 0..{}", in_quotes(word), bound));
    }
    ranges.push_back({static_cast<int>(begin), static_cast<int>(end)});
  }
  return ranges;
}

void read_declared_chunks(XmlTree& tree, pugi::xml_node node, int rank_count, Declaration::Part& part,
                          std::int64_t& budget) {
  enum Key { chunks, from };
  static constexpr Names<2> kNames{"chunks", "from"};
  const XmlAttributes xml(tree, node, kNames);
  const bool is_output = tree.is(node, "output");
  const std::vector<Range> sources = is_output ? read_ranges(xml, from, rank_count) : std::vector<Range>{};
  std::vector<int>& buffer = is_output ? part.output : part.input;
  for (const Range run : read_ranges(xml, chunks, limits::kTotalChunks)) {
    budget -= run.size() * (1 + std::ssize(sources));
    if (budget < 0) xml.refuse(chunks, "makes the collective's definition larger than the limit");
    for (int chunk = run.begin; chunk < run.end; ++chunk) buffer.push_back(chunk);
  }
  if (is_output) part.sources.resize(part.output.size(), sources);
}

}  // namespace

ParsedRank read_rank(XmlTree& tree, int rank_count, std::int64_t& declared_budget) {
  enum Key { id, i_chunks, o_chunks, s_chunks };
  static constexpr Names<4> kNames{"id", "i_chunks", "o_chunks", "s_chunks"};
  const XmlAttributes xml(tree, tree.root(), kNames);
  ParsedRank parsed;
  parsed.id = xml.integer(id, 0);
  if (parsed.id >= rank_count) xml.refuse(id, fmt::format(R"(is no rank: ngpus="{}")", rank_count));
  Rank& rank = parsed.rank;
  rank.input_chunks = xml.integer_or(i_chunks, 0, 0, limits::kBufferChunks);
  rank.output_chunks = xml.integer_or(o_chunks, 0, 0, limits::kBufferChunks);
  rank.scratch_chunks = xml.integer_or(s_chunks, 0, 0, limits::kBufferChunks);
  rank.place = {tree.log().file(), xml.line()};
  for (const pugi::xml_node child : tree.root()) {
    if (tree.is(child, "tb")) {
      rank.lanes.push_back(read_lane(tree, child));
    } else if (tree.is(child, "copy")) {
      rank.copies.push_back(read_initial_copy(tree, child));
    } else if (tree.is(child, "input") || tree.is(child, "output")) {
      read_declared_chunks(tree, child, rank_count, parsed.declared, declared_budget);
    } else {
      tree.log().note(Quirk::Kind::unknown_element, child.name(), tree.line_of(child));
    }
  }
  sort_by_id(rank.lanes, "tb", tree.log());
  resolve_dependencies(parsed);
  return parsed;
}

}  // namespace collc
