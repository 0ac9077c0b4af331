// From a network's description to its graph, and to the places of ranks in it. All this throws UsageError.
#pragma once

#include "compiler/topology/fabric.h"

namespace collc {

/// A topology that can grow gets room for `ranks`, unless `Network::hosts` says how large it is.
Fabric lay_out(const Network& network, int ranks);

/// The switches that one entry of `Network::reducing_switches` means.
std::vector<int> switches_named(const Fabric& fabric, const std::string& name);

/// The end of a message about a name that the fabric lacks.
std::string suggest_vertex(const std::string& name, const Fabric& fabric);

/// The nodes that may hold ranks, in the order in which they get them.
std::vector<int> usable_nodes(const Network& network, const Fabric& fabric);

/// All that fit. A host that can be repeated counts once; any other topology that can grow has no such
/// number.
std::optional<int> ranks_held_by(const Network& network);

}  // namespace collc
