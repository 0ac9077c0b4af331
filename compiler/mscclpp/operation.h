// The operations of MSCCL++'s executor. All of this folder follows its source (microsoft/mscclpp 1f5f065d).
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/schedule/step.h"

namespace collc::mscclpp {

enum class ChannelKind : std::uint8_t { none, memory, port, multicast };
inline constexpr std::array<std::string_view, 4> kChannelKindNames{"none", "memory", "port", "switch"};

constexpr std::string_view name_of(ChannelKind kind) { return kChannelKindNames[static_cast<int>(kind)]; }

/// Where an operand lies: on the GPU itself, on a peer, or on every GPU of a switch channel.
enum class Reach : std::uint8_t { none, local, remote, group };

struct Operand {
  Reach reach = Reach::local;
  Buffer buffer = Buffer::input;
  int index = 0;
  int size = 0;
  int target = 0;  ///< the peer, or the GPU's switch channel
  int id = 0;      ///< in its block's list of those, as it was read
};

enum class OpCode : std::uint8_t {
  nop,
  barrier,
  signal,
  wait,
  rlxsignal,
  rlxwait,
  flush,
  sem_acquire,
  sem_release,
  pipeline,
  put,
  pws,
  pwsf,
  get,
  ppkt,
  copy,
  re,
  res,
  rre,
  rres,
  cpkt,
  rppkt,
  upkt,
  repkt,
  respkt,
  recpkt,
  recspkt,
  glres,
  gstore,
  gstorepkt,
};

struct Role {
  Reach reach = Reach::none;
  bool is_packets = false;
};

struct OpTraits {
  enum class Data : std::uint8_t {
    none,
    pairs,  ///< each source goes to the destination at its position
    sum,    ///< the sum of all sources goes to every destination
  };

  constexpr Role source(std::size_t position) const { return sources[position == 0 ? 0 : 1]; }
  constexpr Role destination(std::size_t position) const {
    if (position == 1 && copies_packets) return {Reach::local, true};
    return destinations[position == 0 ? 0 : 1];
  }
  constexpr bool has_packets() const {
    return sources[0].is_packets || sources[1].is_packets || destinations[0].is_packets;
  }

  std::string_view name;
  Data data = Data::none;
  std::array<Role, 2> sources{};  ///< the first, and all others
  std::array<Role, 2> destinations{};
  bool copies_packets = false;  ///< to its second destination
};

inline constexpr std::array<OpTraits, 30> kOpTraits = [] {
  using enum OpTraits::Data;
  constexpr Role here{Reach::local};
  constexpr Role peer{Reach::remote};
  constexpr Role group{Reach::group};
  constexpr Role packets_here{Reach::local, true};
  constexpr Role packets_at_peer{Reach::remote, true};
  constexpr Role packets_at_group{Reach::group, true};
  return std::array<OpTraits, 30>{{
      {"nop"},
      {"barrier"},
      {"signal"},
      {"wait"},
      {"rlxsignal"},
      {"rlxwait"},
      {"flush"},
      {"sem_acquire"},
      {"sem_release"},
      {"pipeline"},
      {"put", pairs, {here, here}, {peer, peer}},
      {"pws", pairs, {here, here}, {peer, peer}},
      {"pwsf", pairs, {here, here}, {peer, peer}},
      {"get", pairs, {peer, peer}, {here, here}},
      {"ppkt", pairs, {here, here}, {packets_at_peer, packets_at_peer}},
      {"copy", sum, {here}, {here}},
      {"re", sum, {here, here}, {here}},
      {"res", sum, {here, here}, {here, peer}},
      {"rre", sum, {here, peer}, {here}},
      {"rres", sum, {here, peer}, {here, peer}},
      {"cpkt", sum, {here}, {packets_here}},
      {"rppkt", sum, {packets_here}, {packets_at_peer, packets_at_peer}},
      {"upkt", sum, {packets_here}, {here}},
      {"repkt", sum, {here, packets_here}, {here}},
      {"respkt", sum, {here, packets_here}, {here, packets_at_peer}},
      {"recpkt", sum, {here, packets_here}, {here}, true},
      {"recspkt", sum, {here, packets_here}, {here, packets_at_peer}, true},
      {"glres", sum, {group}, {group}},
      {"gstore", sum, {here}, {group}},
      {"gstorepkt", sum, {packets_here}, {packets_at_group}},
  }};
}();

struct Operation {
  const OpTraits& traits() const { return kOpTraits[static_cast<int>(code)]; }
  bool moves_data() const { return traits().data != OpTraits::Data::none; }
  /// Its threads only queue requests, which a host thread serves.
  bool is_by_port() const { return kind == ChannelKind::port; }
  /// On a port, `ppkt` takes packets, and does not wait for them.
  Role role_of_source(std::size_t position) const {
    return code == OpCode::ppkt && is_by_port() ? Role{Reach::local, true} : traits().source(position);
  }

  OpCode code = OpCode::nop;
  ChannelKind kind = ChannelKind::none;
  std::vector<int> channels{};  ///< among the GPU's of that kind. The k-th thread serves the k-th
  std::vector<int> semaphores{};
  std::vector<Operand> sources{};
  std::vector<Operand> destinations{};
  bool asks_for_no_sum = false;
  int slice = 0;  ///< the one that this block of a group does, of each operand
  int slices = 1;
  int barrier = 0;
  int barrier_blocks = 0;
  int body = 0;  ///< a pipeline repeats so many of the operations after it
  int pipeline_chunks = 0;
  std::int64_t unit_bytes = 0;
  int line = 0;
};

}  // namespace collc::mscclpp
