#include <map>
#include <random>
#include <stdexcept>

#include "tests/support/plans.h"

namespace collc::test {
namespace {

class PlanReplay {
 public:
  using json = nlohmann::json;

  PlanReplay(const json& plan, unsigned seed) : plan_(plan), random_(seed), gpus_(plan["gpus"].size()) {}

  /// Throws std::exception for whatever goes wrong.
  void run() {
    for (int rank = 0; rank < ranks(); ++rank) launch(rank);
    for (bool has_moved = true; has_moved;) {
      std::vector<Block*> blocks;
      for (Gpu& gpu : gpus_) {
        for (Block& block : gpu.blocks) blocks.push_back(&block);
      }
      std::ranges::shuffle(blocks, random_);
      has_moved = std::ranges::any_of(blocks, [&](Block* block) { return run_for_a_while(*block); });
      for (int rank = 0; rank < ranks(); ++rank) has_moved |= end_if_done(rank);
    }
    if (std::ranges::any_of(gpus_, [](const Gpu& gpu) { return gpu.launch <= kLaunches; }))
      throw std::runtime_error("it hangs");
  }

 private:
  static constexpr int kLaunches = 3;
  static constexpr int kWords = 4;  ///< of a chunk

  struct Word {
    std::uint64_t value = 0;
    int flag = 0;
  };
  struct Block {
    int rank;
    const json* text;
    std::vector<const json*> ops{};
    std::size_t next = 0;
    std::vector<int> tickets{};
  };
  struct Gpu {
    int launch = 0;
    std::map<std::pair<char, int>, Word> memory;
    std::vector<Block> blocks;
  };
  struct Count {
    int given = 0;
    int taken = 0;
  };

  int ranks() const { return static_cast<int>(gpus_.size()); }
  const json& text_of(int rank) const { return plan_["gpus"][rank]; }
  int words_in(int rank, const char* key) const { return text_of(rank)[key].get<int>() * kWords; }

