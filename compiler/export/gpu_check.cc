#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "compiler/export/gpu_slots.h"
#include "compiler/export/gpu_target.h"
#include "compiler/export/rccl_steps.h"
#include "compiler/support/text.h"
#include "compiler/verify/finding_log.h"
#include "compiler/xml/rccl_sizes.h"

namespace collc {
namespace {

constexpr int kMostChildren = 1024;
constexpr int kMostElementsPerRank = 4095;
constexpr int kMostPeersPerChannel = 32;

enum class Outcome : std::uint8_t { refuses, mishandles, ignores, may_hang, wastes };

class TargetCheck {
 public:
  TargetCheck(const Schedule& written, const Report& report, const GpuTarget& target)
      : schedule_(with_standard_sizes(written)),
        counts_one_block_(counts_one_block(written)),
        report_(report),
        target_(target),
        collective_(schedule_.collective()) {}

  std::vector<Finding> run() {
    for (const Quirk& quirk : schedule_.quirks) check_quirk(quirk);
    check_header();
    check_selection();
    check_size_range();
    for (rank_ = 0; rank_ < schedule_.rank_count(); ++rank_) check_rank(schedule_.ranks[rank_]);
    check_connections();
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

  /// The loader goes by the file, whatever the user says that it computes.
  CollectiveKind loaded_kind() const {
    if (schedule_.kind_spelling.empty()) return schedule_.kind;
    return find_collective(schedule_.kind_spelling).value_or(CollectiveKind::unknown);
  }

  bool lacks(std::string_view attribute) const {
    return std::ranges::any_of(schedule_.quirks, [&](const Quirk& quirk) {
      return quirk.kind == Quirk::Kind::missing_attribute && quirk.detail == attribute;
    });
  }

  void check_header() {
    const FileLine& place = schedule_.place;
    const CollectiveKind kind = loaded_kind();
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
    if (schedule_.channels > target_.channels && !lacks("nchannels")) {
      flag(Outcome::refuses, place, R"(nchannels="{}"; its limit is {})", schedule_.channels,
           target_.channels);
    }
    if (!target_.is_msccl() && is_gather_or_scatter(kind) && schedule_.rank_count() > 1 &&
        !counts_one_block_) {
      flag(Outcome::mishandles, place,
           R"(nchunksperloop="{}": for {} it counts one rank's block, so every chunk would be {} times too )"
           "small",
           schedule_.loop_chunks, name_of(kind), schedule_.rank_count());
    }
    if (protocol_between_hosts(schedule_) != schedule_.protocol) {
      flag(Outcome::may_hang, place,
           "{} under Simple between hosts: its network proxy and its kernel count slots differently; use "
           "--proto LL",
           name_of(kind));
    }
  }

  /// Which calls the loader would choose this file for.
  void check_selection() {
    const FileLine& place = schedule_.place;
    if (target_.is_msccl() && loaded_kind() == CollectiveKind::alltoall) {
      if (!schedule_.out_of_place) {
        flag(Outcome::mishandles, place,
             "an in-place alltoall: it rejects such calls, and would run this file out of place; compile it "
             "with --out-of-place");
      }
      if (schedule_.name == GpuTarget::kMscclReservedName) {
        flag(Outcome::mishandles, place, "an alltoall named {}: it runs an algorithm of its own instead",
             in_quotes(schedule_.name));
      }
    } else if (target_.is_msccl() && schedule_.in_place && schedule_.out_of_place) {
      flag(Outcome::ignores, place, "outofplace: it uses this file only for calls in place");
    }
    if (report_.root) {
      const bool serves_both = !target_.is_msccl() && schedule_.in_place && schedule_.out_of_place;
      flag(Outcome::ignores, place,
           "the root: it would run this for any root, but it is right only for rank {}{}", *report_.root,
           serves_both ? ""
                       : fmt::format("; each rank chooses by its own pointers, so all must call it {}",
                                     name_of(schedule_.placements().back())));
    }
  }

  /// Exclusive.
  std::int64_t msccl_max_bytes() const {
    return lacks("maxBytes") ? GpuTarget::kMscclDefaultMaxBytes : schedule_.max_bytes;
  }

  void check_size_range() {
    constexpr std::int64_t kModestBytes = std::int64_t{4} << 30;
    const std::int64_t max_bytes = target_.is_msccl() ? msccl_max_bytes() : schedule_.max_bytes;
    const std::int64_t largest = target_.is_msccl() ? max_bytes - 1 : max_bytes;
    if (target_.is_msccl() && max_bytes <= schedule_.min_bytes) {
      flag(Outcome::mishandles, schedule_.place,
           R"(minBytes="{}" with maxBytes="{}": the latter is exclusive, so no size matches)",
           schedule_.min_bytes, max_bytes);
    } else if (max_bytes > 0 &&
               largest - largest % schedule_.loop_chunks < std::max<std::int64_t>(schedule_.min_bytes, 1)) {
      flag(Outcome::mishandles, schedule_.place,
           "sizes from {} to {} bytes: none splits into {} equal chunks, so no size matches",
           schedule_.min_bytes, largest, schedule_.loop_chunks);
    } else if (target_.is_msccl() && max_bytes > kModestBytes && report_.summary.most_scratch_chunks > 0) {
      flag(Outcome::wastes, schedule_.place, R"(maxBytes="{}": it allocates scratch for that size)",
           max_bytes);
    }
  }

  void check_rank(const Rank& rank) {
    if (std::ssize(rank.lanes) > target_.lanes_per_rank) {
      flag(Outcome::refuses, rank.place, "{} tbs on rank {}; its limit is {}", rank.lanes.size(), rank_,
           target_.lanes_per_rank);
    } else if (std::ssize(rank.lanes) > kA100Multiprocessors) {
      flag(Outcome::may_hang, rank.place,
           "{} tbs on rank {}: all must run at once, and an A100 has {} multiprocessors", rank.lanes.size(),
           rank_, kA100Multiprocessors);
    } else if (rank.lanes.empty() && schedule_.rank_count() > 1) {
      flag(Outcome::mishandles, rank.place, "rank {}, which has no tb: its kernel cannot be launched", rank_);
    }
    const bool needs_copies = report_.verdict != Verdict::ok ||
                              std::ranges::count(report_.findings, "copy-element", &Finding::kind) > 0;
    if (!rank.copies.empty()) {
      flag(needs_copies ? Outcome::mishandles : Outcome::ignores, {rank.place.file, rank.copies[0].line},
           "<copy>{}", needs_copies ? ": it ignores it, and the result may depend on it" : "");
    }
    if (target_.is_msccl()) {
      check_claimed_sizes(rank);
    } else {
      for (const Dependency send : find_unfenced_sends(schedule_, collective_, rank_)) {
        flag_step(Outcome::mishandles, {rank_, send.lane, send.step},
                  "under LL a send ends with no barrier, so a later step may overwrite what it still reads");
      }
    }

    // The parser keeps <algo>, every <gpu>, and what is inside this rank's.
    std::int64_t elements = 1 + schedule_.rank_count() + std::ssize(rank.lanes);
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

  void check_claimed_sizes(const Rank& rank) {
    const CollectiveKind kind = loaded_kind();
    if (is_gather_or_scatter(kind)) return;
    const int whole = schedule_.loop_chunks;
    const int input = kind == CollectiveKind::allgather ? whole / schedule_.rank_count() : whole;
    const int output = kind == CollectiveKind::reduce_scatter ? whole / schedule_.rank_count() : whole;
    const auto is_allowed = [](int claimed, int size) { return claimed == 0 || claimed == size; };
    if (is_allowed(rank.input_chunks, input) && is_allowed(rank.output_chunks, output)) return;
    flag(Outcome::refuses, rank.place,
         R"(i_chunks="{}" o_chunks="{}" on rank {}; each must be 0, or {} and {})", rank.input_chunks,
         rank.output_chunks, rank_, input, output);
  }

  /// The loaders connect to every peer that a tb names, whether or not a step uses it.
  void check_connections() {
    std::set<std::tuple<int, int, int>> sending;  // sender, receiver and channel
    std::set<std::tuple<int, int, int>> receiving;
    for (int id = 0; id < schedule_.rank_count(); ++id) {
      for (const Lane& lane : schedule_.ranks[id].lanes) {
        sending.emplace(id, lane.send_peer, lane.channel);
        receiving.emplace(lane.recv_peer, id, lane.channel);
      }
    }
    for (rank_ = 0; rank_ < schedule_.rank_count(); ++rank_) {
      const Rank& rank = schedule_.ranks[rank_];
      for (const Lane& lane : rank.lanes) {
        for (const auto& [peer, answered] :
             {std::pair{lane.send_peer, receiving.contains({rank_, lane.send_peer, lane.channel})},
              {lane.recv_peer, sending.contains({lane.recv_peer, rank_, lane.channel})}}) {
          if (peer == kNoPeer || answered) continue;
          flag(Outcome::may_hang, {rank.place.file, lane.line},
               "connecting rank {} tb {}: rank {} has no tb for the other end", rank_, lane.id, peer);
        }
      }
    }
  }

  /// The loaders run neighbouring `re` steps as one, unless a wait or another buffer comes between them.
  static bool merges(const Step& before, const Step& step) {
    return before.type == StepType::re && step.type == StepType::re && before.dst == step.dst &&
           before.src.buffer == step.src.buffer && !before.awaited && !step.after;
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

      if (!target_.is_msccl() && is_fused(step))
        flag_step(Outcome::refuses, id, "its kernels have no rcs, rrc, rrs or rrcs");

      chain = position > 0 && merges(lane.steps[position - 1], step) ? chain + 1 : 1;
      if (chain > 1 && lane.steps[position - 1].count != step.count) {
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
      if (is_absent(operand.buffer))
        flag_step(Outcome::mishandles, id,
                  "only the root has that buffer, and others may pass a null pointer");
    }
  }

  /// Whether the rank at hand need not supply this buffer.
  bool is_absent(Buffer buffer) const {
    if (!report_.root || *report_.root == rank_ || buffer == Buffer::scratch) return false;
    // In place, the two pointers of a broadcast or a reduce are one.
    if (!schedule_.out_of_place && !is_gather_or_scatter(schedule_.kind)) return false;
    const bool to_root = schedule_.kind == CollectiveKind::reduce || schedule_.kind == CollectiveKind::gather;
    return buffer == (to_root ? Buffer::output : Buffer::input);
  }

  void check_slots() {
    const FileLine& place = schedule_.place;
    if (!can_count_slots(schedule_))
      return flag(Outcome::may_hang, place, "large sizes; this schedule sends too many chunks to tell");
    const std::optional<SlotShortage> shortage = find_slot_shortage(schedule_, target_);
    if (!shortage) return;
    const std::string cause =
        fmt::format("it streams through {} slots under {}, and a connection here must hold {}",
                    shortage->slots, printable(schedule_.protocol), counted(shortage->needed, "piece"));
    if (shortage->safe_bytes < std::max<std::int64_t>(schedule_.min_bytes, 1))
      return flag(Outcome::mishandles, place, "every size, by hanging: {}", cause);
    const std::int64_t largest = target_.is_msccl() ? msccl_max_bytes() - 1 : schedule_.max_bytes;
    if (largest > 0 && largest <= shortage->safe_bytes) return;
    flag(Outcome::may_hang, place, "large sizes, above {}: {}", counted(shortage->safe_bytes, "byte"), cause);
  }

  Schedule schedule_;  ///< with standard sizes
  bool counts_one_block_;
  const Report& report_;
  const GpuTarget& target_;
  Collective collective_;
  FindingLog log_;
  int rank_ = 0;
};

}  // namespace

std::vector<Finding> check_for_target(const Schedule& written, const Report& report,
                                      const GpuTarget& target) {
  return TargetCheck(written, report, target).run();
}

}  // namespace collc
