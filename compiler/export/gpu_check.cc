#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "compiler/export/gpu_target.h"
#include "compiler/support/text.h"
#include "compiler/verify/finding_log.h"

namespace collc {
namespace {

constexpr int kMostChildren = 1024;
constexpr int kMostElementsPerRank = 4095;
constexpr int kMostPeersPerChannel = 32;

enum class Outcome : std::uint8_t { refuses, mishandles, ignores, may_hang, wastes };

class TargetCheck {
 public:
  TargetCheck(const Schedule& schedule, const Report& report, const GpuTarget& target)
      : schedule_(schedule),
        report_(report),
        target_(target),
        collective_(schedule.collective()),
        log_(schedule) {}

  std::vector<Finding> run() {
    for (const Quirk& quirk : schedule_.quirks) check_quirk(quirk);
    check_header();
    check_size_range();
    for (rank_ = 0; rank_ < schedule_.rank_count(); ++rank_) check_rank(schedule_.ranks[rank_]);
    rank_ = 0;
    if (report_.sound()) check_slots();
    return log_.take();
  }

 private:
  template <class... Arguments>
  Finding finding(Outcome outcome, const FileLine& place, fmt::format_string<Arguments...> format,
                  Arguments&&... arguments) const {
    constexpr std::array<std::string_view, 5> kVerbs{"refuses", "mishandles", "ignores", "may hang on",
                                                     "wastes memory on"};
    constexpr std::array<const char*, 5> kKinds{"target-refuses", "target-mishandles", "target-ignores",
                                                "target-may-hang", "target-wastes"};
    return {.severity = outcome <= Outcome::mishandles ? Severity::error : Severity::warning,
            .kind = kKinds[static_cast<int>(outcome)],
            .message = fmt::format("{} {} {}", target_.name, kVerbs[static_cast<int>(outcome)],
                                   fmt::format(format, std::forward<Arguments>(arguments)...)),
            .place = place};
  }

  template <class... Arguments>
  void flag(Outcome outcome, const FileLine& place, fmt::format_string<Arguments...> format,
            Arguments&&... arguments) {
    const fmt::string_view pattern = format;
    log_.fold({pattern.data(), pattern.size()}, rank_,
              [&] { return finding(outcome, place, format, std::forward<Arguments>(arguments)...); });
  }

  bool requires_attribute(std::string_view name) const {
    if (name == "name") return target_.is_msccl();
    return !target_.is_msccl() || (name != "outofplace" && name != "minBytes" && name != "maxBytes");
  }

  void check_quirk(const Quirk& quirk) {
    const std::string detail = printable(quirk.detail);
    const auto refuse = [&](const std::string& what) {
      log_.add(finding(Outcome::refuses, quirk.place, "{}", what));
    };
    switch (quirk.kind) {
      case Quirk::Kind::missing_attribute:
        if (requires_attribute(detail)) refuse("a file without the attribute " + detail);
        return;
      case Quirk::Kind::letter_case:
        return refuse("the letter case of " + detail);
      case Quirk::Kind::many_attributes:
        return refuse(fmt::format("more than 16 attributes in <{}>", detail));
      case Quirk::Kind::hasdep_count:
        return refuse("a hasdep other than 0 or 1");
      case Quirk::Kind::unordered_ids:
        return refuse(fmt::format("{} ids that do not count up from 0", detail));
      case Quirk::Kind::unknown_element:
        return log_.add(finding(Outcome::ignores, quirk.place, "the element <{}>", detail));
      default:
        return refuse(detail);
    }
  }

