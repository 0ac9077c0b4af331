#include "runtime/planner/user_rules.h"

#include <fmt/core.h>

#include "compiler/support/hash.h"
#include "compiler/support/text.h"

namespace collc {
namespace {

constexpr std::string_view kNoStandardCollective = "it is for none of the named collectives";

std::string name_in_report(const std::filesystem::path& path) {
  return path.has_filename() ? path.filename() : path;
}

class RuleFinder {
 public:
  RuleFinder(const ScheduleFolder& folder, const JobLayout& layout, const NetworkModel& model,
             const HostGroup& host)
      : folder_(folder), layout_(layout), model_(model), ranks_(layout.ranks()), host_(host) {}

  UserRules run() {
    for (const auto& [path, content, is_named_so] : folder_.entries()) {
      try {
        const auto* table = std::get_if<ScheduleFolder::Table>(&content);
        const std::size_t before = found_.rules.size();
        table != nullptr ? add_table(path, *table) : add(path, std::get<Source>(content), nullptr);
        if (found_.rules.size() > before) found_.fitting.insert(path);
      } catch (const Error& error) {
        if (is_named_so) throw;
        const std::string_view message = error.what();
        pass_over(path, message.substr(0, message.find('\n')));
      }
    }
    for (const auto& [path, reason] : folder_.others()) {
      if (!is_used(path)) pass_over(path, reason);
    }
    return std::move(found_);
  }

 private:
  using Path = std::filesystem::path;
  using Source = ScheduleFolder::Source;
  using Row = TuningTable::Choice;

  /// Whether a table or a program has named it, or something in it.
  bool is_used(const Path& path) const {
    return std::ranges::any_of(used_, [whole = path.lexically_normal()](const Path& used) {
      return std::mismatch(whole.begin(), whole.end(), used.begin(), used.end()).first == whole.end();
    });
  }

  void pass_over(const Path& path, std::string_view reason) {
    found_.remarks.insert(remark_unused(name_in_report(path), ranks_, reason));
  }

  void note_misfit(const Path& path, int ranks, std::string_view difference = "") {
    const std::string remark = remark_unused(
        name_in_report(path), ranks_, ranks == ranks_ ? difference : fmt::format("it is for {}", ranks));
    found_.remarks.insert(remark);
    found_.misfits.emplace(remark, UserRules::Misfit{path, ranks == ranks_});
  }

  void note_used(const Source& source) {
    if (const auto* xml = std::get_if<ScheduleFolder::Xml>(&source))
      used_.insert(xml->path.lexically_normal());
    if (const auto* algorithm = std::get_if<Algorithm>(&source)) {
      for (const collc::Source* used : algorithm->program->user_sources())
        used_.insert(Path(used->name).lexically_normal());
    }
  }

  /// A table's row gives the source a name and sizes in place of its own.
  void add(const Path& path, const Source& source, const Row* row) {
    if (const auto* fault = std::get_if<std::exception_ptr>(&source)) std::rethrow_exception(*fault);
    note_used(source);
    if (const auto* xml = std::get_if<ScheduleFolder::Xml>(&source)) return add_xml(*xml, row);
    const auto& algorithm = std::get<Algorithm>(source);
    const CollectiveForm form = algorithm.form();
    if (row == nullptr && form.kind == CollectiveKind::declared)
      return pass_over(path, kNoStandardCollective);
    const Row choice = row != nullptr ? *row : Row{form.kind, 0, kAnySize, path.filename()};
    found_.rules.push_back({form.kind, choice.min_bytes, choice.max_bytes, choice.algorithm, algorithm,
                            Rule::Origin::program, form.uneven});
  }

  void add_xml(const ScheduleFolder::Xml& xml, const Row* row) {
    const Path& path = xml.path;
    const auto is_wanted = [&](const Schedule& schedule) {
      return schedule.rank_count() == ranks_ && schedule.kind < CollectiveKind::declared;
    };
    RankSchedule own = host_.share(
        hash_text(folder_.hash(), path.string()), [&] { return folder_.parse(xml); }, is_wanted);
    const Schedule& header = own.header;
    if (own.ranks != ranks_) return note_misfit(path, own.ranks);
    if (header.kind >= CollectiveKind::declared) return pass_over(path, kNoStandardCollective);
    const Row choice = row != nullptr
                           ? *row
                           : Row{header.kind, header.min_bytes,
                                 header.max_bytes == 0 ? kAnySize : header.max_bytes, name_in_report(path)};
    found_.rules.push_back({header.kind, choice.min_bytes, choice.max_bytes, choice.algorithm, path,
                            Rule::Origin::xml, header.uneven});
    found_.schedules.emplace(path, std::move(own));
  }

  void add_table(const Path& path, const ScheduleFolder::Table& tuned) {
    for (const Source& source : tuned.sources) note_used(source);
    if (tuned.table.ranks != ranks_) return note_misfit(path, tuned.table.ranks);
    const auto layout =
        tuned.table.layout ? std::make_shared<const TunedLayout>(*tuned.table.layout) : nullptr;
    if (const std::string difference = layout ? layout->difference_from(layout_, model_) : "";
        !difference.empty())
      return note_misfit(path, ranks_, difference);
    for (std::size_t index = 0; index < tuned.sources.size(); ++index) {
      const Row& row = tuned.table.choices[index];
      const std::size_t before = found_.rules.size();
      add(path, tuned.sources[index], &row);
      if (found_.rules.size() == before) continue;
      Rule& rule = found_.rules.back();
      rule.origin = layout ? Rule::Origin::table_for_the_layout : Rule::Origin::table;
      rule.tuned = layout;
      if (rule.collective != row.collective) {
        throw UsageError(fmt::format("{}: error: {} is no {}", printable(path.string()),
                                     in_quotes(row.algorithm), name_of(row.collective)));
      }
    }
  }

  const ScheduleFolder& folder_;
  const JobLayout& layout_;
  const NetworkModel& model_;
  int ranks_;
  const HostGroup& host_;
  std::set<Path> used_;
  UserRules found_;
};

}  // namespace

std::string remark_unused(std::string_view name, int ranks, std::string_view reason) {
  return fmt::format("{} was passed over on {}: {}", printable(name), counted(ranks, "rank"), reason);
}

UserRules rules_in(const ScheduleFolder& folder, const JobLayout& layout, const NetworkModel& model,
                   const HostGroup& host) {
  return RuleFinder(folder, layout, model, host).run();
}

}  // namespace collc
