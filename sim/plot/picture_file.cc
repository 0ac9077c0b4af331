#include <fmt/core.h>

#include "collc/error.h"
#include "compiler/support/filter.h"
#include "compiler/support/output_file.h"
#include "compiler/support/text.h"
#include "sim/plot/pictures.h"
#include "sim/plot/svg.h"

namespace collc {
namespace {

std::string picture_format_of(const std::filesystem::path& path) {
  const std::string extension = lower_case(path.extension().string());
  if (extension.empty()) return "svg";
  for (const std::string_view known : {".svg", ".png", ".pdf", ".ps", ".eps"}) {
    if (extension == known) return extension.substr(1);
  }
  throw UsageError(
      fmt::format("cannot tell what to draw from the name {}; end it in .svg, .png, .pdf, .ps or .eps",
                  in_quotes(path.string())));
}

std::string converted(std::string_view svg, const std::string& format) {
  if (format == "svg") return std::string(svg);
  // At one pixel for each of the picture's, small labels would blur.
  FilterResult result =
      run_filter({"rsvg-convert", "--format", format, "--zoom", format == "png" ? "2" : "1"}, svg);
  if (result.status == FilterResult::Status::not_installed)
    throw UsageError(
        fmt::format("a .{} file needs `rsvg-convert`; install librsvg2-bin, or write a .svg file", format));
  if (result.status == FilterResult::Status::failed)
    throw UsageError(fmt::format("`rsvg-convert` could not make the {}; write a .svg file instead", format));
  return std::move(result.output);
}

}  // namespace

void require_picture_format(const std::filesystem::path& path) {
  converted(Svg().finish({1, 1}), picture_format_of(path));
}

void require_writable_picture(const std::filesystem::path& path) {
  require_picture_format(path);
  require_writable(path);
}

void write_picture(const std::filesystem::path& path, std::string_view svg) {
  write_file(path, converted(svg, picture_format_of(path)));
}

}  // namespace collc
