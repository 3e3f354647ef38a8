// A folder that gains files, as a stream.
#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <ranges>
#include <set>

#include "sluice/base/log.hpp"
#include "sluice/base/units.hpp"
#include "sluice/io/file_reader.hpp"
#include "sluice/serial/codec.hpp"
#include "sluice/sql/sources/file_format.hpp"
#include "sluice/sql/sources/file_scan.hpp"
#include "sluice/sql/sources/table_folder.hpp"
#include "sluice/sql/types/error.hpp"
#include "sluice/streaming/input/file_judge.hpp"
#include "sluice/streaming/input/seen_files.hpp"
#include "sluice/streaming/input/source.hpp"

namespace sluice::streaming {
namespace {

using Files = std::vector<io::InputFile>;

/// So many tell a stream's columns.
constexpr std::size_t kMostSampleFiles = 64;
constexpr std::chrono::milliseconds kLookAgainAfter{100};

std::optional<io::InputFile> file_at(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) == 0) return io::to_input_file(path, status);
  if (errno != ENOENT && errno != ENOTDIR && errno != ESTALE) io::throw_file_error("read", path);
  return std::nullopt;
}

FilePattern pattern_of(const sql::TableSpec& spec) { return {spec.paths.front(), spec.options.text("pathGlobFilter")}; }

/// A batch's files with just the stream's columns, in its order, whichever of them their folders' names give.
class BatchFiles final : public sql::Table {
 public:
  BatchFiles(sql::TablePtr files, sql::Schema schema)
      : files_(std::move(files)), schema_(std::move(schema)), statistics_{files_->statistics().rows} {
    for (const sql::Field& field : schema_) {
      fields_.push_back(sql::find_field(files_->schema(), field.name).value());
      statistics_.columns.push_back(files_->statistics().columns.at(fields_.back()));
    }
  }

  [[nodiscard]] std::string name() const override { return files_->name(); }
  [[nodiscard]] const sql::Schema& schema() const override { return schema_; }
  [[nodiscard]] const sql::TableStatistics& statistics() const override { return statistics_; }
  [[nodiscard]] sql::ScanPlan plan_scan(const sql::ScanRequest& request) const override {
    sql::ScanRequest own = request;
    for (std::size_t& field : own.fields) field = fields_[field];
    sql::ScanPlan plan = files_->plan_scan(own);
    plan.bucket_fields.clear();
    return plan;
  }

 private:
  sql::TablePtr files_;
  sql::Schema schema_;
  sql::TableStatistics statistics_;
  std::vector<std::size_t> fields_;
};

struct BatchLimits {
  explicit BatchLimits(const sql::SourceOptions& options) {
    if (options.find("maxFilesPerTrigger")) {
      const std::int64_t most = options.integer("maxFilesPerTrigger", 0);
      if (most <= 0) sql::fail_option("maxFilesPerTrigger", options.text("maxFilesPerTrigger"), "a positive number");
      files = static_cast<std::uint64_t>(most);
    }
    if (const auto text = options.find("maxBytesPerTrigger")) {
      bytes = parse_size(*text).value_or(0);
      if (bytes == 0) sql::fail_option("maxBytesPerTrigger", *text, "a size such as 100M");
    }
  }

  std::uint64_t files = UINT64_MAX;
  std::uint64_t bytes = UINT64_MAX;
};

/// Its offers are files with paths relative to the root.
class FileSource final : public Source {
 public:
  explicit FileSource(sql::TableSpec spec)
      : spec_(std::move(spec)),
        root_(pattern_of(spec_).root()),
        limits_(spec_.options),
        ignores_changes_(spec_.options.flag("ignoreChangedFiles")),
        judge_(spec_.format, spec_.options),
        watch_(pattern_of(spec_), judge_.expects_remote_writers()),
        queue_(ByAge{spec_.options.flag("latestFirst")}) {}

  [[nodiscard]] SharedBytes position() const override { return serial::to_bytes(seen_); }
  void restore(const SharedBytes& position) override { seen_ = serial::from_bytes<SeenFiles>(position); }
  [[nodiscard]] std::string offset() const override { return fmt::format(R"({{"files":{}}})", seen_.count); }

