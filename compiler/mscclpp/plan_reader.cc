#include <fmt/core.h>

#include "compiler/mscclpp/lined_json.h"
#include "compiler/mscclpp/plan_file.h"

namespace collc::mscclpp {
namespace {

Buffer buffer_in(const JsonField& field) {
  return static_cast<Buffer>(field.position_among(std::array<std::string_view, 3>{"i", "o", "s"}));
}

ChannelKind kind_in(const JsonField& field) {
  return static_cast<ChannelKind>(field.position_among(kChannelKindNames));
}

OpCode code_in(const JsonField& field) {
  std::array<std::string_view, kOpTraits.size()> names;
  std::ranges::transform(kOpTraits, names.begin(), &OpTraits::name);
  return static_cast<OpCode>(field.position_among(names));
}

int index_in(const JsonField& field, const auto& list) { return field.integer(0, std::ssize(list) - 1); }

void require_id(const JsonField& object, std::ptrdiff_t position) {
  if (const int id = object["id"].integer(0, INT32_MAX); id != position)
    object.refuse(fmt::format("id is {}, but the executor needs its position, {}", id, position));
}

class GpuReader {
 public:
  GpuReader(int rank, int ranks) : rank_(rank), ranks_(ranks) {}

  GpuPlan read(const JsonField& gpu) && {
    require_id(gpu, rank_);
    plan_.line = gpu.line();
    for (const JsonField& channel : gpu["channels"].items()) read_channel(channel);
    // The executor divides by these two.
    plan_.chunks = {gpu["input_chunks"].integer(1, limits::kChunks),
                    gpu["output_chunks"].integer(1, limits::kChunks),
                    gpu["scratch_chunks"].integer(0, limits::kChunks)};
    for (const JsonField& buffer : gpu["remote_buffers"].items()) {
      RemoteBuffer& remote =
          remote_buffers_.emplace_back(RemoteBuffer{peer_in(buffer["rank"]), buffer_in(buffer["type"])});
      for (const JsonField& kind : buffer["access_channel_types"].items())
        remote.is_open_to[static_cast<int>(kind_in(kind))] = true;
    }
    for (const JsonField& semaphore : gpu.items_of("semaphores"))
      plan_.semaphores.push_back(semaphore["init_value"].integer(0, INT32_MAX / 2));
    for (const JsonField& block : gpu["threadblocks"].items(limits::kBlocks)) read_block(block);
    return std::move(plan_);
  }

 private:
  struct RemoteBuffer {
    int rank;
    Buffer buffer;
    std::array<bool, 4> is_open_to{};  ///< by kind of channel
  };
  /// By kind of channel.
  using Lists = std::array<std::vector<int>, 4>;

  int peer_in(const JsonField& field) const {
    const int peer = field.integer(0, ranks_ - 1);
    if (peer == rank_) field.refuse(fmt::format("GPU {} names itself as a peer", rank_));
    return peer;
  }

  void read_channel(const JsonField& channel) {
    const ChannelKind kind = kind_in(channel["channel_type"]);
    if (kind == ChannelKind::none) return;
    if (kind != ChannelKind::multicast) {
      for (const JsonField& peer : channel["connected_to"].items())
        plan_.peers_of(kind).push_back(peer_in(peer));
      return;
    }
    const Buffer buffer = buffer_in(channel["buffer_type"]);
    for (const JsonField& group : channel["rank_groups"].items()) {
      SwitchChannel& added = plan_.switches.emplace_back(SwitchChannel{buffer});
      for (const JsonField& rank : group["ranks"].items(ranks_))
        added.ranks.push_back(rank.integer(0, ranks_ - 1));
    }
  }

  static void add_to_list(Lists& lists, ChannelKind kind, const JsonField& entry, int id,
                          std::string_view what) {
    std::vector<int>& list = lists[static_cast<int>(kind)];
    if (list.size() == limits::kListedInBlock)
      entry.refuse(fmt::format("the block has more than the executor's limit of {} {} of kind {}",
                               list.size(), what, name_of(kind)));
    list.push_back(id);
  }

  void read_block(const JsonField& block) {
    require_id(block, std::ssize(plan_.blocks));
    channels_ = buffers_ = {};
    for (const JsonField& entry : block["channels"].items()) {
      const ChannelKind kind = kind_in(entry["channel_type"]);
      for (const JsonField& id : entry["channel_ids"].items())
        add_to_list(channels_, kind, entry,
                    kind == ChannelKind::multicast ? index_in(id, plan_.switches)
                                                   : index_in(id, plan_.peers_of(kind)),
                    "channels");
    }
    for (const JsonField& entry : block.items_of("remote_buffer_refs")) {
      const ChannelKind kind = kind_in(entry["access_channel_type"]);
      for (const JsonField& field : entry["remote_buffer_ids"].items()) {
        const int id = index_in(field, remote_buffers_);
        if (!remote_buffers_[id].is_open_to[static_cast<int>(kind)])
          entry.refuse(
              fmt::format("remote buffer {} lacks \"{}\" among its access_channel_types", id, name_of(kind)));
        add_to_list(buffers_, kind, entry, id, "remote buffers");
      }
    }
    std::vector<Operation>& ops = plan_.blocks.emplace_back().ops;
    for (const JsonField& op : block["ops"].items(limits::kOperations)) {
      if (ops.emplace_back(read_operation(op)).code != OpCode::pipeline) continue;
      for (const JsonField& inner : op["ops"].items()) {
        if (ops.emplace_back(read_operation(inner)).code == OpCode::pipeline)
          inner.refuse("pipelines cannot nest");
      }
    }
    if (ops.size() > limits::kOperations)
      block.refuse(fmt::format(
          "the block has {} operations with those of its pipelines, and the executor's limit is {}",
          ops.size(), limits::kOperations));
  }