  static std::uint64_t input_of(int launch, int rank, int word) {
    return std::mt19937_64((launch * 1000 + rank) * 100'000 + word)();
  }

  Word& word(int rank, char buffer, int index) {
    const int inputs = words_in(rank, "input_chunks");
    const int outputs = words_in(rank, "output_chunks");
    if (buffer == 's') return gpus_[rank].memory[{'s', index}];
    if (index >= (buffer == 'i' ? inputs : outputs)) throw std::runtime_error("it reaches beyond a buffer");
    if (plan_["inplace"] == false) return gpus_[rank].memory[{buffer, index}];
    const int own = buffer == 'i' ? inputs : outputs;
    return gpus_[rank].memory[{'i', index + (own < std::max(inputs, outputs) ? rank * own : 0)}];
  }

  void launch(int rank) {
    Gpu& gpu = gpus_[rank];
    gpu.blocks.clear();
    if (++gpu.launch > kLaunches) return;
    for (int i = 0; i < words_in(rank, "output_chunks"); ++i) word(rank, 'o', i) = {};
    for (int i = 0; i < words_in(rank, "input_chunks"); ++i)
      word(rank, 'i', i) = {input_of(gpu.launch, rank, i)};
    for (const json& text : text_of(rank)["threadblocks"]) {
      Block& block = gpu.blocks.emplace_back(Block{rank, &text});
      for (const json& op : text["ops"]) {
        if (op["name"] != "pipeline") block.ops.push_back(&op);
        for (std::size_t i = 0; op["name"] == "pipeline" && i < op["ops"].size(); ++i)
          block.ops.push_back(&op["ops"][i]);
      }
    }
  }

  std::uint64_t wanted(int launch, int rank, int index) const {
    const int inputs = words_in(rank, "input_chunks");
    const int block = inputs / ranks();
    if (plan_["collective"] == "allgather") return input_of(launch, index / inputs, index % inputs);
    if (plan_["collective"] == "alltoall")
      return input_of(launch, index / block, rank * block + index % block);
    std::uint64_t sum = 0;
    for (int source = 0; source < ranks(); ++source)
      sum += input_of(launch, source, index + (plan_["collective"] == "allreduce" ? 0 : rank * block));
    return sum;
  }

  bool end_if_done(int rank) {
    const Gpu& gpu = gpus_[rank];
    if (gpu.launch > kLaunches ||
        std::ranges::any_of(gpu.blocks, [](const Block& block) { return block.next < block.ops.size(); }))
      return false;
    for (int i = 0; i < words_in(rank, "output_chunks"); ++i) {
      if (word(rank, 'o', i).value != wanted(gpu.launch, rank, i))
        throw std::runtime_error("its result is wrong");
    }
    launch(rank);
    return true;
  }

  bool run_for_a_while(Block& block) {
    const std::size_t first = block.next;
    for (auto turns = 1 + random_() % 16;
         turns > 0 && block.next < block.ops.size() && try_operation(block, *block.ops[block.next]);
         --turns) {
      ++block.next;
      block.tickets.clear();
    }
    return block.next > first;
  }

  /// All that the entries of one kind list under a key.
  static std::vector<json> listed(const json& entries, const char* kind_key, const std::string& kind,
                                  const char* key) {
    std::vector<json> all;
    for (const json& entry : entries) {
      if (entry[kind_key] == kind) all.insert(all.end(), entry[key].begin(), entry[key].end());
    }
    return all;
  }

  std::vector<Count*> counts_of(const Block& block, const json& op, bool waits) {
    std::vector<Count*> counts;
    for (const int id : op.value("semaphore_ids", std::vector<int>())) {
      const int first = text_of(block.rank)["semaphores"].at(id)["init_value"];
      counts.push_back(&counts_.try_emplace({"semaphore", block.rank, 0, id}, Count{first}).first->second);
    }
    for (const int id : op.value("channel_ids", std::vector<int>())) {
      const std::string kind = op["channel_type"];
      const int channel = listed((*block.text)["channels"], "channel_type", kind, "channel_ids").at(id);
      const std::vector<json> peers =
          listed(text_of(block.rank)["channels"], "channel_type", kind, "connected_to");
      const int peer = peers.at(channel);
      const auto ordinal = static_cast<int>(std::count(peers.begin(), peers.begin() + channel, peer));
      counts.push_back(&counts_[{kind, waits ? peer : block.rank, waits ? block.rank : peer, ordinal}]);
    }
    return counts;
  }

  bool try_operation(Block& block, const json& op) {
    const std::string name = op["name"];
    if (name == "barrier") {
      const int blocks = op["num_threadblocks"];
      Count& count = counts_[{name, block.rank, 0, op["barrier_id"]}];
      if (block.tickets.empty()) block.tickets = {(count.given++ / blocks + 1) * blocks};
      return count.given >= block.tickets[0];
    }
    if (name.ends_with("wait") || name == "sem_acquire") {
      const std::vector<Count*> counts = counts_of(block, op, true);
      while (block.tickets.size() < counts.size())
        block.tickets.push_back(++counts[block.tickets.size()]->taken);
      return std::ranges::equal(counts, block.tickets,
                                [](const Count* count, int ticket) { return count->given >= ticket; });
    }
    if (op.contains("src_buff") && !try_data(block, op)) return false;
    if (name.ends_with("signal") || name == "sem_release" || name.starts_with("pws")) {
      for (Count* count : counts_of(block, op, false)) ++count->given;
    }
    return true;
  }

  std::vector<Word*> words_of(const Block& block, const json& op, const json& operand, int offset,
                              bool is_packets) {
    const json& gpu = text_of(block.rank);
    const int index = operand["index"].get<int>() * kWords + offset;
    const bool is_shifted =
        plan_.value("use_double_scratch_buffer", false) && gpus_[block.rank].launch % 2 == 0;
    std::vector<Word*> words;
    const auto add = [&](int rank, const std::string& buffer) {
      const int shift = buffer == "s" && is_shifted && (is_packets || operand.contains("type")) ? 1 << 20 : 0;
      words.push_back(&word(rank, buffer[0], (is_packets ? 2 * index : index) + shift));
    };
    if (operand.contains("type")) add(block.rank, operand["type"]);
    if (operand.contains("buffer_id")) {
      const int id = listed((*block.text)["remote_buffer_refs"], "access_channel_type", op["channel_type"],
                            "remote_buffer_ids")
                         .at(operand["buffer_id"]);
      add(gpu["remote_buffers"].at(id)["rank"], gpu["remote_buffers"][id]["type"]);
    }
    if (!operand.contains("switch_channel_id")) return words;
    int wanted = listed((*block.text)["channels"], "channel_type", "switch", "channel_ids")
                     .at(operand["switch_channel_id"]);
    for (const json& channel : gpu["channels"]) {
      if (channel["channel_type"] != "switch" || wanted-- != 0) continue;
      for (const int member : channel["rank_groups"][0]["ranks"]) add(member, channel["buffer_type"]);
    }
    return words;
  }

  bool try_data(const Block& block, const json& op) {
    const std::string name = op["name"];
    const bool is_sum_of_packets = name.starts_with("re") && name.ends_with("pkt");
    const bool is_paired = name == "put" || name == "get" || name == "ppkt" || name.starts_with("pws");
    const int flag = gpus_[block.rank].launch;
    const int slices = op.contains("tbg_info") ? op["tbg_info"]["tbg_size"].get<int>() : 1;
    const int slice = op.contains("tbg_info") ? op["tbg_info"]["tb_id"].get<int>() : 0;
    std::vector<std::pair<Word*, Word>> writes;
    for (std::size_t to = 0; to < op["dst_buff"].size(); ++to) {
      const int words = op["src_buff"].at(is_paired ? to : 0)["size"].get<int>() * kWords / slices;
      const bool writes_packets = is_sum_of_packets ? to > 0 : name.ends_with("pkt") && name != "upkt";
      for (int offset = slice * words; offset < (slice + 1) * words; ++offset) {
        Word sum{0, writes_packets ? flag : 0};
        for (std::size_t from = is_paired ? to : 0; from < (is_paired ? to + 1 : op["src_buff"].size());
             ++from) {
          const bool awaits =
              is_sum_of_packets ? from > 0 : name == "upkt" || name == "rppkt" || name == "gstorepkt";
          for (const Word* term : words_of(block, op, op["src_buff"][from], offset, awaits)) {
            if (awaits && term->flag != flag) return false;
            sum.value += term->value;
          }
        }
        for (Word* destination : words_of(block, op, op["dst_buff"][to], offset, writes_packets))
          writes.emplace_back(destination, sum);
      }
    }
    for (const auto& [destination, sum] : writes) *destination = sum;
    return true;
  }

  const json& plan_;
  std::mt19937 random_;
  std::vector<Gpu> gpus_;
  std::map<std::tuple<std::string, int, int, int>, Count> counts_;
};

}  // namespace

std::string replay_plan(const nlohmann::json& plan, unsigned seed) {
  try {
    PlanReplay(plan, seed).run();
    return "";
  } catch (const std::exception& fault) {
    return fault.what();
  }
}

}  // namespace collc::test