  [[nodiscard]] std::optional<SharedBytes> offer(Demand demand) override {
    if (!frozen_) look(demand.hurried && (queue_.size() <= limits_.files || demand.everything));
    const Haste haste = frozen_ ? Haste::one_off : demand.hurried ? Haste::awaited : Haste::none;
    Files files = choose(haste, demand.everything);
    if (files.empty() && haste == Haste::awaited) {
      look(true);
      files = choose(haste, demand.everything);
    }
    // There is only one batch, so it waits for all its files.
    if (demand.everything && settling_) return std::nullopt;
    return files.empty() ? std::nullopt : std::optional(serial::to_bytes(files));
  }

  [[nodiscard]] SharedBytes renew(const SharedBytes& offered) override {
    auto files = serial::from_bytes<Files>(offered);
    std::erase_if(files, [this](const io::InputFile& file) {
      if (file_at(root_ + file.path) == absolute(file)) return false;
      notify(fmt::format("the interrupted batch runs again without {}{}, which has changed or gone", root_, file.path));
      return true;
    });
    return serial::to_bytes(files);
  }

  [[nodiscard]] sql::TablePtr take(const SharedBytes& offered, const sql::Environment& environment) override {
    sql::TableSpec spec = spec_;
    spec.options.set(sql::kReadOnceOption, "true");
    spec.files.emplace();
    for (const io::InputFile& file : serial::from_bytes<Files>(offered)) {
      seen_.add(file);
      forget(file.path);
      spec.files->push_back(absolute(file));
    }
    return std::make_shared<BatchFiles>(sql::open_table(spec, environment), *spec_.schema);
  }

  [[nodiscard]] bool is_settling() const override { return settling_; }

  void freeze() override {
    look(true);
    frozen_ = true;
  }

  [[nodiscard]] std::optional<std::string> unfinished() const override {
    if (left_) return root_ + *left_ + " is still being written";
    for (const auto& [modified, name] : queue_)
      if (arrivals_.at(name).verdict == Verdict::unfinished) return root_ + name + " is still being written";
    return std::nullopt;
  }

  /// Some of the files that are there, with absolute paths.
  [[nodiscard]] Files sample(bool finished) {
    look(true);
    limits_.files = kMostSampleFiles;
    Files files;
    if (finished) {
      for (const io::InputFile& file : choose(Haste::sampling, false)) files.push_back(absolute(file));
    } else {
      for (const auto& [name, arrival] : arrivals_ | std::views::take(kMostSampleFiles)) files.push_back(arrival.file);
    }
    return files;
  }

 private:
  using Place = std::pair<std::int64_t, std::string>;
  struct ByAge {
    bool latest_first;
    bool operator()(const Place& a, const Place& b) const {
      const auto order =
          a.first != b.first ? a.first <=> b.first : ::strverscmp(a.second.c_str(), b.second.c_str()) <=> 0;
      return latest_first ? std::is_gt(order) : std::is_lt(order);
    }
  };

  [[nodiscard]] io::InputFile absolute(const io::InputFile& file) const {
    return {root_ + file.path, file.size, file.modified_ns};
  }

  void look(bool thorough) {
    watch_.look(thorough, [this](const std::string& name, Sighting sighting) { notice(name, sighting); });
  }

  void notice(const std::string& name, Sighting sighting) {
    const bool seen = seen_.contains(name);
    if (seen ? ignores_changes_ || sighting == Sighting::listed
             : sighting <= Sighting::swept && arrivals_.contains(name))
      return;
    const std::optional<io::InputFile> file = file_at(root_ + name);
    forget(name);
    if (!file) return;
    if (!seen) {
      arrivals_.emplace(name, Arrival{*file, sighting});
      queue_.emplace(file->modified_ns, name);
    } else if (seen_.has_changed({name, file->size, file->modified_ns})) {
      sql::fail("FAILED_READ_FILE.NO_HINT",
                fmt::format("'{}' has changed since the stream read it, so rows would be lost. Write each file once, "
                            "or raise the option `settleTime` above its writer's pauses. To go on, remove it or set "
                            "`ignoreChangedFiles`.",
                            file->path));
    }
  }

  void forget(const std::string& name) {
    if (const auto entry = arrivals_.extract(name)) queue_.erase({entry.mapped().file.modified_ns, name});
  }

