#include "tests/support/process.h"

#include <fmt/core.h>
#include <sys/wait.h>

#include <cstdlib>
#include <fstream>
#include <nlohmann/json.hpp>

#include "compiler/support/output_file.h"

namespace collc::test {
namespace {

/// GCC 12's LeakSanitizer can misread a plug-in's thread-local block and crash, unless it leaves them alone.
constexpr std::string_view kScript = R"(set -e
export SOURCE='{0}' BUILD='{1}' PATH='{1}/bin:{1}/tests:{0}/tools':$PATH TMPDIR=$PWD/.tmp
export LSAN_OPTIONS="suppressions=$SOURCE/tests/support/leaks.supp:print_suppressions=0:fast_unwind_on_malloc=0"
LSAN_OPTIONS+=:intercept_tls_get_addr=0
{2}
)";

/// mpirun warns if its agent for another host has started before it could be given a process group.
std::string without_launcher_race(std::string text) {
  for (std::size_t at = 0; (at = text.find(": Warning: setpgid(")) != std::string::npos;) {
    const std::size_t line = text.rfind('\n', at) + 1;
    text.erase(line, std::min(text.find('\n', at), text.size()) + 1 - line);
  }
  return text;
}

}  // namespace

nlohmann::json Outcome::json() const { return nlohmann::json::parse(out); }

std::ostream& operator<<(std::ostream& stream, const Outcome& outcome) {
  return stream << "exit " << outcome.code << "\n--- stdout\n"
                << outcome.out << "--- stderr\n"
                << outcome.err;
}

int occurrences(std::string_view text, std::string_view part) {
  int count = 0;
  for (auto at = text.find(part); at != std::string_view::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

std::string read_file(const std::filesystem::path& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

std::string build_command(std::string_view arguments) {
  return fmt::format("mpicxx {} {} $(PKG_CONFIG_PATH=$BUILD/lib/pkgconfig pkg-config --cflags --libs collc)",
                     kSanitizerFlags, arguments);
}

InDirectory::InDirectory() {
  std::string name = std::filesystem::temp_directory_path() / "collc-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot make a temporary directory");
  directory_ = name;
}

InDirectory::~InDirectory() {
  std::error_code ignored;
  std::filesystem::remove_all(directory_, ignored);
}

std::filesystem::path InDirectory::write(const std::string& name, std::string_view text) const {
  make_directory(path(name).parent_path());
  write_file(path(name), text);
  return path(name);
}

Outcome InDirectory::run(const std::string& command, int seconds) const {
  make_directory(path(".tmp"));  // two mpiruns that start at once race for a shared session directory
  write(".command", fmt::format(kScript, COLLC_SOURCE_DIR, COLLC_BINARY_DIR, command));
  const int status = std::system(
      fmt::format("cd '{}' && timeout -k 5 {} '{}/tools/loopback' bash .command >.out 2>.err </dev/null",
                  directory_.string(), seconds, COLLC_SOURCE_DIR)
          .c_str());
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, read(".out"), without_launcher_race(read(".err"))};
}

void OnCluster::SetUp() {
  const Outcome probe = run("cluster 1 1 true", 30);
  if (probe.code != 0) GTEST_SKIP() << "network namespaces are not allowed here: " << probe.err;
}

}  // namespace collc::test
