#include "sluice/sql/functions/collector.hpp"

#include <fmt/format.h>

#include <boost/unordered/unordered_flat_set.hpp>
#include <limits>
#include <numeric>

#include "sluice/base/hash.hpp"
#include "sluice/sql/columns/builder.hpp"
#include "sluice/sql/columns/compare.hpp"
#include "sluice/sql/columns/rearrange.hpp"
#include "sluice/sql/functions/argument_checks.hpp"
#include "sluice/sql/functions/lists.hpp"
#include "sluice/sql/types/decimal.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::sql {
namespace {

/// Appends rows of all groups to one pool, and sorts them by group when they are asked for. A state is an array of
/// structs.
class Collector : public SlidingAggregator {
 public:
  Collector(const Schema& columns, FinishLists finish)
      : pool_(Type::structure(columns)), state_(Type::array(pool_.type())), finish_(std::move(finish)) {}

  [[nodiscard]] std::vector<Type> state_types() const override { return {state_}; }

  void resize(std::size_t count) override {
    groups_ = count;
    if (count > 0) return;
    pool_ = VectorBuilder(pool_.type());
    owners_.clear();
    starts_.clear();
    slid_ = nullptr;
  }

  void add(const std::uint32_t* groups, Arguments args, std::size_t rows) override {
    Places kept;
    Places owners;
    for (std::uint32_t row = 0; row < rows; ++row) {
      if (args[0]->is_null(row)) continue;
      kept.push_back(row);
      owners.push_back(groups == nullptr ? 0 : groups[row]);
    }
    std::vector<VectorPtr> columns(args.begin(), args.end());
    // A tally has one column more.
    if (columns.size() < pool_.type().fields().size())
      columns.push_back(make_constant(TypeId::int64, Value::of_integer(1), rows));
    append(owners, *make_struct(pool_.type(), columns, rows), kept);
  }

  void merge(const std::uint32_t* groups, Arguments states, std::size_t rows) override {
    Places places;
    Places owners;
    for (std::size_t row = 0; row < rows; ++row) {
      append_places(places, elements_at(*states[0], row));
      owners.resize(places.size(), groups == nullptr ? 0 : groups[row]);
    }
    append(owners, *states[0]->children[0], places);
  }

  void slide(std::span<const GroupRun> runs) override {
    const NewVector out = make_vector(state_, runs.size());
    out->children = lists(0, groups_)->children;
    std::ranges::transform(runs, out->values<ListEntry>(), [this](GroupRun run) {
      return ListEntry{starts_[run.begin], starts_[run.end] - starts_[run.begin]};
    });
    slid_ = out;
  }

  void states(std::size_t first, std::size_t count, std::vector<VectorPtr>& out) override {
    out.push_back(lists(first, count));
  }
  [[nodiscard]] VectorPtr results(std::size_t first, std::size_t count) override {
    const VectorPtr made = lists(first, count);
    return finish_(made, made->children[0]->children);
  }
  /// With room for the order of the rows, and for the copy that results are made from.
  [[nodiscard]] std::size_t bytes() const override {
    return 2 * (pool_.bytes() + owners_.capacity() * sizeof(std::uint32_t)) + groups_ * sizeof(std::uint32_t);
  }

 protected:
  virtual void append(Selection owners, const Vector& structs, Selection rows) {
    pool_.add_rows(structs, rows);
    owners_.insert(owners_.end(), owners.begin(), owners.end());
  }

  VectorBuilder pool_;
  Places owners_;

 private:
  void sort_by_group() {
    if (starts_.size() == groups_ + 2 && order_.size() == owners_.size()) return;
    starts_.assign(groups_ + 2, 0);
    for (const std::uint32_t owner : owners_) ++starts_[owner + 2];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    order_.resize(owners_.size());
    for (std::uint32_t row = 0; row < owners_.size(); ++row) order_[starts_[owners_[row] + 1]++] = row;
  }

  VectorPtr lists(std::size_t first, std::size_t count) {
    if (slid_) return slice(slid_, first, count);
    sort_by_group();
    const NewVector out = make_vector(state_, count);
    for (std::size_t i = 0; i < count; ++i)
      out->values<ListEntry>()[i] = {starts_[first + i] - starts_[first], starts_[first + i + 1] - starts_[first + i]};
    const Selection rows = Selection(order_).subspan(starts_[first], starts_[first + count] - starts_[first]);
    VectorBuilder elements(pool_.type(), rows.size());
    elements.add_rows(pool_.peek(), rows);
    out->children = {elements.finish()};
    return out;
  }

  Type state_;
  FinishLists finish_;
  std::size_t groups_ = 0;
  Places starts_;  // of each group in order_
  Places order_;
  VectorPtr slid_;
};

class Tally final : public Collector {
 public:
  using Collector::Collector;

  [[nodiscard]] bool can_slide() const override { return false; }

  void resize(std::size_t count) override {
    Collector::resize(count);
    if (count == 0) entries_.clear();
  }
  [[nodiscard]] std::size_t bytes() const override {
    return Collector::bytes() + entries_.bucket_count() * (sizeof(Entry) + 1);
  }