  /// Looks at no more files than the batch needs. A file waits for older ones that only have to settle, as a watermark
  /// would drop their rows if it overtook them.
  Files choose(Haste haste, bool everything, bool afresh = false) {
    Files files;
    std::uint64_t bytes = 0;
    std::vector<Place> touched;
    bool has_skipped = false;
    settling_ = false;
    for (auto at = queue_.begin(); at != queue_.end() && (everything || files.size() < limits_.files);) {
      const auto [modified, name] = *at;
      Arrival& arrival = arrivals_.at(name);
      if (afresh || haste != Haste::none || arrival.verdict == Verdict::finished || Clock::now() >= arrival.next_look) {
        arrival.verdict = judge_.judge(arrival, haste);
        arrival.next_look = Clock::now() + kLookAgainAfter;
      } else {
        has_skipped = true;
      }
      const Verdict verdict = arrival.verdict;
      const io::InputFile file{name, arrival.file.size, arrival.file.modified_ns};
      const bool has_changed = file.modified_ns != modified;
      // A query that is to end cannot wait for a writer that keeps coming back.
      const bool is_left = frozen_ && has_changed && verdict == Verdict::settling;
      if (is_left) left_ = name;
      if (verdict == Verdict::gone || is_left) {
        arrivals_.erase(name);
        at = queue_.erase(at);
        continue;
      }
      if (has_changed) touched.emplace_back(file.modified_ns, name);
      at = has_changed ? queue_.erase(at) : std::next(at);
      settling_ |= verdict == Verdict::settling;
      if (verdict == Verdict::settling && !has_changed && !queue_.key_comp().latest_first) break;
      if (verdict != Verdict::finished) continue;
      if (has_skipped) {
        queue_.insert_range(touched);
        return choose(haste, everything, true);  // older files may have been finished first
      }
      bytes += file.size;
      if (!everything && !files.empty() && bytes > limits_.bytes) break;
      files.push_back(file);
    }
    queue_.insert_range(touched);
    return files;
  }

  const sql::TableSpec spec_;
  const std::string root_;
  BatchLimits limits_;
  const bool ignores_changes_;
  FileJudge judge_;
  FolderWatch watch_;
  SeenFiles seen_;
  std::map<std::string, Arrival> arrivals_;
  std::set<Place, ByAge> queue_;     // of the arrivals
  std::optional<std::string> left_;  // one that changed after the freeze
  bool frozen_ = false;
  bool settling_ = false;
};

class FileStream final : public SourceTable {
 public:
  explicit FileStream(sql::TableSpec spec) : spec_(std::move(spec)) {}

  [[nodiscard]] std::string name() const override { return spec_.format + ' ' + spec_.paths.front(); }
  [[nodiscard]] const sql::Schema& schema() const override { return *spec_.schema; }
  [[nodiscard]] std::unique_ptr<Source> follow() const override { return std::make_unique<FileSource>(spec_); }

 private:
  sql::TableSpec spec_;
};

}  // namespace

StreamTablePtr file_stream(sql::TableSpec spec, const sql::Environment& environment) {
  namespace fs = std::filesystem;
  (void)sql::make_format(spec.format, spec.options, environment);
  spec.format = sql::lower_case(spec.format);
  if (spec.options.find("maxFileAge")) sql::refuse("the option `maxFileAge`");
  if (spec.options.flag("fileNameOnly")) sql::refuse("the option `fileNameOnly`");
  if (!sql::same_name(spec.options.text("cleanSource", "off"), "off")) sql::refuse("the option `cleanSource`");
  const fs::path path = fs::absolute(sql::local_path(spec.paths.front())).lexically_normal();
  spec.paths = {path.has_filename() ? path : path.parent_path()};
  const fs::path root = fs::path(pattern_of(spec).root()).parent_path();
  if (!fs::is_directory(root) && !spec.may_be_missing) {
    sql::fail("PATH_NOT_FOUND", fs::exists(root)
                                    ? fmt::format("A stream follows a folder, and '{}' is a file.", root.native())
                                    : fmt::format("There is no folder '{}' to follow.", root.native()));
  }

  if (!spec.schema && spec.format == "text") spec.schema = sql::Schema{{"value", sql::TypeId::string}};
  sql::TableSpec sample = spec;
  sample.may_be_missing = false;
  sample.files = FileSource(spec).sample(!spec.schema);
  if (!spec.schema && sample.files->empty()) {
    sql::fail(
        "UNABLE_TO_INFER_SCHEMA",
        fmt::format("'{}' has no finished file to find the stream's columns from; give a schema.", path.native()));
  }
  if (!spec.schema) spec.options.set(sql::kInferredOption, "true");
  spec.schema = sql::open_table(sample, environment)->schema();
  return std::make_shared<FileStream>(std::move(spec));
}

}  // namespace sluice::streaming
