// Ranks, and the values of other rows.
#include <fmt/format.h>

#include <array>
#include <limits>
#include <numeric>

#include "sluice/sql/columns/rearrange.hpp"
#include "sluice/sql/functions/argument_checks.hpp"
#include "sluice/sql/functions/coercion.hpp"
#include "sluice/sql/functions/window_function.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::sql {
namespace {

/// Counted from the start of a row's partition.
struct Standing {
  std::int64_t row;
  std::int64_t peers_begin;
  std::int64_t peers_end;
  std::int64_t size;
};

/// `Rank` gives an integer or a double for each Standing in turn.
template <class Rank>
class Ranking final : public WindowFunction {
 public:
  explicit Ranking(Rank rank) : rank_(rank) {}

  [[nodiscard]] VectorPtr compute(const WindowInput& input) override {
    constexpr bool kIsReal = std::is_same_v<std::invoke_result_t<Rank, Standing>, double>;
    using Out = std::conditional_t<kIsReal, double, std::int32_t>;
    const WindowRows& rows = input.rows;
    const NewVector out = make_vector(kIsReal ? TypeId::float64 : TypeId::int32, rows.count);
    for (std::size_t i = 0; i < rows.count; ++i) {
      const std::int64_t start = rows.partition.begin[i];
      const auto rank = rank_(Standing{rows.first + static_cast<std::int64_t>(i) - start, rows.peers.begin[i] - start,
                                       rows.peers.end[i] - start, rows.partition.end[i] - start});
      if (rank > std::numeric_limits<Out>::max()) fail("ARITHMETIC_OVERFLOW", "a rank or row number overflows INT");
      out->values<Out>()[i] = static_cast<Out>(rank);
    }
    return out;
  }

 private:
  Rank rank_;
};

template <class Rank>
auto ranking(Rank rank) {
  return [rank](const Expr&) { return std::make_unique<Ranking<Rank>>(rank); };
}

std::unique_ptr<WindowFunction> make_ntile(const Expr& call) {
  return ranking([buckets = call.args[0]->value.integer()](Standing at) {
    const std::int64_t smaller = at.size / buckets;
    const std::int64_t larger_buckets = at.size % buckets;
    return 1 + (at.row < larger_buckets * (smaller + 1) ? at.row / (smaller + 1) : (at.row - larger_buckets) / smaller);
  })(call);
}

/// Its call's arguments are the value and a literal count, and its call's value says whether it ignores nulls.
class OtherRow : public WindowFunction {
 public:
  explicit OtherRow(const Expr& call) : count_(call.args[1]->value.integer()), ignores_nulls_(call.value.boolean()) {}
  [[nodiscard]] bool ignores_nulls() const override { return ignores_nulls_; }

 protected:
  std::int64_t count_;

 private:
  bool ignores_nulls_;
};

class Neighbour final : public OtherRow {
 public:
  explicit Neighbour(const Expr& call) : OtherRow(call) {
    if (call.name == "lag") count_ = -count_;
  }

  [[nodiscard]] VectorPtr compute(const WindowInput& input) override {
    if (count_ == 0) return input.args[0];
    const bool ahead = count_ > 0;
    const std::size_t rows = input.rows.count;
    RowNumbers wanted(rows);
    std::iota(wanted.begin(), wanted.end(), input.rows.first + (ahead ? 1 : 0));
    wanted = input.values.count_before(std::move(wanted));
    const RowNumbers limits = input.values.count_before(ahead ? input.rows.partition.end : input.rows.partition.begin);
    for (std::size_t i = 0; i < rows; ++i) {
      const std::int64_t other = wanted[i] + count_ - (ahead ? 1 : 0);
      wanted[i] = (other < limits[i]) == ahead ? other : kNoRowNumber;
    }
    if (input.args.size() == 2) return input.values.at(std::move(wanted));

    std::vector<std::uint32_t> places(rows);
    for (std::size_t i = 0; i < rows; ++i)
      places[i] = static_cast<std::uint32_t>(wanted[i] == kNoRowNumber ? rows + i : i);
    return take(concatenate(input.args[0]->type, std::array{input.values.at(std::move(wanted)), input.args[2]}),
                places);
  }
};

class Nth final : public OtherRow {
 public:
  using OtherRow::OtherRow;
  [[nodiscard]] bool reads_frames() const override { return true; }

