#pragma once

#include <mpi.h>

#include <cstddef>
#include <vector>

#include "runtime/engine/page_buffer.h"

namespace collc::preload {

/// An MPI buffer where the CPU can touch it, since MPI itself may know nothing of devices. For host memory
/// that is the buffer itself. The gaps of a datatype are neither read nor written.
class HostMirror {
 public:
  HostMirror(const void* buffer, std::size_t items, MPI_Datatype type);

  /// To pass to MPI in the buffer's place.
  void* buffer() const { return mirrored_; }
  void load() const { copy(true); }
  void store() const { copy(false); }

 private:
  /// Evenly spaced bytes of one item, as a vector type has them.
  struct Runs {
    MPI_Aint offset;
    std::size_t width;
    std::size_t stride;
    std::size_t count;
  };

  void find_runs(MPI_Datatype type, MPI_Aint lower_bound, MPI_Aint span);
  void copy(bool to_host) const;

  void* original_;
  void* mirrored_;
  std::size_t items_;
  MPI_Aint extent_ = 0;
  std::vector<Runs> runs_;
  PageBuffer memory_;
};

}  // namespace collc::preload
