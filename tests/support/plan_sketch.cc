#include <boost/algorithm/string.hpp>
#include <sstream>

#include "tests/support/plans.h"

namespace collc::test {
namespace {

using nlohmann::json;

std::vector<std::string> parts_of(const std::string& text, const char* separator) {
  std::vector<std::string> parts;
  boost::split(parts, text, boost::is_any_of(separator));
  return parts;
}

json operands_from(const std::string& text) {
  json operands = json::array();
  for (const std::string& name : parts_of(text, ",")) {
    const std::size_t letter = name.find_first_of("ios");
    const std::size_t plus = name.find('+');
    json operand{{"index", std::stoi(name.substr(letter + 1))},
                 {"size", plus == std::string::npos ? 1 : std::stoi(name.substr(plus + 1))}};
    if (letter == 0) operand["type"] = name.substr(0, 1);
    if (letter > 0)
      operand[name[0] == 'R' ? "buffer_id" : "switch_channel_id"] =
          std::string_view("ios").find(name[letter]);
    operands.push_back(operand);
  }
  return operands;
}

json operation_from(const std::string& text) {
  std::istringstream words(text);
  std::string name;
  words >> name;
  json op{{"name", name}, {"channel_type", "memory"}};
  std::vector<int> numbers;
  for (std::string word; words >> word;) {
    if (word == "port" || word == "switch") {
      op["channel_type"] = word;
    } else if (word.find('/') != std::string::npos) {
      op["tbg_info"] = {{"tb_id", std::stoi(word)}, {"tbg_size", std::stoi(parts_of(word, "/")[1])}};
    } else if (std::isdigit(word[0]) != 0) {
      numbers.push_back(std::stoi(word));
    } else if (word != ">") {
      op[op.contains("src_buff") ? "dst_buff" : "src_buff"] = operands_from(word);
    }
  }
  if (name == "barrier") {
    op.update({{"barrier_id", numbers[0]}, {"num_threadblocks", numbers[1]}});
  } else if (name == "pipeline") {
    op.update({{"iter_context", {{"unit_size", numbers[0]}, {"num_chunks", 1}}}, {"ops", json::array()}});
  } else {
    op[name.starts_with("sem_") ? "semaphore_ids" : "channel_ids"] = numbers;
  }
  return op;
}

json block_from(const std::string& text, std::size_t id) {
  json block{{"id", id}, {"ops", json::array()}};
  json* ops = &block["ops"];
  for (const std::string& op : parts_of(text, ";")) {
    if (json& added = ops->emplace_back(operation_from(op)); added["name"] == "pipeline") ops = &added["ops"];
  }
  for (const char* kind : {"memory", "port"}) {
    block["channels"].push_back({{"channel_type", kind}, {"channel_ids", {0, 1}}});
    block["remote_buffer_refs"].push_back({{"access_channel_type", kind}, {"remote_buffer_ids", {0, 1, 2}}});
  }
  block["channels"].push_back({{"channel_type", "switch"}, {"channel_ids", {0, 1, 2}}});
  return block;
}

}  // namespace

json sketch_plan(const std::vector<std::string>& gpus, const json& settings) {
  json plan{{"name", "sketch"}, {"collective", "allreduce"}, {"protocol", "Simple"}, {"inplace", true}};
  plan.update(settings);
  for (int rank = 0; rank < 2; ++rank) {
    json gpu{{"id", rank},
             {"input_chunks", plan["collective"] == "allgather" ? 1 : 2},
             {"output_chunks", 2},
             {"scratch_chunks", 4},
             {"semaphores", {{{"init_value", 0}}, {{"init_value", 0}}}}};
    for (const char* kind : {"memory", "port"})
      gpu["channels"].push_back({{"channel_type", kind}, {"connected_to", {1 - rank, 1 - rank}}});
    for (const char* buffer : {"i", "o", "s"}) {
      gpu["remote_buffers"].push_back(
          {{"rank", 1 - rank}, {"type", buffer}, {"access_channel_types", {"memory", "port"}}});
      gpu["channels"].push_back({{"channel_type", "switch"},
                                 {"buffer_type", buffer},
                                 {"rank_groups", {{{"size", 2}, {"ranks", {0, 1}}}}}});
    }
    std::string text = gpus[std::min<std::size_t>(rank, gpus.size() - 1)];
    boost::replace_all(text, "{a}", std::to_string(rank));
    boost::replace_all(text, "{b}", std::to_string(1 - rank));
    for (const std::string& block : parts_of(text, "|")) {
      const std::size_t id = gpu["threadblocks"].size();
      gpu["threadblocks"].push_back(block_from(block, id));
    }
    plan["gpus"].push_back(gpu);
  }
  return plan;
}

}  // namespace collc::test
