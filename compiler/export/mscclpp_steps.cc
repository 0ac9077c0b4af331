#include "compiler/export/mscclpp_steps.h"

namespace collc {
namespace {

class StepSpeller {
 public:
  using OpCode = mscclpp::OpCode;
  using Operand = mscclpp::Operand;
  using Operands = std::vector<Operand>;
  using enum mscclpp::ChannelKind;

  StepSpeller(const Step& step, const StepWiring& wiring)
      : step_(step), does_(step.traits()), wiring_(wiring) {}

  std::vector<mscclpp::Operation> with_signals() && {
    if (does_.receives) ops_.push_back({OpCode::wait, wiring_.in});
    ops_.push_back({OpCode::nop});
    if (step_.type == StepType::nop) return std::move(ops_);
    const Operand kept = does_.writes_dst ? local(step_.dst) : slot();
    if (!does_.sends) {
      store(terms(), kept);
    } else if (wiring_.out == port) {
      const Operand staged = does_.receives ? slot() : scratch(wiring_.spare);
      if (does_.reads_src) store(terms(), staged);
      if (does_.writes_dst) store({staged}, kept);
      ops_.push_back({OpCode::nop});
      send(OpCode::pws, {staged}, {});
    } else {
      does_.receives ? send(OpCode::res, terms(), {kept}) : send(OpCode::put, terms(), {});
      ops_.push_back({OpCode::nop});
      ops_.push_back({OpCode::signal, memory});
    }
    return std::move(ops_);
  }

  std::vector<mscclpp::Operation> with_packets() && {
    ops_.push_back({OpCode::nop});
    if (step_.type == StepType::nop) return std::move(ops_);
    const Operand kept = does_.writes_dst ? local(step_.dst) : scratch(wiring_.discard);
    if (!does_.receives && !does_.sends) {
      store(terms(), kept);
    } else if (!does_.reads_src) {
      add(OpCode::upkt, {slot()}, {kept});
      if (does_.sends) send(OpCode::rppkt, {slot()}, {});
    } else if (!does_.sends) {
      add(OpCode::repkt, terms(), {kept});
    } else if (wiring_.out == port) {
      const Operand staged = scratch(wiring_.spare);
      does_.receives ? add(OpCode::recpkt, terms(), {kept, staged}) : add(OpCode::cpkt, terms(), {staged});
      send(OpCode::rppkt, {staged}, {});
    } else {
      does_.receives ? send(OpCode::respkt, terms(), {kept}) : send(OpCode::ppkt, terms(), {});
    }
    return std::move(ops_);
  }

 private:
  Operand local(ChunkRef first) const {
    return {mscclpp::Reach::local, first.buffer, first.offset, step_.count};
  }
  Operand scratch(int index) const { return local({Buffer::scratch, index}); }
  Operand slot() const { return scratch(wiring_.slot); }

  Operands terms() const {
    Operands all;
    if (does_.reads_dst) all.push_back(local(step_.dst));
    if (does_.reads_src) all.push_back(local(step_.src));
    if (does_.receives) all.push_back(slot());
    return all;
  }

  void add(OpCode code, Operands sources, Operands destinations) {
    ops_.push_back({.code = code, .sources = std::move(sources), .destinations = std::move(destinations)});
  }

  void store(const Operands& sources, const Operand& destination) {
    add(sources.size() > 1 ? OpCode::re : OpCode::copy, sources, {destination});
  }

  void send(OpCode code, Operands sources, Operands destinations) {
    destinations.push_back(
        {mscclpp::Reach::remote, Buffer::scratch, wiring_.peers_slot, step_.count, wiring_.peer});
    add(code, std::move(sources), std::move(destinations));
    ops_.back().kind = wiring_.out;
  }

  const Step& step_;
  const StepTraits& does_;
  const StepWiring& wiring_;
  std::vector<mscclpp::Operation> ops_;
};

}  // namespace

bool needs_spare_slot(const Step& step, mscclpp::ChannelKind out, bool uses_packets) {
  const StepTraits& does = step.traits();
  return does.sends && out == mscclpp::ChannelKind::port && (uses_packets ? does.reads_src : !does.receives);
}

std::vector<mscclpp::Operation> operations_of(const Step& step, const StepWiring& wiring, bool uses_packets) {
  return uses_packets ? StepSpeller(step, wiring).with_packets() : StepSpeller(step, wiring).with_signals();
}

std::vector<mscclpp::Operation> chunk_by_chunk(const std::vector<mscclpp::Operation>& ops) {
  std::vector<mscclpp::Operation> all;
  for (const mscclpp::Operation& op : ops) {
    const int chunks = op.moves_data() ? op.sources[0].size : 1;
    for (int chunk = 0; chunk < chunks; ++chunk) {
      mscclpp::Operation& part = all.emplace_back(op);
      if (op.code == mscclpp::OpCode::pws && chunk + 1 < chunks) part.code = mscclpp::OpCode::put;
      for (std::vector<mscclpp::Operand>* operands : {&part.sources, &part.destinations}) {
        for (mscclpp::Operand& operand : *operands) {
          operand.index += chunk;
          operand.size = 1;
        }
      }
    }
  }
  return all;
}

}  // namespace collc
