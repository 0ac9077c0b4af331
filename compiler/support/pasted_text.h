#pragma once

#include <string>
#include <string_view>

namespace collc {

/// Without what a terminal or a web page adds to a program's output: colour codes, no-break spaces, and a
/// last line with a prompt or the end of a code block.
std::string as_printed(std::string_view pasted);

}  // namespace collc
