// The main of generated programs is most of collrun, which applications have no use for. So it is a library
// of its own, which only such a program loads.
#include <dlfcn.h>

#include <cstdio>
#include <filesystem>

#include "collc/steps.h"

namespace collc {

int steps::run_main(const Table& table, int argc, char** argv) {
  constexpr int kUsageExitCode = 2;
  static const char kInThisLibrary = 0;
  Dl_info own{};
  const std::filesystem::path folder =
      dladdr(&kInThisLibrary, &own) != 0 ? std::filesystem::path(own.dli_fname).parent_path() : "";
  void* library = dlopen((folder / COLLC_MAIN_LIBRARY).c_str(), RTLD_NOW | RTLD_LOCAL);
  void* function = library != nullptr ? dlsym(library, "collc_run_main") : nullptr;
  if (function != nullptr) return reinterpret_cast<decltype(&run_main)>(function)(table, argc, argv);
  std::fprintf(stderr, "%s: error: %s; a generated main needs a collc that was built with MPI\n", argv[0],
               dlerror());
  return kUsageExitCode;
}

}  // namespace collc
