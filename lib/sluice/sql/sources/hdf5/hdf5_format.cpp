// HDF5 as a table: a dataset's rows along its first axis, or those of a group's datasets side by side.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "sluice/executor/task.hpp"
#include "sluice/io/hdf5_column.hpp"
#include "sluice/io/hdf5_file.hpp"
#include "sluice/io/hdf5_writer.hpp"
#include "sluice/sql/columns/builder.hpp"
#include "sluice/sql/columns/rearrange.hpp"
#include "sluice/sql/sources/file_format.hpp"
#include "sluice/sql/sources/hdf5/hdf5_values.hpp"
#include "sluice/sql/sources/table_folder.hpp"
#include "sluice/sql/sources/text/text_files.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::sql {
namespace {

constexpr std::size_t kMostFilesCounted = 16;
constexpr std::uint64_t kMostParts = 256;
constexpr int kGzipLevel = 4;

std::string path_in(const std::string& group, const std::string& name) {
  return group + (group.ends_with('/') ? "" : "/") + name;
}

/// The columns of one file. With a schema, only those that it has.
class Hdf5Table {
 public:
  struct Column {
    std::string name;
    std::size_t dataset;
    io::StoredType row;  ///< with its offset in a row of the dataset
  };

  Hdf5Table(const std::string& path, const std::optional<std::string>& object, const Schema* schema) : path_(path) {
    const io::Hdf5Lock lock;
    const io::Hdf5Handle file = io::open_hdf5_file(path);
    io::naming_hdf5_errors("read", path, [&] {
      const std::vector<std::string> some = object ? std::vector<std::string>() : io::datasets_under(file, 2);
      object_ = object.value_or(some.size() == 1 ? some.front() : "/");
      io::Hdf5Handle opened = io::open_hdf5_object(file, path, object_);
      H5Iget_type(opened.id()) == H5I_GROUP ? add_group(file, opened, schema) : add_dataset(std::move(opened), schema);
    });
    if (columns_.empty() && schema == nullptr) (void)io::open_hdf5_dataset(file, path, object_);  // which lists them
    if (datasets_.empty()) fail_table("it has none of the table's columns");
    for (const io::Hdf5Column& dataset : datasets_) {
      if (dataset.dataset().shape()[0] == rows()) continue;
      fail_table(fmt::format("{} has {} rows, and {} has {}; name one dataset, or give a schema of those to read",
                             datasets_[0].name(), rows(), dataset.name(), dataset.dataset().shape()[0]));
    }
  }

  [[nodiscard]] std::uint64_t rows() const { return datasets_.front().dataset().shape()[0]; }
  [[nodiscard]] std::span<const Column> columns() const { return columns_; }
  [[nodiscard]] std::span<io::Hdf5Column> datasets() { return datasets_; }

  [[noreturn]] void fail_table(std::string_view cause) const {
    fail("FAILED_READ_FILE.NO_HINT",
         fmt::format("Cannot read '{}' of '{}' (the option `dataset`): {}.", object_, path_, cause));
  }

 private:
  io::StoredType open(const std::string& name, io::Hdf5Handle handle) {
    const io::Hdf5Dataset& dataset = datasets_.emplace_back(path_, name, std::move(handle), io::Hdf5Query()).dataset();
    return dataset.type().repeated(std::span(dataset.shape()).subspan(1));
  }

  void add_dataset(io::Hdf5Handle handle, const Schema* schema) {
    const io::StoredType row = open(object_, std::move(handle));
    // A schema of one column can give a plain dataset any name.
    const std::string name =
        schema != nullptr && schema->size() == 1 ? schema->front().name : object_.substr(object_.rfind('/') + 1);
    if (row.kind != io::StoredType::Kind::compound || !row.extents.empty()) return columns_.push_back({name, 0, row});
    for (const io::StoredType& member : row.parts) columns_.push_back({member.name, 0, member});
  }

  void add_group(const io::Hdf5Handle& file, const io::Hdf5Handle& group, const Schema* schema) {
    std::vector<std::string> names;
    const auto note = [](hid_t /*group*/, const char* name, const H5L_info_t* /*link*/, void* out) -> herr_t {
      static_cast<std::vector<std::string>*>(out)->emplace_back(name);
      return H5_ITER_CONT;
    };
    io::hdf5_checked(H5Literate(group.id(), H5_INDEX_NAME, H5_ITER_INC, nullptr, note, &names));
    for (const std::string& name : names) {
      if (schema != nullptr && !find_field(*schema, name)) continue;
      io::Hdf5Handle member = io::open_hdf5_object(file, path_, path_in(object_, name));
      if (H5Iget_type(member.id()) == H5I_DATASET)
        columns_.push_back({name, datasets_.size(), open(path_in(object_, name), std::move(member))});
    }
  }

