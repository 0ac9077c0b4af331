#include "runtime/preload/host_mirror.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "collc/error.h"
#include "runtime/device/device.h"
#include "runtime/mpi/mpi_bootstrap.h"

namespace collc::preload {
namespace {

/// A buffer may be MPI_BOTTOM, which is null, so this is arithmetic on addresses.
std::byte* shifted(const void* buffer, MPI_Aint offset) {
  return std::bit_cast<std::byte*>(reinterpret_cast<MPI_Aint>(buffer) + offset);
}

}  // namespace

HostMirror::HostMirror(const void* buffer, std::size_t items, MPI_Datatype type)
    : original_(const_cast<void*>(buffer)), mirrored_(original_), items_(items) {
  if (items == 0 || !has_device_driver()) return;
  MPI_Aint lower_bound = 0;
  MPI_Aint span = 0;
  check_mpi(PMPI_Type_get_extent(type, &lower_bound, &extent_), "size a datatype");
  check_mpi(PMPI_Type_get_true_extent(type, &lower_bound, &span), "size a datatype");
  if (span == 0 || device_of(shifted(buffer, lower_bound)) == nullptr) return;

  const MPI_Aint to_last_item = static_cast<MPI_Aint>(items - 1) * extent_;
  memory_ = PageBuffer(span + std::abs(to_last_item));
  mirrored_ = shifted(memory_.data(), -lower_bound - std::min<MPI_Aint>(to_last_item, 0));
  find_runs(type, lower_bound, span);
}

// MPI has no portable way to list the bytes of a type, but unpacking marks them.
void HostMirror::find_runs(MPI_Datatype type, MPI_Aint lower_bound, MPI_Aint span) {
  MPI_Count size = 0;
  check_mpi(PMPI_Type_size_x(type, &size), "size a datatype");
  if (size > std::numeric_limits<int>::max())
    throw UsageError("MPI cannot pack a datatype of more than 2 GiB");
  const std::vector<char> ones(size, 1);
  std::vector<char> marks(span);
  int position = 0;
  check_mpi(PMPI_Unpack(ones.data(), static_cast<int>(size), &position, shifted(marks.data(), -lower_bound),
                        1, type, MPI_COMM_SELF),
            "unpack a datatype");

  for (auto end = marks.begin(), begin = end; (begin = std::find(end, marks.end(), 1)) != marks.end();) {
    end = std::find(begin, marks.end(), 0);
    const MPI_Aint offset = lower_bound + (begin - marks.begin());
    const std::size_t width = end - begin;
    if (!runs_.empty() && runs_.back().width == width) {
      Runs& last = runs_.back();
      if (last.count == 1) last.stride = offset - last.offset;
      if (offset == last.offset + static_cast<MPI_Aint>(last.count * last.stride)) {
        ++last.count;
        continue;
      }
    }
    runs_.push_back({offset, width, width, 1});
  }
}

void HostMirror::copy(bool to_host) const {
  const auto copy_runs = [&](MPI_Aint offset, std::size_t width, std::size_t stride, std::size_t count) {
    copy_between_kinds({shifted(to_host ? mirrored_ : original_, offset), stride,
                        shifted(to_host ? original_ : mirrored_, offset), stride, width, count});
  };
  // One copy takes the same run of all items, or all these runs of one item, whichever needs fewer.
  for (const auto& [offset, width, stride, count] : runs_) {
    if (items_ > count && extent_ >= static_cast<MPI_Aint>(width)) {
      for (std::size_t run = 0; run < count; ++run)
        copy_runs(offset + static_cast<MPI_Aint>(run * stride), width, extent_, items_);
    } else {
      for (std::size_t item = 0; item < items_; ++item)
        copy_runs(offset + static_cast<MPI_Aint>(item) * extent_, width, stride, count);
    }
  }
}

}  // namespace collc::preload