 private:
  struct Entry {
    std::uint32_t hash;
    std::uint32_t place;
  };
  /// A value that may not be in the pool.
  struct Probe {
    std::uint32_t hash;
    FunctionRef<bool(std::uint32_t place)> is_at;
  };
  struct ByHash {
    using is_transparent = void;  // NOLINT(readability-identifier-naming)
    std::size_t operator()(const auto& key) const { return key.hash; }
    bool operator()(Entry a, Entry b) const { return a.place == b.place; }
    bool operator()(const Probe& probe, Entry entry) const {
      return probe.hash == entry.hash && probe.is_at(entry.place);
    }
  };

  void append(Selection owners, const Vector& structs, Selection rows) override {
    const Vector& values = *structs.children[0];
    const Vector& pooled = *pool_.peek().children[0];
    const std::size_t old_size = pooled.size;
    Places fresh;
    Places places(rows.size());
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const auto hash = static_cast<std::uint32_t>(mix(owners[i], hash_row(values, rows[i])));
      const auto is_at = [&](std::uint32_t place) {
        return owners_[place] == owners[i] &&
               (place < old_size ? compare_rows(values, rows[i], pooled, place)
                                 : compare_rows(values, rows[i], values, fresh[place - old_size])) == 0;
      };
      if (const auto found = entries_.find(Probe{hash, is_at}); found != entries_.end()) {
        places[i] = found->place;
        continue;
      }
      entries_.insert({hash, static_cast<std::uint32_t>(owners_.size())});
      owners_.push_back(owners[i]);
      fresh.push_back(rows[i]);
      places[i] = kNoRow;
    }
    pool_.add_rows(structs, fresh);
    auto* const counts = static_cast<std::int64_t*>(pool_.child(1).peek().data);
    for (std::size_t i = 0; i < rows.size(); ++i)
      if (places[i] != kNoRow) counts[places[i]] += structs.children[1]->values<std::int64_t>()[rows[i]];
  }

  boost::unordered_flat_set<Entry, ByHash, ByHash> entries_;
};

}  // namespace

std::unique_ptr<Aggregator> make_collector(const Expr& call, FinishLists finish) {
  Schema columns;
  for (const ExprPtr& arg : call.args) columns.push_back({std::to_string(columns.size()), arg->type});
  return std::make_unique<Collector>(columns, std::move(finish));
}

std::unique_ptr<Aggregator> make_tally(const Expr& call, FinishLists finish) {
  return std::make_unique<Tally>(Schema{{"value", call.args[0]->type}, {"count", TypeId::int64}}, std::move(finish));
}

bool take_group_order(CallSite& site) {
  if (site.within_group.empty())
    fail("INVALID_WITHIN_GROUP_EXPRESSION.WITHIN_GROUP_MISSING",
         fmt::format("`{}` needs WITHIN GROUP (ORDER BY ...)", site.name));
  if (site.within_group.size() > 1 || (site.name == "mode" && !site.args.empty()))
    fail("INVALID_WITHIN_GROUP_EXPRESSION.WRONG_NUM_ORDERINGS",
         fmt::format("`{}` takes its values from the one key of WITHIN GROUP", site.name));
  site.args.insert(site.args.begin(), site.within_group[0].expr);
  return site.within_group[0].descending;
}

Value take_fractions(CallSite& site, std::size_t index) {
  const bool is_array = site.args[index]->type.is(TypeId::array);
  Value fractions = fold_present_argument(site, index, is_array ? Type::array(TypeId::float64) : TypeId::float64);
  for (const Value& fraction : is_array ? fractions.list() : Value::List{fractions}) {
    if (fraction.is_null()) fail_mismatch(site, "UNEXPECTED_NULL", "a percentage must not be null");
    if (!(fraction.real() >= 0 && fraction.real() <= 1))
      fail_mismatch(site, "VALUE_OUT_OF_RANGE", fmt::format("the percentage {} is not from 0 to 1", fraction.real()));
  }
  site.args.erase(site.args.begin() + static_cast<std::ptrdiff_t>(index));
  return fractions;
}

bool is_list(const Value& fractions) { return std::holds_alternative<Value::List>(fractions.held()); }

Value map_fractions(const Value& fractions, FunctionRef<Value(double)> of_fraction) {
  if (!is_list(fractions)) return of_fraction(fractions.real());
  Value::List values = fractions.list();
  for (Value& value : values) value = of_fraction(value.real());
  return values.empty() ? Value() : Value::of_list(std::move(values));
}

std::vector<double> reals_of(const Vector& vector) {
  std::vector<double> reals(vector.size);
  with_physical(vector.type.physical(), [&]<class T>(T) {
    if constexpr (std::is_convertible_v<T, double>) std::copy_n(vector.values<T>(), vector.size, reals.begin());
  });
  return reals;
}

Value value_of_real(double real, const Type& type) {
  if (type.is_float()) return Value::of_real(real);
  const Int128 greatest =
      type.is(TypeId::decimal) ? power_of_ten(type.precision()) - 1 : std::numeric_limits<std::int64_t>::max();
  return Value::of_integer(
      std::clamp(static_cast<Int128>(real), type.is(TypeId::decimal) ? -greatest : ~greatest, greatest));
}

}  // namespace sluice::sql
