#include "runtime/transport/shm/segment.h"

#include <fmt/core.h>
#include <sys/shm.h>

#include <csignal>
#include <fstream>
#include <map>
#include <mutex>

#include "collc/error.h"
#include "compiler/support/units.h"

namespace collc {
namespace {

std::string_view cure_for(int error) {
  if (error == ENOSPC) return "; raise kernel.shmmni or kernel.shmall, or remove stale segments with ipcrm";
  if (error == EINVAL) return "; raise kernel.shmmax";
  return error == ENOMEM ? "; free memory, or raise `ulimit -v`" : "";
}

/// It has ended, but its parent has yet to collect it. A first thread that has ended before the others looks
/// so too.
bool is_zombie(int process) {
  std::string status;
  std::getline(std::ifstream(fmt::format("/proc/{}/status", process)), status, '\0');
  return status.find("\nState:\tZ") != std::string::npos &&
         status.find("\nThreads:\t1\n") != std::string::npos;
}

}  // namespace

Segment::Segment(Id id) : id_(id) {
  shmid_ds status{};
  void* address = shmctl(id, IPC_STAT, &status) == 0 ? shmat(id, nullptr, 0) : nullptr;
  if (address == nullptr || reinterpret_cast<std::intptr_t>(address) == -1) {
    const int error = errno;
    throw RunError(fmt::format("cannot map shared memory: {}{}", std::generic_category().message(error),
                               error == EACCES   ? "; run all ranks of a host as one user"
                               : error == ENOMEM ? cure_for(error)
                                                 : "; its process may have ended"));
  }
  data_ = static_cast<std::byte*>(address);
  size_ = status.shm_segsz;
  creator_ = status.shm_cpid;
}

Segment::~Segment() { shmdt(data_); }  // it fails only for an address that shmat did not give

std::shared_ptr<Segment> Segment::create(std::size_t bytes, Use use) {
  const int flags = use == Use::sparse ? SHM_NORESERVE : 0;
  struct Removal {
    Id id;
    /// Linux lets others attach a segment that is marked so, and frees it with the last of them.
    ~Removal() { shmctl(id, IPC_RMID, nullptr); }
  };
  const Id id = shmget(IPC_PRIVATE, std::max<std::size_t>(bytes, 1), IPC_CREAT | flags | 0600);
  if (id < 0) {
    const int error = errno;
    throw RunError(fmt::format("cannot make {} of System V shared memory: {}{}",
                               format_size(static_cast<double>(bytes)),
                               std::generic_category().message(error), cure_for(error)));
  }
  const Removal removal{id};
  return attach(id);
}

std::shared_ptr<Segment> Segment::attach(Id id) {
  // Never destroyed, since the process may still need it at exit.
  static auto& mutex = *new std::mutex;
  static auto& mapped = *new std::map<Id, std::weak_ptr<Segment>>;
  const std::lock_guard lock(mutex);
  std::erase_if(mapped, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<Segment> segment = mapped[id].lock();
  if (!segment) mapped[id] = segment = std::shared_ptr<Segment>(new Segment(id));
  return segment;
}

bool Segment::has_lost_its_creator() const {
  return creator_ > 0 && ((kill(creator_, 0) != 0 && errno == ESRCH) || is_zombie(creator_));
}

}  // namespace collc
