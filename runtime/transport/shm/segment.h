#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace collc {

/// System V shared memory. It takes no descriptor and no room in /dev/shm, crosses user namespaces, and goes
/// when its last process does, however that ends. A page takes memory only once it is touched.
class Segment {
 public:
  using Id = std::int32_t;
  /// The kernel does not count a sparse one against its limit on overcommitted memory.
  enum class Use : std::uint8_t { whole, sparse };

  /// Both throw RunError, with the cure where there is one. A process maps a segment only once.
  static std::shared_ptr<Segment> create(std::size_t bytes, Use use = Use::whole);
  static std::shared_ptr<Segment> attach(Id id);

  Segment(const Segment&) = delete;
  Segment& operator=(const Segment&) = delete;
  ~Segment();

  Id id() const { return id_; }
  std::byte* data() const { return data_; }
  std::size_t size() const { return size_; }
  /// False also if that process is in a PID namespace that we cannot see.
  bool has_lost_its_creator() const;

 private:
  explicit Segment(Id id);

  Id id_;
  std::byte* data_ = nullptr;
  std::size_t size_ = 0;
  int creator_ = 0;
};

}  // namespace collc
