#include "compiler/mscclpp/scale.h"

#include <cmath>
#include <numeric>

#include "compiler/support/units.h"

namespace collc::mscclpp {
namespace {

std::int64_t slot_bytes(const ExecutionPlan& plan, int gpu) {
  const std::int64_t chunks = std::max(plan.gpus[gpu].chunks_of(Buffer::scratch), 1);
  const std::int64_t bytes =
      (limits::kReusedScratchBytes / (plan.has_double_scratch ? 2 : 1) - 1) / chunks + 1;
  return (bytes + plan.alignment - 1) / plan.alignment * plan.alignment;
}

/// The fewest of a chunk with which all slices are equal, as far as that is not very many.
std::int64_t atoms_for_even_slices(const ExecutionPlan& plan) {
  constexpr std::int64_t kMost = 512;
  std::int64_t atoms = 1;
  for_each_operation(plan, [&](StepId, const Operation& op) {
    const std::int64_t needed = op.sources.empty() ? 1 : op.slices / std::gcd(op.slices, op.sources[0].size);
    atoms = std::lcm(atoms, needed) <= kMost ? std::lcm(atoms, needed) : std::max(atoms, needed);
  });
  return atoms;
}

std::int64_t largest_unit_bytes(const ExecutionPlan& plan) {
  std::int64_t largest = 0;
  for_each_operation(plan, [&](StepId, const Operation& op) { largest = std::max(largest, op.unit_bytes); });
  return largest;
}

}  // namespace

std::int64_t Scale::atoms_of_unit(const Operation& pipeline) const {
  return std::max<std::int64_t>(std::llround(static_cast<double>(pipeline.unit_bytes) / atom_bytes), 1);
}

std::int64_t Scale::atoms_of_slot(const ExecutionPlan& plan, int gpu) const {
  const double exact = static_cast<double>(slot_bytes(plan, gpu)) / atom_bytes;
  const auto atoms = static_cast<std::int64_t>(exact + 1e-9);
  // Rounding must not make whole units of a slot whose last unit overruns it.
  return std::max<std::int64_t>(
      atoms + (exact > static_cast<double>(atoms) + 1e-9 && atoms % grain == 0 ? 1 : 0), 1);
}

std::int64_t smallest_unit_bytes(const ExecutionPlan& plan) {
  std::int64_t smallest = 0;
  for_each_operation(plan, [&](StepId, const Operation& op) {
    if (op.code == OpCode::pipeline && (smallest == 0 || op.unit_bytes < smallest)) smallest = op.unit_bytes;
  });
  return smallest;
}

std::vector<Scale> scales_to_verify(const ExecutionPlan& plan) {
  const std::int64_t even = atoms_for_even_slices(plan);
  const auto alignment = static_cast<double>(plan.alignment);
  const auto size_of = [&](double chunk_bytes) { return format_size(chunk_bytes * plan.largest_chunks()); };
  const auto most_bytes = static_cast<double>(plan.most_chunk_bytes());
  const double least_bytes = static_cast<double>(plan.min_bytes) / plan.bounded_chunks();

  std::vector<Scale> scales{{even, alignment}};
  if (even > 1 && least_bytes < most_bytes) {
    scales.push_back(
        {even + 1, alignment, 1,
         "where slices are unequal, as at " + size_of(static_cast<double>(even + 1) * alignment)});
    if (least_bytes <= alignment)
      scales.push_back({1, alignment, 1, "where slices are empty, as at " + size_of(alignment)});
  }
  // A last round of half a unit shows what a short one does.
  const auto add_rounds = [&](double unit, double above, double chunk_bytes) {
    const double atom = unit / static_cast<double>(2 * even);
    if (most_bytes > above)
      scales.push_back({static_cast<std::int64_t>(std::ceil(std::min(chunk_bytes, most_bytes) / atom)), atom,
                        2 * even, "above " + size_of(above) + ", which max_message_size can leave out"});
  };
  const auto unit = static_cast<double>(smallest_unit_bytes(plan));
  const auto largest_unit = static_cast<double>(largest_unit_bytes(plan));
  if (unit > 0) add_rounds(unit, unit, 2.5 * largest_unit);
  if (plan.reuses_scratch && plan.scratch_room(0) > 0) {
    const auto slot = static_cast<double>(slot_bytes(plan, 0));
    add_rounds(unit > 0 ? unit : slot, slot, slot + 2.5 * (unit > 0 ? largest_unit : slot));
  }
  return scales;
}

Scale scale_for(const ExecutionPlan& plan, double chunk_bytes) {
  const auto unit = static_cast<double>(smallest_unit_bytes(plan));
  const std::int64_t atoms =
      atoms_for_even_slices(plan) * (unit > 0 ? static_cast<std::int64_t>(std::ceil(chunk_bytes / unit)) : 1);
  return {atoms, chunk_bytes / static_cast<double>(atoms)};
}

}  // namespace collc::mscclpp
