#include "compiler/synth/quick_design.h"

#include "compiler/synth/switch_removal.h"
#include "compiler/synth/timetable.h"

namespace collc {

std::optional<Designer> designer_without_switches(const Designer& designer,
                                                  std::optional<Routes>& switchless) {
  constexpr double kMostLoss = 1.3;
  const Collective& collective = designer.collective();
  std::optional<Network> network =
      goes_by_paths(collective.kind()) ? std::nullopt : without_switches(designer.routes(), collective);
  if (!network) return std::nullopt;
  Designer other = designer.on(switchless.emplace(*std::move(network), collective.ranks()));
  if (other.optimum() > kMostLoss * designer.optimum()) return std::nullopt;
  return other;
}

Dataflow quick_design(const Collective& collective, const Routes& routes) {
  constexpr double kBlockBytes = 1 << 20;
  const Designer designer(routes, collective, kBlockBytes);
  std::optional<Routes> switchless;
  Design design = designer_without_switches(designer, switchless).value_or(designer).near_optimal();
  design.ways.clear();  // a real network routes as it likes
  const Resources resources(routes, collective, kBlockBytes);
  return Timetable(design, collective, resources, {}).plan(kBlockBytes / design.shares);
}

}  // namespace collc
