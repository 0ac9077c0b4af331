#include "compiler/export/graphviz.h"

#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <memory>

#include "compiler/support/text.h"

namespace collc {
namespace {

using Stream = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

[[noreturn]] void fail_to_render(int error) {
  if (error == ENOENT)
    throw UsageError("SVG and PNG need Graphviz's `dot`; install graphviz, or write a .dot file");
  throw UsageError(fmt::format("cannot run Graphviz's `dot`: {}", std::generic_category().message(error)));
}

Stream temporary_file() {
  Stream stream(std::tmpfile(), std::fclose);
  if (!stream) fail_to_render(errno);
  return stream;
}

pid_t spawn_dot(std::string format_option, std::FILE* input, std::FILE* output) {
  posix_spawn_file_actions_t actions;
  if (const int error = posix_spawn_file_actions_init(&actions)) fail_to_render(error);
  std::string program = "dot";
  const std::array<char*, 3> arguments{program.data(), format_option.data(), nullptr};
  pid_t child = 0;
  int error = posix_spawn_file_actions_adddup2(&actions, fileno(input), STDIN_FILENO);
  if (error == 0) error = posix_spawn_file_actions_adddup2(&actions, fileno(output), STDOUT_FILENO);
  if (error == 0) error = posix_spawnp(&child, program.c_str(), &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) fail_to_render(error);
  return child;
}

}  // namespace

std::string dot_escaped(std::string_view text) {
  std::string result;
  for (const char c : printable(text)) {
    if (c == '"' || c == '\\') result += '\\';
    result += c;
    if (c == '&') result += "amp;";  // Graphviz reads entities even in plain labels
  }
  return result;
}

std::string render_dot(const std::string& dot, const std::string& format) {
  const Stream input = temporary_file();
  const Stream output = temporary_file();
  if (std::fwrite(dot.data(), 1, dot.size(), input.get()) != dot.size() || std::fflush(input.get()) != 0)
    fail_to_render(errno);
  std::rewind(input.get());
  int status = 0;
  if (waitpid(spawn_dot("-T" + format, input.get(), output.get()), &status, 0) < 0) fail_to_render(errno);
  if (status != 0)
    throw UsageError(
        fmt::format("Graphviz's `dot` could not make the {}; write a .dot file instead", format));

  std::string picture(lseek(fileno(output.get()), 0, SEEK_END), '\0');
  if (pread(fileno(output.get()), picture.data(), picture.size(), 0) != std::ssize(picture))
    fail_to_render(errno);
  return picture;
}

}  // namespace collc
