#include "sluice/connect/python/partition_function.hpp"

#include "sluice/rdd/recipe.hpp"
#include "sluice/sql/columns/codec.hpp"
#include "sluice/sql/columns/compare.hpp"
#include "sluice/sql/columns/rearrange.hpp"

namespace sluice::connect::python {
namespace {

/// Finds where the keys of sorted rows change, by SQL's idea of equality.
class GroupStarts {
 public:
  explicit GroupStarts(std::size_t keys) : keys_(keys) {}

  /// With a column more.
  sql::Batch marked(sql::Batch batch) {
    const sql::NewVector starts = sql::make_vector(sql::TypeId::boolean, batch.rows);
    auto* const flags = starts->values<std::uint8_t>();
    std::fill_n(flags, batch.rows, 0);
    flags[0] = last_.rows == 0 ? 1 : 0;
    for (std::size_t key = 0; key < keys_; ++key) {
      const sql::Vector& column = *batch.columns[key];
      if (flags[0] == 0 && sql::compare_rows(*last_.columns[key], last_.rows - 1, column, 0) != 0) flags[0] = 1;
      for (std::size_t row = 1; row < batch.rows; ++row)
        if (flags[row] == 0 && sql::compare_rows(column, row - 1, column, row) != 0) flags[row] = 1;
    }
    last_ = batch;
    batch.columns.emplace_back(starts);
    return batch;
  }

 private:
  std::size_t keys_;
  sql::Batch last_;
};

struct MapPartition {
  using Row = sql::Batch;
  PartitionFunction function;

  void operator()(rdd::Call& call, rdd::Sink<sql::Batch> sink) const {
    GroupStarts starts(function.keys);
    const auto input = [&](sql::BatchSink each) {
      rdd::read<sql::Batch>(call, [&](std::span<const sql::Batch> batches) {
        for (const sql::Batch& batch : batches)
          if (batch.rows > 0) each(function.takes_groups ? starts.marked(batch) : batch);
      });
    };
    run_job(function.job(), input, [sink](const sql::Batch& batch) { sink.one(batch); });
  }
};

}  // namespace

Job PartitionFunction::job() const {
  Job made{{{&definition}}, input, output, time_zone, keys, left_columns, !takes_groups};
  if (takes_groups) made.input.push_back({"starts", sql::TypeId::boolean});
  return made;
}

scheduler::DatasetPtr map_partitions(const scheduler::DatasetPtr& input, const std::string& name,
                                     const PartitionFunction& function) {
  return rdd::derive(input, name, rdd::recipe<MapPartition>(function));
}

}  // namespace sluice::connect::python
