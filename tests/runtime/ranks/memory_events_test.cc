#include "runtime/transport/ucx/memory_events.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <ucm/api/ucm.h>

#include "tests/runtime/ranks/world.h"

namespace collc::test {
namespace {

/// It listens as UCX's registration cache does.
class MemoryEvents : public World {
 protected:
  MemoryEvents() { ucm_set_event_handler(UCM_EVENT_VM_UNMAPPED | UCM_EVENT_FLAG_NO_INSTALL, 1, note, this); }
  ~MemoryEvents() override { ucm_unset_event_handler(UCM_EVENT_VM_UNMAPPED, note, this); }

  static void note(ucm_event_type_t, ucm_event_t* event, void* self) {
    auto& test = *static_cast<MemoryEvents*>(self);
    if (event->vm_unmapped.address == test.page_) test.is_dropped_ = true;
  }

  static constexpr std::size_t kBytes = 4096;
  std::byte* page_ =
      static_cast<std::byte*>(mmap(nullptr, kBytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  std::atomic<bool> is_dropped_ = false;
};

TEST_F(MemoryEvents, NoRegistrationOutlivesItsPagesAfterOpenMpiHasTakenTheHooks) {
  const auto open_framework =
      reinterpret_cast<int (*)(void*, int)>(dlsym(RTLD_DEFAULT, "mca_base_framework_open"));
  ASSERT_EQ(open_framework(dlsym(RTLD_DEFAULT, "opal_memory_base_framework"), 0), 0);
  munmap(page_, kBytes);
  ucx::forget_doubtful_registrations({page_, kBytes});
  EXPECT_TRUE(is_dropped_);
}

TEST_F(MemoryEvents, UcxHearsWhatOpenMpiHears) {
  if (kSanitized) GTEST_SKIP() << "a sanitizer has munmap for itself";
  const auto open_framework =
      reinterpret_cast<int (*)(void*, int)>(dlsym(RTLD_DEFAULT, "mca_base_framework_open"));
  ASSERT_EQ(open_framework(dlsym(RTLD_DEFAULT, "opal_memory_base_framework"), 0), 0);
  ucx::share_memory_events();
  ucx::forget_doubtful_registrations({page_, kBytes});
  EXPECT_FALSE(is_dropped_);
  munmap(page_, kBytes);
  EXPECT_TRUE(is_dropped_);
}

}  // namespace
}  // namespace collc::test