  std::string path_;
  std::string object_;
  std::vector<io::Hdf5Column> datasets_;
  std::vector<Column> columns_;
};

class Hdf5Reader final : public Reader {
 public:
  Hdf5Reader(const PartContext& context, const std::optional<std::string>& object)
      : context_(context),
        table_(context.file.path, object, &context.schema),
        memory_(context.task.workspace()),
        left_(context.part.end - context.part.begin) {
    io::check_unchanged({&context.file, 1});
    for (const std::size_t field : context.fields) {
      const auto is_it = [&](const Hdf5Table::Column& column) {
        return same_name(column.name, context.schema[field].name);
      };
      const auto column = std::ranges::find_if(table_.columns(), is_it);
      columns_.push_back(column == table_.columns().end() ? nullptr : &*column);
      if (columns_.back() != nullptr) batch_.emplace(column->dataset, io::Source{});
    }
    const executor::SiteOptions& site = context.task.site().options;
    const std::uint64_t limit = std::min<std::uint64_t>(kGiB, site.memory / 4 / site.slots);
    std::uint64_t chunk_bytes = 0;
    for (const auto& [dataset, rows] : batch_) {
      table_.datasets()[dataset].start({context.part.begin, left_}, limit / batch_.size());
      chunk_bytes += table_.datasets()[dataset].dataset().chunk_bytes();
    }
    io::cover_chunks({limit, [this](std::size_t bytes) { memory_.cover(bytes); }}, chunk_bytes, context.file.path,
                     object.value_or("/"));
  }

  std::size_t next() override {
    if (left_ == 0) {
      io::check_unchanged({&context_.file, 1});
      return 0;
    }
    rows_ = std::min<std::uint64_t>(left_, kBatchRows);
    std::size_t held = 0;
    std::size_t row_bytes = 1;
    for (const auto& [index, rows] : batch_) {
      io::Hdf5Column& dataset = table_.datasets()[index];
      rows_ = std::min(rows_, dataset.fetch());
      held += dataset.held_bytes();
      row_bytes += dataset.mean_row_bytes();
    }
    rows_ = std::clamp<std::size_t>(kMiB / row_bytes, 1, rows_);
    memory_.cover(held + rows_ * row_bytes);
    for (auto& [index, rows] : batch_) rows = table_.datasets()[index].take(rows_);
    context_.task.metrics().input_bytes += rows_ * (row_bytes - 1);
    left_ -= rows_;
    return rows_;
  }

  VectorPtr column(std::size_t position, Selection rows) override {
    const Field& field = context_.schema[context_.fields[position]];
    const Hdf5Table::Column* const column = columns_[position];
    if (column == nullptr) return make_constant(field.type, {}, rows.size());
    try {
      const VectorPtr all =
          decode_hdf5(column->row, field.type, batch_.at(column->dataset).at(column->row.offset), rows_);
      return rows.size() == rows_ ? all : take(all, rows);
    } catch (const io::Hdf5Error& error) {
      table_.fail_table(fmt::format("as to the column `{}`, {}", field.name, error.what()));
    }
  }

 private:
  const PartContext& context_;
  Hdf5Table table_;
  storage::Reservation memory_;
  std::vector<const Hdf5Table::Column*> columns_;
  std::map<std::size_t, io::Source> batch_;  // of each dataset that is read
  std::uint64_t left_;
  std::size_t rows_ = 0;
};

struct SinkOptions {
  explicit SinkOptions(const SourceOptions& options)
      : object(options.text("dataset", "data")),
        as_group(options.flag("asGroup")),
        has_fixed_shape(options.flag("fixedShape")) {
    const std::string compression = lower_case(options.text("compression", "none"));
    if (compression != "none" && compression != "gzip") fail_option("compression", compression, "none or gzip");
    gzip = compression == "gzip" ? kGzipLevel : 0;
  }

  std::string object;
  bool as_group;
  bool has_fixed_shape;
  int gzip = 0;
};

class Hdf5Sink final : public FileSink {
 public:
  Hdf5Sink(std::string path, const Schema& schema, SinkOptions options)
      : path_(std::move(path)), schema_(schema), options_(std::move(options)) {}

  void write(const Batch& batch) override {
    io::naming_hdf5_errors("write", path_, [&] {
      if (!writer_) start(batch);
      for (std::size_t index = 0; index < datasets_.size(); ++index) {
        const io::OutputColumn& dataset = datasets_[index];
        std::pmr::monotonic_buffer_resource heap;
        encoded_.resize(batch.rows * dataset.row_bytes);
        io::Target to{encoded_.data(), dataset.row_bytes};
        for (std::size_t column = 0; column < schema_.size(); ++column) {
          if (options_.as_group && column != index) continue;
          encode(column, batch, to, heap);
          to = to.at(io::stored_size(record_.parts[column]));
        }
        writer_->set_rows(dataset, rows_ + batch.rows);
        writer_->write_rows(dataset, rows_, batch.rows, encoded_.data());
      }
    });
    rows_ += batch.rows;
  }

  void finish() override {
    io::naming_hdf5_errors("write", path_, [this] {
      if (!writer_) start({});
      writer_->close();
    });
  }