  [[nodiscard]] VectorPtr compute(const WindowInput& input) override {
    RowNumbers wanted = input.values.count_before(input.frames.begin);
    const RowNumbers ends = input.values.count_before(input.frames.end);
    for (std::size_t i = 0; i < wanted.size(); ++i)
      wanted[i] = wanted[i] + count_ <= ends[i] ? wanted[i] + count_ - 1 : kNoRowNumber;
    return input.values.at(std::move(wanted));
  }
};

auto bind_ranking(TypeId type) {
  return [type](CallSite& site) {
    site.args.clear();
    return typed_call(site, type, false);
  };
}

void fold_positive(CallSite& site, std::size_t index) {
  const Value count = fold_argument(site, index, TypeId::int32);
  if (count.is_null() || count.integer() <= 0)
    fail_mismatch(site, "VALUE_OUT_OF_RANGE", fmt::format("argument {} must be positive", index + 1));
}

ExprPtr bind_ntile(CallSite& site) {
  if (site.args.empty()) site.args.push_back(integer_literal(1));
  if (!site.args[0]->type.is(TypeId::int32)) fail_argument_type(site, 0, "INT");
  fold_positive(site, 0);
  return typed_call(site, TypeId::int32, false);
}

ExprPtr call_of_other_row(const CallSite& site) {
  return typed_call(site, site.args[0]->type, true, Value::of_integer(site.ignore_nulls.value_or(false) ? 1 : 0));
}

ExprPtr bind_neighbour(CallSite& site) {
  if (site.args.size() == 1) site.args.push_back(integer_literal(1));
  require_type(site, 1, TypeId::int32);
  fold_present_argument(site, 1, TypeId::int32);
  if (site.args.size() == 3 && site.args[2]->type.is(TypeId::null)) site.args.pop_back();
  if (site.args.size() == 3) coerce_argument(site, 2, site.args[0]->type);
  return call_of_other_row(site);
}

ExprPtr bind_nth(CallSite& site) {
  fold_positive(site, 1);
  return call_of_other_row(site);
}

}  // namespace

void add_window_functions(Functions& functions) {
  const auto add = [&functions](std::string_view usage, std::string_view summary, std::size_t least_args,
                                std::size_t most_args, decltype(Function::bind) bind, decltype(Function::window) make) {
    functions.push_back({.name = usage.substr(0, usage.find('(')),
                         .usage = usage,
                         .summary = summary,
                         .least_args = least_args,
                         .most_args = most_args,
                         .kind = Function::Kind::window,
                         .bind = std::move(bind),
                         .window = std::move(make),
                         .takes_ignore_nulls = least_args > 0});
  };
  add("row_number()", "The row's place in its partition, from 1.", 0, 0, bind_ranking(TypeId::int32),
      ranking([](Standing at) { return at.row + 1; }));
  add("rank()", "One more than the number of rows before the row's peers.", 0, kAnyNumber, bind_ranking(TypeId::int32),
      ranking([](Standing at) { return at.peers_begin + 1; }));
  add("dense_rank()", "The rank without gaps.", 0, kAnyNumber, bind_ranking(TypeId::int32),
      ranking([rank = std::int64_t{0}](Standing at) mutable {
        return rank = at.row == 0 ? 1 : rank + (at.row == at.peers_begin ? 1 : 0);
      }));
  add("percent_rank()", "(rank - 1) / (rows - 1).", 0, kAnyNumber, bind_ranking(TypeId::float64),
      ranking([](Standing at) {
        return at.size > 1 ? static_cast<double>(at.peers_begin) / static_cast<double>(at.size - 1) : 0.0;
      }));
  add("cume_dist()", "The share of the partition up to the row's last peer.", 0, 0, bind_ranking(TypeId::float64),
      ranking([](Standing at) { return static_cast<double>(at.peers_end) / static_cast<double>(at.size); }));
  add("ntile([buckets])", "Which of so many equal parts of its partition the row is in, from 1.", 0, 1, bind_ntile,
      make_ntile);
  const auto make_neighbour = [](const Expr& call) { return std::make_unique<Neighbour>(call); };
  add("lag(value[, rows[, default]])", "The value so many rows before.", 1, 3, bind_neighbour, make_neighbour);
  add("lead(value[, rows[, default]])", "The value so many rows after.", 1, 3, bind_neighbour, make_neighbour);
  add("nth_value(value, n)", "The value in the frame's nth row, from 1.", 2, 2, bind_nth,
      [](const Expr& call) { return std::make_unique<Nth>(call); });
}

}  // namespace sluice::sql