  void check_header() {
    const FileLine& place = schedule_.place;
    // The loader goes by the file, whatever the user says that it computes.
    const CollectiveKind kind =
        schedule_.kind_spelling.empty()
            ? schedule_.kind
            : find_collective(schedule_.kind_spelling).value_or(CollectiveKind::unknown);
    const std::string_view spelling = target_.spelling_of(kind);
    if (spelling.empty()) {
      flag(Outcome::refuses, place, "the collective {}", name_of(kind));
    } else if (!schedule_.kind_spelling.empty() && schedule_.kind_spelling != spelling) {
      flag(Outcome::refuses, place, "coll={}; it wants \"{}\"", in_quotes(schedule_.kind_spelling), spelling);
    }
    if (!GpuTarget::takes_name(schedule_.name))
      flag(Outcome::mishandles, place, "a name of more than {} bytes: it overruns a buffer",
           GpuTarget::kLongestValue);
    if (find_protocol(schedule_.protocol) != schedule_.protocol) {
      flag(Outcome::refuses, place, "proto={}; it has Simple, LL and LL128", in_quotes(schedule_.protocol));
    }
    if (schedule_.rank_count() > kMostChildren) {
      flag(Outcome::refuses, place, "{}; its limit is {}", counted(schedule_.rank_count(), "rank"),
           with_commas(kMostChildren));
    }
    if (schedule_.rank_count() > 1 && schedule_.ranks.back().place.file != place.file) {
      flag(Outcome::refuses, place, "a schedule in several files");
    }
    if (report_.root) {
      flag(Outcome::ignores, place,
           "the root: it would run this for any root, but it is right only for rank {}", *report_.root);
    }
  }

  void check_size_range() {
    constexpr std::int64_t kModestBytes = std::int64_t{4} << 30;
    if (!target_.is_msccl()) return;
    const auto lacks_max = [](const Quirk& quirk) {
      return quirk.kind == Quirk::Kind::missing_attribute && quirk.detail == "maxBytes";
    };
    const std::int64_t max_bytes = std::ranges::any_of(schedule_.quirks, lacks_max)
                                       ? GpuTarget::kMscclDefaultMaxBytes
                                       : schedule_.max_bytes;
    if (max_bytes <= schedule_.min_bytes) {
      flag(Outcome::mishandles, schedule_.place,
           R"(minBytes="{}" with maxBytes="{}": the latter is exclusive, so no size matches)",
           schedule_.min_bytes, max_bytes);
    } else if (max_bytes > kModestBytes && report_.summary.most_scratch_chunks > 0) {
      flag(Outcome::wastes, schedule_.place, R"(maxBytes="{}": it allocates scratch for that size)",
           max_bytes);
    }
  }

  void check_rank(const Rank& rank) {
    if (std::ssize(rank.lanes) > target_.lanes_per_rank) {
      flag(Outcome::refuses, rank.place, "{} tbs on rank {}; its limit is {}", rank.lanes.size(), rank_,
           target_.lanes_per_rank);
    }
    const bool needs_copies = report_.verdict != Verdict::ok ||
                              std::ranges::count(report_.findings, "copy-element", &Finding::kind) > 0;
    if (!rank.copies.empty()) {
      flag(needs_copies ? Outcome::mishandles : Outcome::ignores, {rank.place.file, rank.copies[0].line},
           "<copy>{}", needs_copies ? ": it ignores it, and the result may depend on it" : "");
    }
    const auto is_allowed = [](int claimed, int size) { return claimed == 0 || claimed == size; };
    if (target_.is_msccl() && schedule_.kind < CollectiveKind::declared &&
        (!is_allowed(rank.input_chunks, collective_.input_size(rank_)) ||
         !is_allowed(rank.output_chunks, collective_.output_size(rank_)))) {
      flag(Outcome::refuses, rank.place,
           R"(i_chunks="{}" o_chunks="{}" on rank {}; each must be 0, or {} and {})", rank.input_chunks,
           rank.output_chunks, rank_, collective_.input_size(rank_), collective_.output_size(rank_));
    }

    std::int64_t elements = 1 + std::ssize(rank.lanes) + std::ssize(rank.copies);
    std::map<int, std::array<int, 2>> peers_by_channel;
    for (int index = 0; index < std::ssize(rank.lanes); ++index) {
      const Lane& lane = rank.lanes[index];
      elements += std::ssize(lane.steps);
      auto& [receivers, senders] = peers_by_channel[lane.channel];
      if ((lane.send_peer != kNoPeer && ++receivers == kMostPeersPerChannel + 1) ||
          (lane.recv_peer != kNoPeer && ++senders == kMostPeersPerChannel + 1)) {
        flag(Outcome::refuses, {rank.place.file, lane.line},
             "more than {} peers each way on channel {} of rank {}; use more channels", kMostPeersPerChannel,
             lane.channel, rank_);
      }
      check_lane(lane, index);
    }
    if (elements > kMostElementsPerRank) {
      flag(Outcome::refuses, rank.place, "{} XML elements on rank {}; its limit is {}", with_commas(elements),
           rank_, with_commas(kMostElementsPerRank));
    }
  }

