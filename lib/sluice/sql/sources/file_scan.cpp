// Reads a split's parts one after another, and adds their partition columns.
#include "sluice/sql/sources/file_scan.hpp"

#include "sluice/executor/task.hpp"
#include "sluice/sql/columns/codec.hpp"

namespace sluice::sql {
namespace {

thread_local const io::InputFile* current_file = nullptr;

class SplitReader final : public Reader {
 public:
  explicit SplitReader(const ReaderContext& context)
      : scan_(serial::from_bytes<FileScan>(context.arguments)),
        parts_(serial::from_bytes<std::vector<ScanPart>>(context.split)),
        format_(make_format(scan_.format, scan_.options, context.environment)),
        may_match_(context.may_match),
        task_(context.task),
        file_may_match_([this](std::span<const ColumnStatistics> known) { return may_match(known); }) {
    for (const ColumnSource& source : scan_.columns) {
      positions_.push_back(fields_.size());
      if (!source.is_partition) fields_.push_back(source.index);
    }
  }

  ~SplitReader() override { current_file = nullptr; }

  std::size_t next() override {
    for (; current_ < parts_.size(); ++current_) {
      task_.check_cancelled();
      current_file = &parts_[current_].file;
      if (!reader_) {
        if (!may_match({})) continue;
        const ScanPart& part = parts_[current_];
        context_.emplace(PartContext{part.file, part.part, scan_.file_schema, fields_, file_may_match_, task_});
        reader_ = format_->open(*context_);
      }
      if (const std::size_t rows = reader_->next()) return rows;
      reader_.reset();
    }
    return 0;
  }

  VectorPtr column(std::size_t position, Selection rows) override {
    const auto [is_partition, index] = scan_.columns[position];
    if (!is_partition) return reader_->column(positions_[position], rows);
    return make_constant(scan_.partition_schema[index].type, parts_[current_].partition[index], rows.size());
  }

 private:
  /// `known` is of the file's own columns, or empty.
  [[nodiscard]] bool may_match(std::span<const ColumnStatistics> known) const {
    if (!may_match_) return true;
    std::vector<ColumnStatistics> all(scan_.columns.size());
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (scan_.columns[i].is_partition) {
        const Value& value = parts_[current_].partition[scan_.columns[i].index];
        if (scan_.partition_schema[scan_.columns[i].index].type.is_float()) continue;  // NaN is no bound
        all[i] = value.is_null() ? ColumnStatistics{.all_null = true}
                                 : ColumnStatistics{.least = value, .greatest = value, .nulls = 0};
      } else if (!known.empty()) {
        all[i] = known[positions_[i]];
      }
    }
    return may_match_(all);
  }

  const FileScan scan_;
  const std::vector<ScanPart> parts_;
  const std::unique_ptr<FileFormat> format_;
  const Pruner& may_match_;
  executor::Task& task_;
  const Pruner file_may_match_;
  std::vector<std::size_t> fields_;
  std::vector<std::size_t> positions_;  // of the scan's columns in `fields_`
  std::size_t current_ = 0;
  std::optional<PartContext> context_;
  std::unique_ptr<Reader> reader_;
};

}  // namespace

const io::InputFile* file_being_read() { return current_file; }

std::unique_ptr<Reader> open_file_scan(const ReaderContext& context) { return std::make_unique<SplitReader>(context); }

}  // namespace sluice::sql
