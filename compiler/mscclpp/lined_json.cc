#include "compiler/mscclpp/lined_json.h"

#include <fmt/ranges.h>

#include <sstream>

namespace collc::mscclpp {
namespace {

using nlohmann::json;

/// No plan has this key.
constexpr std::string_view kLineKey;

class LinedBuilder : public json::json_sax_t {
 public:
  explicit LinedBuilder(const TextFile& file) : file_(file), stream_(file.text) {}

  json build() && {
    json::sax_parse(stream_, this);
    return std::move(document_);
  }

  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(number_integer_t value) override { return add(value); }
  bool number_unsigned(number_unsigned_t value) override { return add(value); }
  bool number_float(number_float_t value, const string_t& /*text*/) override { return add(value); }
  bool string(string_t& value) override { return add(std::move(value)); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_object(std::size_t /*size*/) override { return open({{kLineKey, line()}}); }
  bool start_array(std::size_t /*size*/) override { return open(json::array()); }
  bool end_object() override { return end_array(); }
  bool end_array() override {
    open_.pop_back();
    return true;
  }
  bool key(string_t& name) override {
    key_ = name == kLineKey ? "?" : std::move(name);
    return true;
  }
  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const json::exception& error) override {
    constexpr std::size_t kMostShown = 200;
    const std::string_view what = error.what();
    const std::size_t dash = what.find(" - ");
    refuse("it is not JSON: " +
           printable(what.substr(dash == std::string_view::npos ? 0 : dash + 3, kMostShown)));
  }

 private:
  [[noreturn]] void refuse(std::string complaint) {
    throw MalformedError({file_.name, line()}, std::move(complaint));
  }

  int line() {
    const std::ptrdiff_t read = stream_.rdbuf()->pubseekoff(0, std::ios::cur, std::ios::in);
    line_ += static_cast<int>(
        std::count(file_.text.begin() + std::exchange(counted_, read), file_.text.begin() + read, '\n'));
    return line_;
  }

  json& place(json value) {
    constexpr std::int64_t kMostValues = 1 << 24;
    if (++values_ > kMostValues)
      refuse(fmt::format("it has more than the limit of {}", counted(kMostValues, "value")));
    if (open_.empty()) return document_ = std::move(value);
    return open_.back()->is_array() ? open_.back()->emplace_back(std::move(value))
                                    : (*open_.back())[key_] = std::move(value);
  }

  bool add(json value) {
    place(std::move(value));
    return true;
  }

  bool open(json value) {
    constexpr std::size_t kDeepest = 16;
    if (open_.size() == kDeepest) refuse(fmt::format("it nests deeper than the limit of {}", kDeepest));
    open_.push_back(&place(std::move(value)));
    return true;
  }

  const TextFile& file_;
  std::istringstream stream_;
  json document_{nullptr};
  std::vector<json*> open_;
  std::string key_;
  std::int64_t values_ = 0;
  std::ptrdiff_t counted_ = 0;
  int line_ = 1;
};

}  // namespace

json parse_with_lines(const TextFile& file) { return LinedBuilder(file).build(); }

JsonField::JsonField(const json& value, std::string_view key, const std::string& file, int line)
    : value_(&value),
      key_(key),
      file_(&file),
      line_(value.is_object() ? value.at(kLineKey).get<int>() : line) {}

void JsonField::refuse_as_not(std::string_view wanted) const {
  const std::string found = value_->is_object()   ? "an object"
                            : value_->is_array()  ? "a list"
                            : value_->is_string() ? in_quotes(value_->get_ref<const std::string&>())
                                                  : value_->dump();
  refuse(fmt::format("{} is {}, which is not {}", key_, found, wanted));
}

JsonField JsonField::operator[](std::string_view key) const {
  if (!value_->is_object()) refuse_as_not("an object");
  if (const auto found = value_->find(key); found != value_->end()) return {*found, key, *file_, line_};
  std::vector<std::string> keys;
  for (const auto& item : value_->items()) {
    if (item.key() != kLineKey && keys.size() < 8) keys.push_back(in_quotes(item.key()));
  }
  refuse(fmt::format("\"{}\" is missing{}{}", key, keys.empty() ? "" : "; the object has ",
                     fmt::join(keys, ", ")));
}

std::vector<JsonField> JsonField::items(std::int64_t most) const {
  if (!value_->is_array()) refuse_as_not("a list");
  if (std::ssize(*value_) > most)
    refuse(fmt::format("{} has {}, and the limit is {}", key_, counted(std::ssize(*value_), "item"),
                       with_commas(most)));
  std::vector<JsonField> all;
  for (const json& item : *value_) all.push_back({item, key_, *file_, line_});
  return all;
}

int JsonField::integer(std::int64_t least, std::int64_t most) const {
  const double number = value_->is_number() ? value_->get<double>() : 0.5;
  if (number < static_cast<double>(least) || number > static_cast<double>(most) ||
      number != static_cast<int>(number))
    refuse_as_not(most < least ? "valid, since there are none"
                               : fmt::format("a whole number from {} to {}", least, with_commas(most)));
  return static_cast<int>(number);
}

std::uint64_t JsonField::whole_number() const {
  // Tools that keep all numbers as doubles round the largest one up.
  if (value_->is_number_float() && value_->get<double>() >= 0x1p63) return UINT64_MAX;
  return value_->is_number_unsigned() ? value_->get<std::uint64_t>() : integer(0, INT32_MAX);
}

bool JsonField::boolean() const {
  if (!value_->is_boolean()) refuse_as_not("true or false");
  return value_->get<bool>();
}

const std::string& JsonField::text() const {
  if (!value_->is_string()) refuse_as_not("a string");
  return value_->get_ref<const std::string&>();
}

std::ptrdiff_t JsonField::position_among(std::span<const std::string_view> names) const {
  const auto found = std::ranges::find(names, text());
  if (found != names.end()) return found - names.begin();
  refuse_as_not(names.size() > 8 ? "one that the executor knows" + did_you_mean(text(), names)
                                 : fmt::format("one of {}", fmt::join(names, ", ")));
}

}  // namespace collc::mscclpp
