// ORC as a format of files, through Arrow's adapter.
#include <arrow/adapters/orc/adapter.h>
#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <arrow/util/key_value_metadata.h>

#include "sluice/executor/task.hpp"
#include "sluice/sql/columns/arrow.hpp"
#include "sluice/sql/columns/rearrange.hpp"
#include "sluice/sql/sources/arrow_io.hpp"
#include "sluice/sql/sources/spark_types.hpp"
#include "sluice/sql/sources/stored_schema.hpp"
#include "sluice/sql/types/calendar.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::sql {
namespace {

namespace orc = arrow::adapters::orc;

constexpr std::string_view kOrc = "ORC";
/// The attribute of an ORC type under which Spark records its own.
constexpr std::string_view kTypeKey = "spark.sql.catalyst.type";

constexpr std::array kOrcCodecs = std::to_array<NamedCodec>({{"zstd", arrow::Compression::ZSTD, ".zstd"},
                                                             {"none", arrow::Compression::UNCOMPRESSED, ""},
                                                             {"uncompressed", arrow::Compression::UNCOMPRESSED, ""},
                                                             {"snappy", arrow::Compression::SNAPPY, ".snappy"},
                                                             {"zlib", arrow::Compression::GZIP, ".zlib"},
                                                             {"lz4", arrow::Compression::LZ4, ".lz4"}});

/// The fields that stand for a type's children. Arrow puts a map's in a struct, and ORC does not.
const arrow::FieldVector& children_of(const arrow::DataType& type) {
  return type.id() == arrow::Type::MAP ? type.field(0)->type()->fields() : type.fields();
}

Type type_of(const arrow::Field& field) {
  const Type type = from_arrow(*field.type());
  if (type.is_nested())
    return with_children(type, [&](std::size_t i) { return type_of(*children_of(*field.type())[i]); });
  return type.is_timestamp() ? TypeId::timestamp : with_recorded_name(type, recorded_value(field.metadata(), kTypeKey));
}

/// As Spark stores it, which is with ORC's plain timestamp for an instant, and a number for a wall clock.
std::shared_ptr<arrow::Field> stored_field(const std::string& name, const Type& type) {
  arrow::FieldVector children;
  for (const Field& field : type.fields()) children.push_back(stored_field(field.name, field.type));
  if (type.is(TypeId::array)) return arrow::field(name, arrow::list(children[0]));
  if (type.is(TypeId::map))
    return arrow::field(name, std::make_shared<arrow::MapType>(children[0]->WithNullable(false), children[1]));
  if (type.is(TypeId::structure)) return arrow::field(name, arrow::struct_(children));
  const Type stored = type.is(TypeId::timestamp)       ? TypeId::timestamp_ntz
                      : type.is(TypeId::timestamp_ntz) ? TypeId::int64
                                                       : interval_as_integer(type);
  return arrow::field(name, to_arrow(stored), true,
                      stored == type ? nullptr : arrow::key_value_metadata({std::string(kTypeKey)}, {type.name()}));
}

using LeafVisitor = FunctionRef<void(arrow::ArrayData&, const arrow::Field&)>;

void visit_leaves(arrow::ArrayData& data, const arrow::Field& field, LeafVisitor visit) {
  const auto& children = data.type->id() == arrow::Type::MAP ? data.child_data[0]->child_data : data.child_data;
  if (children.empty()) visit(data, field);
  for (std::size_t i = 0; i < children.size(); ++i) visit_leaves(*children[i], *children_of(*field.type())[i], visit);
}

/// Arrow gives timestamps in nanoseconds, which silently wrap outside the years 1678 to 2261. Spark's are whole
/// microseconds, and so the wrapping can be undone. In others' files it can only be noticed.
void rewrite_as_microseconds(arrow::ArrayData& data, const arrow::Field& field) {
  constexpr std::uint64_t kInverseOf125 = 0x1CAC'0831'26E9'78D5;
  static_assert(kInverseOf125 * 125 == 1);
  const bool is_sparks = recorded_value(field.metadata(), kTypeKey) == "timestamp";
  auto* const values = data.GetMutableValues<std::int64_t>(1);
  for (std::int64_t row = 0; row < data.length; ++row) {
    if (!is_sparks && values[row] % 1000 != 0 && data.IsValid(row))
      throw std::runtime_error(
          "a timestamp has nanoseconds or lies outside the years 1678 to 2261, which cannot be told apart");
    values[row] = static_cast<std::int64_t>(static_cast<std::uint64_t>(values[row]) * kInverseOf125) / 8;
  }
}

/// Java counts the days before 1582-10-15 in the Julian calendar. This keeps their years, months and days.
template <class T>
void rewrite_as_gregorian(arrow::ArrayData& data, std::int64_t units_a_day) {
  constexpr std::int64_t kJulianMarchOfYear0 = -719'470;
  T* const values = data.GetMutableValues<T>(1);
  for (std::int64_t row = 0; row < data.length; ++row) {
    const std::int64_t day = floor_div(values[row], units_a_day);
    if (day >= days_of({1582, 10, 15})) continue;
    const std::int64_t century = floor_div(day - kJulianMarchOfYear0, 36'525);
    values[row] = static_cast<T>(values[row] + (2 - century + floor_div(century, 4)) * units_a_day);
  }
}

/// Arrow gives these a negative fraction, which Spark cannot read.
void refuse_early_fractions(const arrow::ArrayData& data) {
  if (data.type->id() != arrow::Type::TIMESTAMP) return;
  for (std::int64_t row = 0; row < data.length; ++row)
    if (data.GetValues<std::int64_t>(1)[row] % kMicrosPerSecond < 0 && data.IsValid(row))
      refuse("writing ORC with a timestamp before 1970 that has a fraction of a second");
}

std::unique_ptr<orc::ORCFileReader> open_orc(const io::InputFile& file, std::uint64_t* bytes_read = nullptr) {
  return checked(orc::ORCFileReader::Open(open_for_arrow(file, bytes_read), arrow::default_memory_pool()));
}

class OrcBatches final : public RecordBatches {
 public:
  explicit OrcBatches(const io::InputFile& file, std::uint64_t* bytes_read = nullptr)
      : reader_(open_orc(file, bytes_read)), stored_(checked(reader_->ReadSchema())) {}

  Schema schema() override {
    Schema schema;
    for (const auto& field : stored_->fields()) schema.push_back({field->name(), type_of(*field)});
    return schema;
  }

  void select(const std::vector<int>& columns, FilePart part) override {
    columns_ = columns;
    part_ = {part.begin, std::min<std::uint64_t>(part.end, reader_->NumberOfStripes())};
  }

  std::shared_ptr<arrow::RecordBatch> next() override {
    for (;; ++part_.begin) {
      if (stripe_)
        if (auto batch = checked(stripe_->Next())) {
          correct_times(*batch);
          return batch;
        }
      stripe_.reset();
      if (part_.begin >= part_.end) return nullptr;
      const orc::StripeInformation stripe = reader_->GetStripeInformation(static_cast<std::int64_t>(part_.begin));
      if (stripe.num_rows == 0) continue;
      checked(reader_->Seek(stripe.first_row_id));
      stripe_ = checked(reader_->NextStripeReader(kBatchRows, columns_));
    }
  }

  VectorPtr convert(const arrow::Array& array, const arrow::Field& field) override {
    return from_arrow(*checked(array.View(to_arrow(type_of(field)))));
  }

 private:
  /// In place, so the arrays no longer fit their types until convert() views them as others.
  void correct_times(const arrow::RecordBatch& batch) {
    checked(batch.Validate());
    const bool is_julian = reader_->GetWriterId() == orc::WriterId::kOrcJava;
    const auto correct = [is_julian](arrow::ArrayData& data, const arrow::Field& field) {
      if (data.type->id() == arrow::Type::DATE32 && is_julian) rewrite_as_gregorian<std::int32_t>(data, 1);
      if (data.type->id() != arrow::Type::TIMESTAMP) return;
      rewrite_as_microseconds(data, field);
      if (is_julian) rewrite_as_gregorian<std::int64_t>(data, kMicrosPerDay);
    };
    for (int i = 0; i < batch.num_columns(); ++i)
      visit_leaves(*batch.column_data(i), *stored_->field(columns_.at(i)), correct);
  }

  std::unique_ptr<orc::ORCFileReader> reader_;
  std::shared_ptr<arrow::Schema> stored_;
  std::vector<int> columns_;
  FilePart part_;
  std::shared_ptr<arrow::RecordBatchReader> stripe_;
};

class OrcSink final : public ArrowSink<orc::ORCFileWriter> {
 public:
  OrcSink(std::string path, const Schema& schema, orc::WriteOptions options, executor::Task& task)
      : ArrowSink(std::move(path)),
        schema_(arrow::schema(stored_field("", Type::structure(schema))->type()->fields())),
        stripe_bytes_(affordable_buffer(static_cast<std::size_t>(options.stripe_size), task)),
        reservation_(task.workspace()) {
    options.stripe_size = static_cast<std::int64_t>(stripe_bytes_);
    writer_ = checked(orc::ORCFileWriter::Open(file_.get(), options));
    // The writer learns the schema from its first batch, and there may be no other.
    checked(writer_->Write(*checked(arrow::RecordBatch::MakeEmpty(schema_))));
  }

  void write(const Batch& batch) override {
    bytes_ += bytes_of(batch);
    reservation_.cover(std::min(bytes_, stripe_bytes_));
    const auto stored = to_arrow(batch, schema_);
    for (int i = 0; i < stored->num_columns(); ++i)
      visit_leaves(*stored->column_data(i), *schema_->field(i),
                   [](const arrow::ArrayData& data, const arrow::Field&) { refuse_early_fractions(data); });
    writing(path_, [&] { checked(writer_->Write(*stored)); });
  }

 private:
  std::shared_ptr<arrow::Schema> schema_;
  std::size_t stripe_bytes_;
  storage::Reservation reservation_;
  std::size_t bytes_ = 0;
};

class OrcFormat final : public FileFormat {
 public:
  explicit OrcFormat(const SourceOptions& options)
      : options_(options), codec_(choose_codec(options, "orc.compress", kOrcCodecs)) {
    write_.compression = codec_.codec;
    write_.stripe_size = static_cast<std::int64_t>(size_option(options, "orc.stripe.size", 64 * kMiB));
    write_.dictionary_key_size_threshold = 0.8;  // as in ORC's Java writer
  }

  Schema infer_schema(std::span<const io::InputFile> files) override {
    return infer_from_files(files, options_, [](const io::InputFile& file) {
      return reading(file, kOrc, [&] { return OrcBatches(file).schema(); });
    });
  }

  void check_schema(const Schema& schema, bool is_writing) override {
    if (is_writing)
      check_types(schema, kOrc, [](const Type& type) {
        return type.is(TypeId::interval) || type.is(TypeId::null) || is_empty_struct(type);
      });
  }

  TableStatistics statistics(std::span<const io::InputFile> files, const Schema& /*schema*/) override {
    const FileSample sample = sample_files(files);
    TableStatistics result;
    for (const io::InputFile* file : sample.files)
      result.rows +=
          sample.scale * static_cast<double>(reading(*file, kOrc, [&] { return open_orc(*file)->NumberOfRows(); }));
    return result;
  }

  std::vector<FilePart> cut(const io::InputFile& file, std::uint64_t bytes) override {
    if (file.size <= bytes) return whole_file(file);
    return reading(file, kOrc, [&] {
      const auto reader = open_orc(file);
      std::vector<std::uint64_t> sizes(static_cast<std::size_t>(reader->NumberOfStripes()));
      for (std::size_t i = 0; i < sizes.size(); ++i)
        sizes[i] = static_cast<std::uint64_t>(reader->GetStripeInformation(static_cast<std::int64_t>(i)).length);
      return group_into_parts(sizes, bytes);
    });
  }

  std::string extension() override { return std::string(codec_.extension) + ".orc"; }

  std::unique_ptr<Reader> open(const PartContext& context) override {
    return reading(context.file, kOrc, [&] {
      return read_record_batches(context, kOrc,
                                 std::make_unique<OrcBatches>(context.file, &context.task.metrics().input_bytes));
    });
  }

  std::unique_ptr<FileSink> create(const std::string& path, const Schema& schema, executor::Task& task) override {
    return writing(path, [&] { return std::make_unique<OrcSink>(path, schema, write_, task); });
  }

 private:
  const SourceOptions& options_;
  NamedCodec codec_;
  orc::WriteOptions write_;
};

}  // namespace

std::unique_ptr<FileFormat> make_orc_format(const SourceOptions& options, const Environment& /*environment*/) {
  return std::make_unique<OrcFormat>(options);
}

}  // namespace sluice::sql