  void check_lane(const Lane& lane, int index) {
    const FileLine place{schedule_.ranks[rank_].place.file, lane.line};
    if (std::ssize(lane.steps) > target_.steps_per_lane) {
      flag(Outcome::refuses, place, "{} steps in rank {} tb {}; its limit is {}", lane.steps.size(), rank_,
           lane.id, target_.steps_per_lane);
    }
    if (lane.channel >= target_.channels) {
      flag(Outcome::refuses, place, "channel {}; its limit is {} channels", lane.channel, target_.channels);
    }
    int chain = 0;
    for (int position = 0; position < std::ssize(lane.steps); ++position) {
      const StepId id{rank_, index, position};
      const Step& step = lane.steps[position];
      step.type == StepType::nop ? check_nop(id, step, lane) : check_operands(id, step);
      if (step.after.lane > INT8_MAX)
        flag_step(Outcome::mishandles, id, "depid must fit 8 bits, so only tbs 0 to 127 can be waited for");

      const bool merges = chain > 0 && step.type == StepType::re && lane.steps[position - 1].dst == step.dst;
      chain = merges ? chain + 1 : step.type == StepType::re ? 1 : 0;
      if (merges && lane.steps[position - 1].count != step.count) {
        flag_step(Outcome::mishandles, id, "it merges it with the `re` before it, though their cnt differ");
      }
      if (chain == GpuTarget::kLongestReduceChain + 1)
        flag_step(Outcome::refuses, id, "it is the 16th `re` in a row with one destination");
    }
  }

  void flag_step(Outcome outcome, StepId id, std::string_view reason) {
    log_.fold(reason, rank_, [&] {
      return finding(outcome, place_of(schedule_, id), "{}: {}", name_of(schedule_, id), reason);
    });
  }

  void check_nop(StepId id, const Step& step, const Lane& lane) {
    if (!step.after) flag_step(Outcome::refuses, id, "a nop must carry a dependency");
    if (step.awaited) flag_step(Outcome::mishandles, id, "a nop cannot be waited for");
    if (id.step + 1 == std::ssize(lane.steps) || !lane.steps[id.step + 1].after) {
      flag_step(Outcome::mishandles, id,
                "a nop must be followed by a real step that carries a dependency too");
    }
  }

  void check_operands(StepId id, const Step& step) {
    if (step.count < 1 || step.count > GpuTarget::kLargestCount)
      flag_step(Outcome::refuses, id, "cnt must be 1 to 71");
    const Rank& rank = schedule_.ranks[rank_];
    const std::array<int, 3> claimed{rank.input_chunks, rank.output_chunks, rank.scratch_chunks};
    for (const auto& [operand, used] :
         {std::pair{step.src, step.traits().reads_src}, {step.dst, step.traits().writes_dst}}) {
      if (!used) continue;
      if (operand.offset > INT16_MAX) flag_step(Outcome::mishandles, id, "offsets must fit 16 bits");
      if (operand.offset >= claimed[static_cast<int>(operand.buffer)]) {
        flag_step(Outcome::refuses, id, "its offset is beyond the i_chunks or o_chunks of its <gpu>");
      }
    }
  }

  /// A GPU sends a large step chunk by chunk, each through a slot of its own.
  void check_slots() {
    constexpr std::int64_t kMostChunksExamined = 1 << 22;
    if (report_.summary.most_chunks_sent * schedule_.rank_count() > kMostChunksExamined)
      return flag(Outcome::may_hang, schedule_.place,
                  "large sizes; this schedule sends too many chunks to tell");
    const int slots = schedule_.protocol == "Simple" ? 2 : 8;
    const int needed = verify(normalise_steps(schedule_, 1)).summary.buffering;
    if (needed <= slots) return;
    flag(Outcome::may_hang, schedule_.place,
         "large sizes: it streams through {} slots under {}, and a connection here must hold {}", slots,
         printable(schedule_.protocol), counted(needed, "chunk"));
  }

  const Schedule& schedule_;
  const Report& report_;
  const GpuTarget& target_;
  Collective collective_;
  FindingLog log_;
  int rank_ = 0;
};

}  // namespace

std::vector<Finding> check_for_target(const Schedule& schedule, const Report& report,
                                      const GpuTarget& target) {
  return TargetCheck(schedule, report, target).run();
}

}  // namespace collc
