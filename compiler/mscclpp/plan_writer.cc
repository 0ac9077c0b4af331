#include <fmt/ranges.h>

#include <map>
#include <nlohmann/json.hpp>
#include <span>

#include "compiler/mscclpp/plan_file.h"
#include "compiler/support/text.h"

namespace collc::mscclpp {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::array kPeerKinds{ChannelKind::memory, ChannelKind::port};

/// It is added if it is new.
template <class Item>
std::ptrdiff_t position_in(std::vector<Item>& list, const Item& item) {
  const std::ptrdiff_t position = std::ranges::find(list, item) - list.begin();
  if (position == std::ssize(list)) list.push_back(item);
  return position;
}

/// The object, with one more list that has a line for each item.
std::string with_lines(const Json& object, std::string_view key, const std::vector<std::string>& items,
                       int depth) {
  std::string text = object.dump();
  text.back() = ',';
  const std::string indent(2 * static_cast<std::size_t>(depth), ' ');
  return fmt::format("{}\"{}\":[\n{}{}]}}", text, key, indent, fmt::join(items, ",\n" + indent));
}

class GpuWriter {
 public:
  std::string write(const GpuPlan& gpu, int rank) && {
    std::vector<std::string> blocks;
    blocks.reserve(gpu.blocks.size());
    for (const ThreadBlock& block : gpu.blocks) blocks.push_back(write_block(block, std::ssize(blocks)));
    Json json{{"id", rank},
              {"input_chunks", gpu.chunks_of(Buffer::input)},
              {"output_chunks", gpu.chunks_of(Buffer::output)},
              {"scratch_chunks", gpu.chunks_of(Buffer::scratch)},
              {"channels", Json::array()},
              {"remote_buffers", Json::array()},
              {"semaphores", Json::array()}};
    for (const ChannelKind kind : kPeerKinds) {
      if (!gpu.peers_of(kind).empty())
        json["channels"].push_back({{"channel_type", name_of(kind)}, {"connected_to", gpu.peers_of(kind)}});
    }
    for (const auto& [peer, buffer, kind] : remote_buffers_)
      json["remote_buffers"].push_back(
          {{"rank", peer}, {"type", letter_of(buffer)}, {"access_channel_types", {name_of(kind)}}});
    for (const int value : gpu.semaphores) json["semaphores"].push_back({{"init_value", value}});
    return with_lines(json, "threadblocks", blocks, 2);
  }

 private:
  std::string write_block(const ThreadBlock& block, std::ptrdiff_t id) {
    channels_ = buffers_ = {};
    const std::vector<std::string> ops = write_operations(block.ops, 3);
    Json json{{"id", id}, {"channels", Json::array()}, {"remote_buffer_refs", Json::array()}};
    for (const auto& [kind, ids] : channels_)
      json["channels"].push_back({{"channel_type", name_of(kind)}, {"channel_ids", ids}});
    for (const auto& [kind, ids] : buffers_)
      json["remote_buffer_refs"].push_back(
          {{"access_channel_type", name_of(kind)}, {"remote_buffer_ids", ids}});
    return with_lines(json, "ops", ops, 3);
  }

  std::vector<std::string> write_operations(std::span<const Operation> ops, int depth) {
    std::vector<std::string> lines;
    for (std::size_t at = 0; at < ops.size(); at += 1 + ops[at].body) {
      const Json json = write_operation(ops[at]);
      lines.push_back(ops[at].code == OpCode::pipeline
                          ? with_lines(json, "ops",
                                       write_operations(ops.subspan(at + 1, ops[at].body), depth + 1),
                                       depth + 1)
                          : json.dump());
    }
    return lines;
  }

  Json write_operation(const Operation& op) {
    Json json{{"name", op.traits().name}};
    for (const Operand& operand : op.sources) json["src_buff"].push_back(write_operand(operand, op.kind));
    for (const Operand& operand : op.destinations)
      json["dst_buff"].push_back(write_operand(operand, op.kind));
    if (op.kind != ChannelKind::none) json["channel_type"] = name_of(op.kind);
    for (const int channel : op.channels)
      json["channel_ids"].push_back(position_in(channels_[op.kind], channel));
    if (!op.semaphores.empty()) json["semaphore_ids"] = op.semaphores;
    if (op.code == OpCode::pipeline)
      json["iter_context"] = {{"unit_size", op.unit_bytes}, {"num_chunks", op.pipeline_chunks}};
    return json;
  }

  Json write_operand(const Operand& operand, ChannelKind kind) {
    Json json;
    if (operand.reach == Reach::remote) {
      const auto id = static_cast<int>(position_in(remote_buffers_, {operand.target, operand.buffer, kind}));
      json["buffer_id"] = position_in(buffers_[kind], id);
    } else {
      json["type"] = letter_of(operand.buffer);
    }
    json.update({{"index", operand.index}, {"size", operand.size}});
    return json;
  }

  std::vector<std::tuple<int, Buffer, ChannelKind>> remote_buffers_;
  /// Of the block at hand.
  std::map<ChannelKind, std::vector<int>> channels_;
  std::map<ChannelKind, std::vector<int>> buffers_;
};

}  // namespace

std::string to_json(const ExecutionPlan& plan) {
  std::vector<std::string> gpus;
  gpus.reserve(plan.gpus.size());
  for (const GpuPlan& gpu : plan.gpus) gpus.push_back(GpuWriter().write(gpu, static_cast<int>(gpus.size())));
  return with_lines({{"name", printable(plan.name)},
                     {"collective", printable(plan.collective_spelling)},
                     {"protocol", plan.has_packet_scratch ? "LL" : "Simple"},
                     {"inplace", plan.in_place},
                     {"reuse_resources", plan.reuses_scratch},
                     {"use_double_scratch_buffer", plan.has_double_scratch},
                     {"num_threads_per_block", plan.threads},
                     {"buffer_alignment", plan.alignment},
                     {"min_message_size", plan.min_bytes},
                     {"max_message_size", plan.max_bytes}},
                    "gpus", gpus, 1) +
         "\n";
}

}  // namespace collc::mscclpp
