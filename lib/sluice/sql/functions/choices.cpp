// Aggregates whose state is one value: the least, the greatest, the first, the last, or a fold of bits.
#include <limits>

#include "sluice/sql/columns/builder.hpp"
#include "sluice/sql/columns/compare.hpp"
#include "sluice/sql/columns/rearrange.hpp"
#include "sluice/sql/functions/aggregate_parts.hpp"
#include "sluice/sql/functions/argument_checks.hpp"
#include "sluice/sql/functions/coercion.hpp"

namespace sluice::sql {
namespace {

/// Of fixed-width values.
template <class T, class Combine>
class Fold final : public SlidingAggregator {
 public:
  Fold(Type type, T identity) : type_(std::move(type)), identity_(identity) {}

  [[nodiscard]] std::vector<Type> state_types() const override { return {type_}; }

  void resize(std::size_t count) override {
    folds_.resize(count, identity_);
    empty_.resize(count);
  }

  void add(const std::uint32_t* groups, Arguments args, std::size_t rows) override {
    const PresentRows present(groups, args, rows);
    if (present.size == 0) return;
    const std::span values(present.values<T>(), present.size);
    T* const folds = folds_.data();
    const std::uint32_t* const of_row = present.groups;
    if (groups == nullptr) {
      T fold = folds[0];
      for (const T value : values) fold = Combine()(fold, value);
      folds[0] = fold;
    } else if (folds_.size() <= kFewGroups) {
      // These seldom change, and a row that stores nothing does not hold up the next of its group.
      for (std::size_t row = 0; row < values.size(); ++row) {
        T& fold = folds[of_row[row]];
        if (const T next = Combine()(fold, values[row]); next != fold) fold = next;
      }
    } else {
      for (std::size_t row = 0; row < values.size(); ++row)
        folds[of_row[row]] = Combine()(folds[of_row[row]], values[row]);
    }
    empty_.fill(present);
  }
  void merge(const std::uint32_t* groups, Arguments states, std::size_t rows) override { add(groups, states, rows); }

  void slide(std::span<const GroupRun> runs) override {
    slide_states(folds_, runs, identity_, Combine());
    empty_.slide(runs);
  }

  void states(std::size_t first, std::size_t count, std::vector<VectorPtr>& out) override {
    out.push_back(results(first, count));
  }
  [[nodiscard]] VectorPtr results(std::size_t first, std::size_t count) override {
    const NewVector out = vector_from(type_, folds_, first, count);
    empty_.set_nulls(first, *out);
    // The identity need not be a valid date or decimal, which even a null row must hold.
    if (out->nulls != nullptr)
      for (std::size_t row = 0; row < count; ++row)
        if (out->nulls[row] != 0) out->values<T>()[row] = 0;
    return out;
  }
  [[nodiscard]] std::size_t bytes() const override { return folds_.capacity() * (sizeof(T) + 1); }

 private:
  Type type_;
  T identity_;
  std::vector<T> folds_;
  EmptyGroups empty_;
};

enum class Rule : std::uint8_t { first, last, least, greatest };

/// Keeps one row of any types for each group. Its first column is the result, and its last is what rules compare.
class Choice final : public SlidingAggregator {
 public:
  /// Rows whose last column is null are passed over, unless it `keeps_nulls`.
  Choice(const Exprs& args, Rule rule, bool keeps_nulls) : rule_(rule), keeps_nulls_(keeps_nulls) {
    for (const ExprPtr& arg : args) pool_.emplace_back(arg->type).add_null();
  }

  [[nodiscard]] std::vector<Type> state_types() const override {
    std::vector<Type> types;
    types.reserve(pool_.size() + 1);
    for (const VectorBuilder& column : pool_) types.push_back(column.type());
    if (keeps_nulls_) types.emplace_back(TypeId::boolean);
    return types;
  }

  void resize(std::size_t count) override {
    places_.resize(count, kNone);
    if (count > 0) return;
    settled_ = 0;
    collect_garbage();
  }

  void add(const std::uint32_t* groups, Arguments args, std::size_t rows) override {
    if (!is_settled()) choose({groups, args, rows, keeps_nulls_ ? args.size() : args.size() - 1});
  }
  void merge(const std::uint32_t* groups, Arguments states, std::size_t rows) override {
    if (!is_settled()) choose({groups, states, rows, states.size() - 1});
  }

  void slide(std::span<const GroupRun> runs) override {
    const Vector& keys = pool_.back().peek();
    slide_states(places_, runs, kNone, [&](std::uint32_t a, std::uint32_t b) {
      return a == kNone || (b != kNone && replaces(keys, b, keys, a)) ? b : a;
    });
    settled_ = 0;
  }

