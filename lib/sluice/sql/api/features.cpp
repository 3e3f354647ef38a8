// A DataFrame's columns as the blocks that models are fitted to.
#include "sluice/ml/features.hpp"

#include "sluice/sql/api/dataframe.hpp"
#include "sluice/sql/columns/codec.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::sql {
namespace {

/// Of doubles and arrays of them. The label, if there is one, is the last column.
struct MakeBlocks {
  using Row = ml::FeatureBlock;
  DataFrame::Names names;
  bool labelled;

  void operator()(rdd::Call& call, rdd::Sink<Row> sink) const {
    ml::BlockBuilder builder(call.partition(), [sink](Row&& block) { sink.one(block); });
    std::vector<double> values;
    rdd::read<Batch>(call, [&](std::span<const Batch> batches) {
      for (const Batch& batch : batches) {
        for (std::size_t row = 0; row < batch.rows; ++row) {
          values.clear();
          for (std::size_t column = 0; column < names.size(); ++column)
            append(*batch.columns[column], row, names[column], values);
          builder.add(std::span(values).first(values.size() - (labelled ? 1 : 0)),
                      labelled ? std::optional(values.back()) : std::nullopt);
        }
      }
    });
    builder.finish();
  }

  static void append(const Vector& vector, std::size_t row, const std::string& name, std::vector<double>& values) {
    if (vector.is_null(row))
      fail("NOT_NULL_ASSERT_VIOLATION", "there is a null in `" + name + "`; use na().fill or na().drop first");
    if (!vector.type.is_nested()) return values.push_back(vector.at<double>(row));
    const ListEntry entry = vector.at<ListEntry>(row);
    for (std::size_t i = 0; i < entry.count; ++i) append(*vector.stored().children[0], entry.first + i, name, values);
  }
};

Type as_doubles(const Type& type) {
  return type.is(TypeId::array) ? Type::array(as_doubles(type.child())) : TypeId::float64;
}

}  // namespace

ml::Features DataFrame::to_features(const Columns& features, const std::optional<Column>& label) const {
  Columns chosen = features;
  if (label) chosen.push_back(label->cast(TypeId::float64));
  const DataFrame selected = select(chosen);
  Schema fields = selected.schema();
  for (Field& field : fields) field.type = as_doubles(field.type);
  const auto batches = selected.fitted(Type::structure(fields), false).dataset();
  return ml::Features(Rdd<ml::FeatureBlock>(
      rdd::derive(batches, "to_features", rdd::recipe<MakeBlocks>(selected.columns(), label.has_value()))));
}

}  // namespace sluice::sql
