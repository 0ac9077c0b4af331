// MSCCL++ plans for tests: sketched by hand, and replayed with no help from the verifier.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

namespace collc::test {

/// A plan for two GPUs that are each other's peers, on channels 0 and 1 of both kinds, and with two
/// semaphores at 0. Each GPU has blocks between "|" and operations between ";":
///
///     rre i0,Ri0 > i0      sources and destinations; R is the peer's buffer, G the switch's, and "+2" a size
///     pws i0 > Rs0 port 1  the kind of channel, if not memory, and the ids of channels or semaphores
///     copy i0 > s0 1/2     a slice
///     barrier 0 2          the id and the blocks
///     pipeline 1024; ...   the unit; it takes all that follows in its block
///
/// One sketch serves both GPUs, with {a} for the own rank and {b} for the peer's.
/// `settings` replace those of an allreduce in place, with 2 chunks and 4 of scratch.
nlohmann::json sketch_plan(const std::vector<std::string>& gpus,
                           const nlohmann::json& settings = nlohmann::json::object());

/// Runs whole operations on numbers, in a random order of the blocks, for three launches in which any GPU may
/// run ahead. Returns what went wrong, or nothing. It knows allreduce, allgather, reducescatter and alltoall.
std::string replay_plan(const nlohmann::json& plan, unsigned seed);

}  // namespace collc::test