  void states(std::size_t first, std::size_t count, std::vector<VectorPtr>& out) override {
    for (VectorBuilder& column : pool_) out.push_back(chosen(column, first, count));
    if (!keeps_nulls_) return;
    const NewVector has_row = make_vector(TypeId::boolean, count);
    std::fill_n(has_row->values<std::int8_t>(), count, 1);
    for (std::size_t row = 0; row < count; ++row)
      if (places_[first + row] == kNone) has_row->set_null(row);
    out.push_back(has_row);
  }
  [[nodiscard]] VectorPtr results(std::size_t first, std::size_t count) override {
    return chosen(pool_.front(), first, count);
  }
  [[nodiscard]] std::size_t bytes() const override { return places_.capacity() * sizeof(kNone) + pool_bytes(); }

 private:
  static constexpr std::uint32_t kNone = 0;                // the pool's row of nulls
  static constexpr std::uint32_t kInBatch = 1U << 31U;     // marks a row that is not in the pool yet
  static constexpr std::size_t kLeastGarbage = 1U << 20U;  // bytes

  [[nodiscard]] bool is_settled() const { return settled_ == places_.size(); }

  [[nodiscard]] bool replaces(const Vector& later, std::size_t row, const Vector& earlier, std::size_t held) const {
    if (rule_ == Rule::first || rule_ == Rule::last) return rule_ == Rule::last;
    const auto order = later.type.physical() == Physical::text
                           ? later.values<Text>()[row] <=> earlier.values<Text>()[held]
                           : compare_rows(later, row, earlier, held) <=> 0;
    // As in Spark, min_by and max_by take the last of equals.
    if (std::is_eq(order)) return pool_.size() > 1;
    return std::is_lt(order) == (rule_ == Rule::least);
  }

  void choose(const PresentRows& rows) {
    const Vector& offered = *rows.columns[pool_.size() - 1];
    const Vector& held = pool_.back().peek();
    changed_.clear();
    for (std::uint32_t row = 0; row < rows.size; ++row) {
      const std::uint32_t group = rows.group(row);
      if (group < settled_) continue;
      std::uint32_t& place = places_[group];
      if (place != kNone && !replaces(offered, row, place >= kInBatch ? offered : held, place & ~kInBatch)) continue;
      if (place < kInBatch) changed_.push_back(group);
      place = kInBatch | row;
    }

    auto next = static_cast<std::uint32_t>(held.size);
    for (std::uint32_t& group_then_row : changed_)
      group_then_row = std::exchange(places_[group_then_row], next++) & ~kInBatch;
    for (std::size_t i = 0; i < pool_.size(); ++i) pool_[i].add_rows(*rows.columns[i], changed_);

    if (rule_ == Rule::first)
      while (!is_settled() && places_[settled_] != kNone) ++settled_;
    else if (pool_bytes() > 2 * live_bytes_ + kLeastGarbage && next > places_.size() + 1)
      collect_garbage();
  }

  void collect_garbage() {
    std::vector<std::uint32_t> live{kNone};
    for (std::uint32_t& place : places_)
      if (place != kNone) live.push_back(std::exchange(place, static_cast<std::uint32_t>(live.size())));
    for (VectorBuilder& column : pool_) column.add_rows(*column.finish(), live);
    live_bytes_ = pool_bytes();
  }

  [[nodiscard]] VectorPtr chosen(VectorBuilder& column, std::size_t first, std::size_t count) const {
    VectorBuilder out(column.type(), count);
    out.add_rows(column.peek(), Selection(places_).subspan(first, count));
    return out.finish();
  }

  [[nodiscard]] std::size_t pool_bytes() const {
    std::size_t bytes = 0;
    for (const VectorBuilder& column : pool_) bytes += column.bytes();
    return bytes;
  }

