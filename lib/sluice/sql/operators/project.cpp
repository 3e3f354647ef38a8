// The operators that compute rows from expressions.
#include <algorithm>
#include <numeric>

#include "sluice/sql/columns/builder.hpp"
#include "sluice/sql/columns/rearrange.hpp"
#include "sluice/sql/operators/run.hpp"

namespace sluice::sql {
namespace {

/// Turns each row's elements into rows, a batch of them at a time.
class Unnester {
 public:
  Unnester(const node::Generate& generate, const Run& run, BatchSink sink)
      : generate_(generate), output_(run.output()), input_(run.input_columns()), sink_(sink) {}

  void unnest(const Batch& batch, const Vector& lists) {
    for (std::uint32_t row = 0; row < batch.rows; ++row) {
      ListEntry entry = lists.is_null(row) ? ListEntry{} : lists.at<ListEntry>(row);
      if (entry.count == 0 && generate_.outer) entry = {kNoRow, 1};
      for (std::uint32_t done = 0; done < entry.count;) {
        const auto count = std::min<std::uint32_t>(entry.count - done, kBatchRows - size_);
        std::fill_n(parents_.data() + size_, count, row);
        std::iota(elements_.data() + size_, elements_.data() + size_ + count, entry.first + done);
        done += count;
        size_ += count;
        if (size_ == kBatchRows) flush(batch, lists);
      }
    }
    if (size_ > 0) flush(batch, lists);
  }

 private:
  void flush(const Batch& batch, const Vector& lists) {
    Batch out{{}, size_};
    for (const Attribute& column : output_) {
      out.columns.push_back(has_column(input_, column.id)
                                ? take(batch.columns[position_in(input_, column.id)], {parents_.data(), size_})
                                : made(position_in(generate_.made, column.id), lists));
    }
    size_ = 0;
    sink_(out);
  }

  [[nodiscard]] VectorPtr made(std::size_t index, const Vector& lists) const {
    if (generate_.position && index == 0) {
      VectorBuilder positions(TypeId::int32, size_);
      for (std::size_t i = 0; i < size_; ++i) {
        if (elements_[i] == kNoRow)
          positions.add_null();
        else
          positions.add(static_cast<std::int32_t>(elements_[i] - lists.at<ListEntry>(parents_[i]).first));
      }
      return positions.finish();
    }
    index -= generate_.position ? 1 : 0;
    const auto& children = lists.stored().children;
    const Selection elements(elements_.data(), size_);
    const auto pick = [&](const VectorPtr& from) {
      return generate_.outer ? take_or_null(from, elements) : take(from, elements);
    };
    if (lists.type.is(TypeId::map)) return pick(children[index]);
    const VectorPtr& whole = children.front();
    if (generate_.whole) return pick(whole);
    if (whole->nulls == nullptr) return pick(whole->children[index]);
    std::vector<std::uint32_t> present(elements.begin(), elements.end());
    std::ranges::replace_if(present, [&whole](std::uint32_t at) { return at != kNoRow && whole->is_null(at); }, kNoRow);
    return take_or_null(whole->children[index], present);
  }

  const node::Generate& generate_;
  const Attributes& output_;
  const Attributes& input_;
  BatchSink sink_;
  std::vector<std::uint32_t> parents_ = std::vector<std::uint32_t>(kBatchRows);
  std::vector<std::uint32_t> elements_ = std::vector<std::uint32_t>(kBatchRows);
  std::size_t size_ = 0;
};

}  // namespace

void execute(const op::Values& values, const Run& run, BatchSink sink) {
  const Compiler compiler = run.compiler({});
  Batch batch{{}, values.rows.size()};
  for (std::size_t column = 0; column < run.output().size(); ++column) {
    VectorBuilder builder(run.output()[column].type, batch.rows);
    for (const Exprs& row : values.rows) {
      if (row[column]->is_literal())
        builder.add_value(row[column]->value);
      else
        builder.add_all(*compiler.compile(row[column])({{}, 1}));
    }
    batch.columns.push_back(builder.finish());
  }
  sink(batch);
}

void execute(const op::Project& project, const Run& run, BatchSink sink) {
  const Compiler compiler = run.compiler(run.input_columns());
  std::vector<std::vector<Evaluator>> projections;
  for (const Exprs& exprs : project.projections) {
    std::vector<Evaluator>& evaluators = projections.emplace_back();
    for (const ExprPtr& expr : exprs) evaluators.push_back(compiler.compile(expr));
  }
  run.input([&](const Batch& batch) {
    for (const std::vector<Evaluator>& evaluators : projections) {
      Batch out{{}, batch.rows};
      out.columns.reserve(evaluators.size());
      for (const Evaluator& evaluate : evaluators) out.columns.push_back(evaluate(batch));
      sink(out);
    }
  });
}

void execute(const node::Generate& generate, const Run& run, BatchSink sink) {
  const Evaluator lists = run.compiler(run.input_columns()).compile(generate.rows);
  Unnester unnester(generate, run, sink);
  run.input([&](const Batch& batch) { unnester.unnest(batch, *lists(batch)); });
}

}  // namespace sluice::sql
