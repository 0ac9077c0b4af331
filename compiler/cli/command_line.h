// The options of one command. It wraps CLI11, so that all commands parse and complain alike,
// and so that only one file pays for that header.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace collc::cli {

/// Thrown by `parse` for --help, --version and --values-of.
struct HelpText {
  std::string text;
};

class CommandLine {
 public:
  using Parser = std::function<void(const std::string&)>;

  CommandLine(const std::string& name, const std::string& summary, std::vector<std::string> arguments);
  CommandLine(const CommandLine&) = delete;
  CommandLine& operator=(const CommandLine&) = delete;
  ~CommandLine();

  void positional(const std::string& name, std::string& value, const std::string& help);
  void positionals(const std::string& name, std::vector<std::string>& values, const std::string& help,
                   bool required = true);
  /// `names` is like "-o,--output".
  void flag(const std::string& names, bool& value, const std::string& help);
  /// `parse` is called for each occurrence, and may throw UsageError.
  void option(const std::string& names, const std::string& value_name, const std::string& help, Parser parse);
  void text(const std::string& names, const std::string& value_name, std::string& value,
            const std::string& help);
  void size(const std::string& names, std::optional<std::int64_t>& value, const std::string& help);

  template <class Target>
  void integer(const std::string& names, const std::string& value_name, Target& value, std::int64_t least,
               std::int64_t most, const std::string& help) {
    option(names, value_name, help, [&value, least, most](const std::string& text) {
      assign(value, parse_bounded(text, least, most));
    });
  }

  /// An option is referred to by its long name.
  void require(const std::string& name);
  void exclude(const std::string& name, const std::string& other);
  bool given(const std::string& name) const;

  /// The values that the shell offers for an option. It asks with `--values-of=OPTION`.
  template <class Names>
  void suggest(const std::string& name, const Names& values) {
    for (const auto& value : values) suggest_one(name, value);
  }

  /// For options that users expect from other commands: refuses `names` with this advice.
  void redirect(const std::vector<std::string>& names, const std::string& advice);

  /// Shown at the end of --help.
  void examples(const std::vector<std::string>& lines);
  void append_help(const std::string& text);
  /// Throws UsageError or HelpText.
  void parse();
  /// Valid even if `parse` failed.
  bool json() const;

 private:
  struct State;

  void suggest_one(const std::string& name, std::string_view value);
  static std::int64_t parse_bounded(const std::string& text, std::int64_t least, std::int64_t most);
  template <class Integer>
  static void assign(Integer& target, std::int64_t value) {
    target = static_cast<Integer>(value);
  }
  template <class Integer>
  static void assign(std::optional<Integer>& target, std::int64_t value) {
    target = static_cast<Integer>(value);
  }

  std::unique_ptr<State> state_;
};

}  // namespace collc::cli