 private:
  void start(const Batch& first) {
    Value::List example;
    if (options_.has_fixed_shape)
      for (const VectorPtr& column : first.columns) example.push_back(value_at(*column, 0));
    record_ = record_type_for(Type::structure(schema_), Value::of_list(std::move(example)));
    datasets_ = io::lay_out(options_.object, record_, {.as_group = options_.as_group}, kBatchRows);
    io::Hdf5Writer::create(path_);
    writer_.emplace(path_);
    for (const io::OutputColumn& dataset : datasets_) writer_->create_dataset(dataset, 0, options_.gzip);
  }

  void encode(std::size_t column, const Batch& batch, io::Target to, std::pmr::memory_resource& heap) const {
    try {
      encode_hdf5(record_.parts[column], *batch.columns[column], 0, batch.rows, to, heap);
    } catch (const io::Hdf5Error& error) {
      fail("TASK_WRITE_FAILED",
           fmt::format("Cannot write the column `{}` as HDF5: {}.", schema_[column].name, error.what()));
    }
  }

  std::string path_;
  const Schema& schema_;
  SinkOptions options_;
  io::RecordType record_;
  std::vector<io::OutputColumn> datasets_;
  std::optional<io::Hdf5Writer> writer_;
  std::vector<std::byte> encoded_;
  std::uint64_t rows_ = 0;
};

class Hdf5Format final : public FileFormat {
 public:
  explicit Hdf5Format(const SourceOptions& options) : options_(options), object_(options.find("dataset")) {}

  Schema infer_schema(std::span<const io::InputFile> files) override {
    const Hdf5Table table(files.front().path, object_, nullptr);
    Schema schema;
    for (const Hdf5Table::Column& column : table.columns()) {
      const std::optional<Type> type = type_for(column.row);
      if (!type)
        table.fail_table(fmt::format("`{}` is {}; give a schema without it", column.name, column.row.describe()));
      schema.push_back({column.name, *type});
    }
    return schema;
  }

  void check_schema(const Schema& schema, bool writing) override {
    const bool as_group = writing && SinkOptions(options_).as_group;
    for (const Field& field : schema) {
      if (!fits_hdf5(field.type)) fail_column_type("HDF5", field);
      if (as_group && field.name.contains('/'))
        fail("INVALID_COLUMN_NAME_AS_PATH", fmt::format("`{}` cannot be the name of an HDF5 dataset.", field.name));
    }
    schema_ = schema;
  }

  TableStatistics statistics(std::span<const io::InputFile> files, const Schema& /*schema*/) override {
    const std::size_t counted = std::min(files.size(), kMostFilesCounted);
    double rows = 0;
    for (std::size_t i = 0; i < counted; ++i)
      rows += static_cast<double>(size_of(files[even_cut(files.size(), counted, i)]).rows);
    return {rows * static_cast<double>(files.size()) / static_cast<double>(counted)};
  }

  std::vector<FilePart> cut(const io::InputFile& file, std::uint64_t bytes) override {
    const auto [rows, row_bytes, chunk_rows] = size_of(file);
    const std::uint64_t part_bytes = std::max(bytes, rows * row_bytes / kMostParts);
    const std::uint64_t step = round_up(ceil_div(part_bytes, std::max<std::uint64_t>(row_bytes, 1)), chunk_rows);
    std::vector<FilePart> parts;
    for (std::uint64_t first = 0; first < rows; first += step) {
      const std::uint64_t count = std::min(step, rows - first);
      parts.push_back({first, first + count, count * row_bytes});
    }
    return parts;
  }

  std::string extension() override { return ".h5"; }

  std::unique_ptr<Reader> open(const PartContext& context) override {
    return std::make_unique<Hdf5Reader>(context, object_);
  }

  std::unique_ptr<FileSink> create(const std::string& path, const Schema& schema, executor::Task& /*task*/) override {
    return std::make_unique<Hdf5Sink>(path, schema, SinkOptions(options_));
  }

 private:
  struct Size {
    std::uint64_t rows = 0;
    std::uint64_t row_bytes = 0;
    std::uint64_t chunk_rows = 1;  ///< of the widest dataset
  };

  const Size& size_of(const io::InputFile& file) {
    if (const auto known = sizes_.find(file.path); known != sizes_.end()) return known->second;
    Hdf5Table table(file.path, object_, &schema_);
    Size size{table.rows()};
    for (const io::Hdf5Column& dataset : table.datasets()) size.row_bytes += dataset.row_bytes();
    const io::Extents& chunk =
        std::ranges::max_element(table.datasets(), {}, &io::Hdf5Column::row_bytes)->dataset().chunk();
    if (!chunk.empty()) size.chunk_rows = chunk.front();
    return sizes_[file.path] = size;
  }

  const SourceOptions& options_;
  std::optional<std::string> object_;
  Schema schema_;
  std::map<std::string, Size> sizes_;
};

}  // namespace

std::unique_ptr<FileFormat> make_hdf5_format(const SourceOptions& options, const Environment& /*environment*/) {
  return std::make_unique<Hdf5Format>(options);
}

}  // namespace sluice::sql