  Operation read_operation(const JsonField& field) const {
    Operation op{.code = code_in(field["name"]), .line = field.line()};
    if (field.has("channel_type")) op.kind = kind_in(field["channel_type"]);
    // Data that a block's own threads move needs no channel, whatever the operation lists.
    if (!op.moves_data() || op.is_by_port()) {
      const std::vector<int>& listed =
          channels_[static_cast<int>(op.code == OpCode::flush ? op.kind = ChannelKind::port : op.kind)];
      for (const JsonField& id : field.items_of("channel_ids", limits::kChannelsOfOperation))
        op.channels.push_back(listed[index_in(id, listed)]);
    } else {
      field.items_of("channel_ids", limits::kChannelsOfOperation);
    }
    for (const JsonField& id : field.items_of("semaphore_ids", limits::kSemaphoresOfOperation))
      op.semaphores.push_back(index_in(id, plan_.semaphores));
    for (const JsonField& operand : field.items_of("src_buff", limits::kOperands))
      op.sources.push_back(read_operand(operand, op.kind));
    for (const JsonField& operand : field.items_of("dst_buff", limits::kOperands))
      op.destinations.push_back(read_operand(operand, op.kind));
    op.asks_for_no_sum = field.has("reduce_op") && !equal_ignoring_case(field["reduce_op"].text(), "sum");
    if (field.has("tbg_info")) {
      op.slices = field["tbg_info"]["tbg_size"].integer(1, limits::kBlocks);
      op.slice = field["tbg_info"]["tb_id"].integer(0, op.slices - 1);
    }
    if (op.code == OpCode::barrier) {
      op.barrier = field["barrier_id"].integer(0, limits::kBarriers - 1);
      op.barrier_blocks = field["num_threadblocks"].integer(1, limits::kBlocks);
    }
    if (op.code == OpCode::pipeline) {
      op.unit_bytes = field["iter_context"]["unit_size"].integer(1, INT32_MAX);
      op.pipeline_chunks = field["iter_context"]["num_chunks"].integer(0, limits::kChunks);
      op.body = static_cast<int>(field["ops"].items(limits::kOperations).size());
    }
    return op;
  }

  Operand read_operand(const JsonField& field, ChannelKind kind) const {
    Operand operand{.index = field["index"].integer(0, limits::kChunks),
                    .size = field["size"].integer(0, limits::kChunks)};
    if (field.has("switch_channel_id")) {
      const std::vector<int>& listed = channels_[static_cast<int>(ChannelKind::multicast)];
      operand.reach = Reach::group;
      operand.target = listed[index_in(field["switch_channel_id"], listed)];
      operand.buffer = plan_.switches[operand.target].buffer;
    } else if (field.has("buffer_id")) {
      if (kind != ChannelKind::memory && kind != ChannelKind::port)
        field.refuse("a buffer_id needs the channel_type memory or port");
      const std::vector<int>& listed = buffers_[static_cast<int>(kind)];
      operand.reach = Reach::remote;
      operand.id = index_in(field["buffer_id"], listed);
      operand.target = remote_buffers_[listed[operand.id]].rank;
      operand.buffer = remote_buffers_[listed[operand.id]].buffer;
    } else {
      operand.buffer = buffer_in(field["type"]);
    }
    return operand;
  }

  int rank_;
  int ranks_;
  GpuPlan plan_;
  std::vector<RemoteBuffer> remote_buffers_;
  /// Of the block at hand.
  Lists channels_;
  Lists buffers_;
};

}  // namespace

ExecutionPlan read_plan(const std::filesystem::path& path) {
  return parse_plan(read_text_file(path, limits::kFileBytes));
}

ExecutionPlan parse_plan(const TextFile& file) {
  const nlohmann::json document = parse_with_lines(file);
  const JsonField top(document, file.name);
  const auto flag = [&](std::string_view key) { return top.has(key) && top[key].boolean(); };
  const std::vector<JsonField> gpus = top["gpus"].items(limits::kGpus);
  if (gpus.empty()) top.refuse("gpus is empty");
  ExecutionPlan plan;
  plan.file = file.name;
  plan.name = top["name"].text();
  plan.collective_spelling = top["collective"].text();
  plan.kind = find_collective(plan.collective_spelling).value_or(CollectiveKind::unknown);
  plan.has_packet_scratch = top["protocol"].text() == "LL";
  plan.in_place = top["inplace"].boolean();
  plan.reuses_scratch = flag("reuse_resources");
  plan.has_double_scratch = flag("use_double_scratch_buffer");
  if (top.has("num_threads_per_block"))
    plan.threads = top["num_threads_per_block"].integer(1, limits::kThreads);
  if (top.has("buffer_alignment")) plan.alignment = top["buffer_alignment"].integer(1, 1 << 24);
  // The executor reads this one as an int.
  if (top.has("min_message_size")) plan.min_bytes = top["min_message_size"].integer(0, INT32_MAX);
  if (top.has("max_message_size")) plan.max_bytes = top["max_message_size"].whole_number();
  for (const JsonField& gpu : gpus)
    plan.gpus.push_back(GpuReader(plan.rank_count(), static_cast<int>(gpus.size())).read(gpu));
  return plan;
}

}  // namespace collc::mscclpp
