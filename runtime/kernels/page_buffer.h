#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <memory>
#include <new>

namespace collc {

/// Uninitialised memory that starts on a page.
class PageBuffer {
 public:
  static constexpr std::size_t kPageBytes = 4096;

  PageBuffer() = default;
  explicit PageBuffer(std::size_t bytes)
      : data_(static_cast<std::byte*>(::operator new (bytes, std::align_val_t{kPageBytes}))), size_(bytes) {}

  std::byte* data() const { return data_.get(); }
  std::size_t size() const { return size_; }

  /// Growing loses the content.
  void grow_to(std::size_t bytes) {
    if (bytes <= size_) return;
    *this = PageBuffer();
    *this = PageBuffer(bytes);
  }

  /// Freeing alone would leave the pages with the allocator. If the kernel refuses, they stay there.
  void discard() {
    if (size_ >= kPageBytes) madvise(data(), size_ / getpagesize() * getpagesize(), MADV_DONTNEED);
    *this = PageBuffer();
  }

 private:
  struct Delete {
    void operator()(std::byte* data) const { ::operator delete (data, std::align_val_t{kPageBytes}); }
  };

  std::unique_ptr<std::byte, Delete> data_;
  std::size_t size_ = 0;
};

inline std::shared_ptr<std::byte> allocate_pages(std::size_t bytes) {
  const auto pages = std::make_shared<PageBuffer>(bytes);
  return {pages, pages->data()};
}

}  // namespace collc