  Rule rule_;
  bool keeps_nulls_;
  std::vector<VectorBuilder> pool_;
  std::vector<std::uint32_t> places_;  // of each group's row in the pool
  std::vector<std::uint32_t> changed_;
  std::size_t settled_ = 0;  // the groups before it will not change
  std::size_t live_bytes_ = 0;
};

struct Least {
  template <class T>
  T operator()(T a, T b) const {
    return sql_less(b, a) ? b : a;
  }
};

struct Greatest {
  template <class T>
  T operator()(T a, T b) const {
    return sql_less(a, b) ? b : a;
  }
};

template <Rule kRule>
std::unique_ptr<Aggregator> make_extreme(const Expr& call, const Environment& /*environment*/) {
  constexpr bool kLeast = kRule == Rule::least;
  return with_physical(call.type.physical(), [&]<class T>(T) -> std::unique_ptr<Aggregator> {
    using Limits = std::numeric_limits<T>;
    using Extreme = Fold<T, std::conditional_t<kLeast, Least, Greatest>>;
    if constexpr (std::is_floating_point_v<T>)
      return std::make_unique<Extreme>(call.type, kLeast ? Limits::quiet_NaN() : -Limits::infinity());
    else if constexpr (Limits::is_integer)
      return std::make_unique<Extreme>(call.type, kLeast ? Limits::max() : Limits::min());
    else
      return std::make_unique<Choice>(call.args, kRule, false);
  });
}

template <template <class> class Combine, int kIdentity>
std::unique_ptr<Aggregator> make_bit_fold(const Expr& call, const Environment& /*environment*/) {
  return with_physical(call.type.physical(), [&]<class T>(T) -> std::unique_ptr<Aggregator> {
    if constexpr (std::is_integral_v<T>) return std::make_unique<Fold<T, Combine<T>>>(call.type, kIdentity);
    return nullptr;
  });
}

/// The value of a call of first or last says whether it ignores nulls. Without one it does not.
MakeAggregator make_choice(Rule rule) {
  return [rule](const Expr& call, const Environment&) {
    const bool keeps_nulls = call.args.size() == 1 && (call.value.is_null() || !call.value.boolean());
    return std::make_unique<Choice>(call.args, rule, keeps_nulls);
  };
}

ExprPtr bind_extreme(CallSite& site) {
  require_orderable(site, site.args.back()->type);
  return typed_call(site, site.args[0]->type);
}

ExprPtr bind_end(CallSite& site) {
  bool ignores_nulls = site.ignore_nulls.value_or(false);
  if (site.args.size() == 2) {
    if (!site.args[1]->type.is(TypeId::boolean)) fail_argument_type(site, 1, "BOOLEAN");
    ignores_nulls |= fold_present_argument(site, 1, TypeId::boolean).boolean();
    site.args.pop_back();
  }
  return typed_call(site, site.args[0]->type, true, ignores_nulls ? Value::of_integer(1) : Value());
}

ExprPtr bind_logical(CallSite& site) {
  coerce_argument(site, 0, TypeId::boolean);
  return typed_call(site, TypeId::boolean);
}

ExprPtr bind_bits(CallSite& site) {
  if (site.args[0]->type.is(TypeId::null)) coerce_argument(site, 0, TypeId::int32);
  if (!site.args[0]->type.is_integer()) fail_argument_type(site, 0, "INTEGRAL");
  return typed_call(site, site.args[0]->type);
}

void add_end(Functions& functions, std::string_view usage, std::string_view alias, std::string_view summary,
             Rule rule) {
  Function& function = add_aggregate(functions, usage, summary, 1, 2, bind_end, make_choice(rule));
  function.takes_ignore_nulls = true;
  if (!alias.empty()) function.aliases = {alias};
}

}  // namespace

void add_choice_functions(Functions& functions) {
  add_aggregate(functions, "min(value)", "The least value.", 1, 1, bind_extreme, make_extreme<Rule::least>);
  add_aggregate(functions, "max(value)", "The greatest value.", 1, 1, bind_extreme, make_extreme<Rule::greatest>);
  add_aggregate(functions, "min_by(value, key)", "The value of the row with the least key.", 2, 2, bind_extreme,
                make_choice(Rule::least));
  add_aggregate(functions, "max_by(value, key)", "The value of the row with the greatest key.", 2, 2, bind_extreme,
                make_choice(Rule::greatest));
  add_end(functions, "first(value[, ignore_nulls])", "first_value", "The value of the first row.", Rule::first);
  add_end(functions, "last(value[, ignore_nulls])", "last_value", "The value of the last row.", Rule::last);
  add_end(functions, "any_value(value[, ignore_nulls])", {}, "The value of some row.", Rule::first);
  add_aggregate(functions, "bool_and(condition)", "Whether all are true.", 1, 1, bind_logical,
                make_extreme<Rule::least>)
      .aliases = {"every"};
  add_aggregate(functions, "bool_or(condition)", "Whether any is true.", 1, 1, bind_logical,
                make_extreme<Rule::greatest>)
      .aliases = {"any", "some"};
  add_aggregate(functions, "bit_and(integer)", "The bits that all have.", 1, 1, bind_bits,
                make_bit_fold<std::bit_and, -1>);
  add_aggregate(functions, "bit_or(integer)", "The bits that any has.", 1, 1, bind_bits, make_bit_fold<std::bit_or, 0>);
  add_aggregate(functions, "bit_xor(integer)", "The bits that an odd number have.", 1, 1, bind_bits,
                make_bit_fold<std::bit_xor, 0>);
}

}  // namespace sluice::sql
