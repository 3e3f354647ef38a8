// Approximate aggregates and bitmaps, whose states stay small however many rows they have seen.
#include <fmt/format.h>

#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <numbers>

#include "sluice/sql/columns/builder.hpp"
#include "sluice/sql/columns/compare.hpp"
#include "sluice/sql/functions/argument_checks.hpp"
#include "sluice/sql/functions/coercion.hpp"
#include "sluice/sql/functions/collector.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::sql {
namespace {

template <class T>
std::size_t bytes_in(const std::vector<T>& items) {
  return items.capacity() * sizeof(T);
}

/// A Sketch is made from its call's value, and its state is a vector of plain items, which travels as binary.
template <class Sketch>
class Sketches final : public Aggregator {
 public:
  explicit Sketches(Expr call) : call_(std::move(call)) {}

  [[nodiscard]] std::vector<Type> state_types() const override { return {TypeId::binary}; }

  void resize(std::size_t count) override {
    const Sketch empty(call_.value);
    bytes_ = count == 0 ? 0 : bytes_ + (count - sketches_.size()) * empty.bytes();
    sketches_.resize(count, empty);
  }

  void add(const std::uint32_t* groups, Arguments args, std::size_t rows) override {
    const PresentRows present(groups, args, rows);
    const auto inputs = Sketch::inputs(*present.columns.back());
    for (std::size_t row = 0; row < present.size; ++row)
      change(present.group(row), [&](Sketch& sketch) { sketch.add(inputs[row]); });
  }

  void merge(const std::uint32_t* groups, Arguments states, std::size_t rows) override {
    const PresentRows present(groups, states, rows);
    std::vector<Item> items;
    for (std::size_t row = 0; row < present.size; ++row) {
      const std::string_view state = present.values<Text>()[row].view();
      if (state.empty()) continue;
      items.resize(state.size() / sizeof(Item));
      std::memcpy(items.data(), state.data(), state.size());
      change(present.group(row), [&](Sketch& sketch) { sketch.merge(items); });
    }
  }

  void states(std::size_t first, std::size_t count, std::vector<VectorPtr>& out) override {
    VectorBuilder states(TypeId::binary, count);
    // NOLINTNEXTLINE(performance-for-range-copy): reading some kinds of sketch compresses them
    for (Sketch sketch : std::span(sketches_).subspan(first, count)) {
      const std::vector<Item>& items = sketch.state();
      states.add_text({reinterpret_cast<const char*>(items.data()), items.size() * sizeof(Item)});
    }
    out.push_back(states.finish());
  }

  [[nodiscard]] VectorPtr results(std::size_t first, std::size_t count) override {
    VectorBuilder out(call_.type, count);
    // NOLINTNEXTLINE(performance-for-range-copy): as above
    for (Sketch sketch : std::span(sketches_).subspan(first, count)) out.add_value(sketch.result(call_));
    return out.finish();
  }

  [[nodiscard]] std::size_t bytes() const override { return bytes_in(sketches_) + bytes_; }

 private:
  using Item = typename Sketch::Item;

  template <class Change>
  void change(std::uint32_t group, Change apply) {
    bytes_ -= sketches_[group].bytes();
    apply(sketches_[group]);
    bytes_ += sketches_[group].bytes();
  }

  Expr call_;
  std::vector<Sketch> sketches_;
  std::size_t bytes_ = 0;
};

/// HyperLogLog, of Spark's hashes. The call's value is the number of bits that choose a register.
class DistinctCount {
 public:
  using Item = std::uint8_t;

  explicit DistinctCount(const Value& bits) : bits_(static_cast<unsigned>(bits.integer())) {}
  static const std::uint64_t* inputs(const Vector& hashes) { return hashes.values<std::uint64_t>(); }

  void add(std::uint64_t hash) {
    if (registers_.empty()) registers_.resize(std::size_t{1} << bits_);
    Item& longest = registers_[hash >> (64 - bits_)];
    longest = std::max(longest, static_cast<Item>(std::countl_zero(hash << bits_ | 1ULL << (bits_ - 1)) + 1));
  }
  void merge(const std::vector<Item>& other) {
    registers_.resize(other.size());
    std::ranges::transform(registers_, other, registers_.begin(), [](Item a, Item b) { return std::max(a, b); });
  }
  [[nodiscard]] const std::vector<Item>& state() const { return registers_; }
  [[nodiscard]] std::size_t bytes() const { return bytes_in(registers_); }
  [[nodiscard]] Value result(const Expr& /*call*/) const {
    return Value::of_integer(registers_.empty() ? 0 : std::llround(estimate()));
  }

 private:
  [[nodiscard]] double estimate() const {
    // Up to these, for 4 bits and more, linear counting is the better estimate (Heule, Nunkesser and Hall).
    constexpr std::array<double, 15> kLinearLimits{10,   20,   40,    80,    220,   400,    900,   1800,
                                                   3100, 6500, 15500, 20000, 50000, 120000, 350000};
    const auto m = static_cast<double>(registers_.size());
    const auto zeros = static_cast<double>(std::ranges::count(registers_, 0));
    const double linear = m * std::log(m / zeros);
    if (linear <= (bits_ - 4 < kLinearLimits.size() ? kLinearLimits[bits_ - 4] : m)) return linear;
    double sum = 0;
    for (const Item longest : registers_) sum += std::ldexp(1.0, -longest);
    const double scale = 0.7213 / (1 + 1.079 / m) * m * m;
    if (scale / sum >= 5 * m) return scale / sum;
    // Ertl's correction for empty registers, which needs no table of biases.
    double power = zeros / m;
    for (int k = 0; power > 0; ++k) {
      power *= power;
      sum += m * std::ldexp(power, k);
    }
    return scale / sum;
  }

  unsigned bits_;
  std::vector<Item> registers_;
};

/// Greenwald and Khanna's summary. The call's value is the fractions and the accuracy.
class Quantiles {
 public:
  /// Its least rank is `gap` more than that of the one before, and its greatest is `doubt` more still.
  struct Item {
    double value;
    std::int64_t gap;
    std::int64_t doubt;
  };

  explicit Quantiles(const Value& settings) : error_(1.0 / static_cast<double>(settings.list()[1].integer())) {}
  static std::vector<double> inputs(const Vector& values) { return reals_of(values); }

  void add(double value) {
    fresh_.push_back(value);
    if (fresh_.size() < kMostFresh) return;
    insert_fresh();
    if (samples_.size() >= kLeastToCompress) compress();
  }

  void merge(const std::vector<Item>& other) {
    const std::vector<Item> own = std::move(state());
    std::int64_t other_count = 0;
    for (const Item& item : other) other_count += item.gap;
    samples_.clear();
    std::size_t i = 0;
    std::size_t j = 0;
    while (i < own.size() || j < other.size()) {
      const bool takes_own = j == other.size() || (i < own.size() && sql_less(own[i].value, other[j].value));
      const bool is_amid = takes_own ? j > 0 && j < other.size() : i > 0 && i < own.size();
      samples_.push_back(takes_own ? own[i++] : other[j++]);
      if (is_amid) samples_.back().doubt += doubt_among(takes_own ? other_count : count_);
    }
    count_ += other_count;
    if (!own.empty()) compress();
  }

  std::vector<Item>& state() {
    if (!fresh_.empty() || !is_compressed_) {
      insert_fresh();
      compress();
    }
    return samples_;
  }
  [[nodiscard]] std::size_t bytes() const { return bytes_in(fresh_) + bytes_in(samples_); }

  [[nodiscard]] Value result(const Expr& call) {
    if (state().empty()) return {};
    return map_fractions(call.value.list()[0],
                         [&](double fraction) { return value_of_real(quantile(fraction), call.args[0]->type); });
  }

 private:
  static constexpr std::size_t kMostFresh = 50'000;
  static constexpr std::size_t kLeastToCompress = 10'000;

  [[nodiscard]] std::int64_t doubt_among(std::int64_t count) const {
    return static_cast<std::int64_t>(2 * error_ * static_cast<double>(count));
  }

  void insert_fresh() {
    std::ranges::sort(fresh_, [](double a, double b) { return sql_less(a, b); });
    const std::vector<Item> old = std::exchange(samples_, {});
    samples_.reserve(old.size() + fresh_.size());
    auto next = old.begin();
    for (const double& value : fresh_) {
      for (; next != old.end() && !sql_less(value, next->value); ++next) samples_.push_back(*next);
      ++count_;
      const bool is_extreme = samples_.empty() || (next == old.end() && &value == &fresh_.back());
      samples_.push_back({value, 1, is_extreme ? 0 : doubt_among(count_)});
    }
    samples_.insert(samples_.end(), next, old.end());
    fresh_.clear();
    is_compressed_ = false;
  }

  void compress() {
    is_compressed_ = true;
    if (samples_.size() < 3) return;
    std::size_t kept = samples_.size() - 1;
    for (std::size_t i = kept - 1; i > 0; --i) {
      Item& later = samples_[kept];
      if (static_cast<double>(samples_[i].gap + later.gap + later.doubt) < 2 * error_ * static_cast<double>(count_))
        later.gap += samples_[i].gap;
      else
        samples_[--kept] = samples_[i];
    }
    samples_.erase(samples_.begin() + 1, samples_.begin() + static_cast<std::ptrdiff_t>(kept));
  }

  [[nodiscard]] double quantile(double fraction) const {
    if (fraction <= error_) return samples_.front().value;
    if (fraction >= 1 - error_) return samples_.back().value;
    std::int64_t slack = 0;
    for (const Item& item : samples_) slack = std::max(slack, (item.gap + item.doubt) / 2);
    const auto rank = static_cast<std::int64_t>(std::ceil(fraction * static_cast<double>(count_)));
    std::int64_t least = 0;
    for (const Item& item : samples_) {
      least += item.gap;
      if (least + item.doubt - slack <= rank && rank <= least + slack) return item.value;
    }
    return samples_.back().value;
  }

  double error_;
  std::int64_t count_ = 0;  // of the values behind the samples
  bool is_compressed_ = true;
  std::vector<Item> samples_;
  std::vector<double> fresh_;
};

/// Ben-Haim and Tom-Tov's streaming histogram. The call's value is the number of bins.
class Histogram {
 public:
  struct Item {
    double centre;
    double height;
  };

  explicit Histogram(const Value& bins) : most_bins_(static_cast<std::size_t>(bins.integer())) {}
  static std::vector<double> inputs(const Vector& values) { return reals_of(values); }

  void add(double value) {
    insert({value, 1});
    trim();
  }
  void merge(const std::vector<Item>& other) {
    for (const Item& bin : other) insert(bin);
    trim();
  }
  [[nodiscard]] const std::vector<Item>& state() const { return bins_; }
  [[nodiscard]] std::size_t bytes() const { return bytes_in(bins_); }

  [[nodiscard]] Value result(const Expr& call) const {
    Value::List bins;
    for (const Item& bin : bins_)
      bins.push_back(Value::of_list({value_of_real(bin.centre, call.args[0]->type), Value::of_real(bin.height)}));
    return bins.empty() ? Value() : Value::of_list(std::move(bins));
  }

 private:
  void insert(Item bin) {
    const auto at = std::ranges::lower_bound(bins_, bin.centre, sql_less<double>, &Item::centre);
    if (at != bins_.end() && sql_equal(at->centre, bin.centre))
      at->height += bin.height;
    else
      bins_.insert(at, bin);
  }

  /// As java.util.Random's, with which Spark breaks ties.
  double next_random() {
    const auto next = [this](unsigned bits) {
      random_ = (random_ * kMultiplier + 11) & ((1ULL << 48U) - 1);
      return random_ >> (48 - bits);
    };
    const std::uint64_t high = next(26);
    return std::ldexp(static_cast<double>(high << 27U | next(27)), -53);
  }

  void trim() {
    const auto gap = [this](std::size_t i) { return bins_[i + 1].centre - bins_[i].centre; };
    while (bins_.size() > most_bins_) {
      std::size_t closest = 0;
      double ties = 1;
      for (std::size_t i = 1; i + 1 < bins_.size(); ++i) {
        if (gap(i) < gap(closest)) {
          closest = i;
          ties = 1;
        } else if (gap(i) == gap(closest)) {
          ++ties;
          if (next_random() <= 1 / ties) closest = i;
        }
      }
      const Item a = bins_[closest];
      const Item b = bins_[closest + 1];
      const double height = a.height + b.height;
      bins_[closest + 1] = {a.centre * (a.height / height) + b.centre / height * b.height, height};
      bins_.erase(bins_.begin() + static_cast<std::ptrdiff_t>(closest));
    }
  }

  static constexpr std::uint64_t kMultiplier = 0x5DEECE66D;
  std::size_t most_bins_;
  std::uint64_t random_ = 31183 ^ kMultiplier;
  std::vector<Item> bins_;
};

/// A set of positions, which is given them one by one or as other bitmaps. The call's value says whether it intersects.
template <class Input>
class Bitmap {
 public:
  using Item = char;

  explicit Bitmap(const Value& intersects)
      : intersects_(intersects.boolean()), bits_(kBytes, intersects_ ? '\xFF' : '\0') {}
  static const Input* inputs(const Vector& values) { return values.values<Input>(); }

  void add(std::int64_t position) {
    if (position < 0 || position / 8 >= std::ssize(bits_))
      fail("INVALID_BITMAP_POSITION", fmt::format("a bitmap has no position {}: it has {} bits", position, 8 * kBytes));
    bits_[position / 8] = static_cast<char>(bits_[position / 8] | 1 << position % 8);
  }
  void add(const Text& other) { merge(other.view()); }
  void merge(std::span<const char> other) {
    for (std::size_t i = 0; i < kBytes; ++i) {
      const char theirs = i < other.size() ? other[i] : '\0';
      bits_[i] = static_cast<char>(intersects_ ? bits_[i] & theirs : bits_[i] | theirs);
    }
  }
  [[nodiscard]] const std::vector<Item>& state() const { return bits_; }
  [[nodiscard]] std::size_t bytes() const { return bytes_in(bits_); }
  [[nodiscard]] Value result(const Expr& /*call*/) const { return Value::of_text({bits_.begin(), bits_.end()}); }

 private:
  static constexpr std::size_t kBytes = 4096;
  bool intersects_;
  std::vector<Item> bits_;
};

template <class Sketch>
std::unique_ptr<Aggregator> make_sketches(const Expr& call, const Environment& /*environment*/) {
  return std::make_unique<Sketches<Sketch>>(call);
}

/// The call's arguments are the value, for its nulls, and its hash.
ExprPtr bind_distinct_count(CallSite& site) {
  constexpr double kMostBits = 24;
  const double deviation = site.args.size() == 2 ? fold_present_argument(site, 1, TypeId::float64).real() : 0.05;
  const double bits = std::ceil(2 * std::log(1.106 / deviation) / std::numbers::ln2);
  if (!(bits >= 4 && bits <= kMostBits))
    fail_mismatch(site, "VALUE_OUT_OF_RANGE", "the relative standard deviation must be from 0.0003 to 0.39");
  site.args = {site.args[0], bind_call("xxhash64", {site.args[0]}, site.environment)};
  return typed_call(site, TypeId::int64, false, Value::of_integer(static_cast<int>(bits)));
}

Type coerce_measure(CallSite& site) {
  const Type& type = site.args[0]->type;
  if (!type.is_numeric() && !type.is(TypeId::date) && !type.is_timestamp() && !type.is_ansi_interval())
    coerce_argument(site, 0, TypeId::float64);
  return site.args[0]->type;
}

/// Folds the last argument, and removes it.
Value take_count(CallSite& site, std::int64_t least) {
  const std::size_t index = site.args.size() - 1;
  if (site.args[index]->type.is_numeric() && !site.args[index]->type.is_integer())
    fail_argument_type(site, index, "INTEGRAL");
  Value count = fold_present_argument(site, index, TypeId::int64);
  if (count.integer() < least || count.integer() > std::numeric_limits<std::int32_t>::max())
    fail_mismatch(site, "VALUE_OUT_OF_RANGE",
                  fmt::format("argument {} must be an INT of at least {}", index + 1, least));
  site.args.pop_back();
  return count;
}

ExprPtr bind_quantiles(CallSite& site) {
  const Type type = coerce_measure(site);
  const Value accuracy = site.args.size() == 3 ? take_count(site, 1) : Value::of_integer(10'000);
  const Value fractions = take_fractions(site, 1);
  return typed_call(site, is_list(fractions) ? Type::array(type, false) : type, true,
                    Value::of_list({fractions, accuracy}));
}

ExprPtr bind_bitmap(CallSite& site) {
  if (site.name == "bitmap_construct_agg")
    coerce_argument(site, 0, TypeId::int64);
  else if (!site.args[0]->type.is(TypeId::binary))
    fail_argument_type(site, 0, "BINARY");
  return typed_call(site, TypeId::binary, false, Value::of_integer(site.name == "bitmap_and_agg"));
}

ExprPtr bind_histogram(CallSite& site) {
  const Type type = coerce_measure(site);
  const Value bins = take_count(site, 2);
  return typed_call(site, Type::array(Type::structure({{"x", type}, {"y", TypeId::float64}})), true, bins);
}

}  // namespace

void add_sketch_functions(Functions& functions) {
  add_aggregate(functions, "approx_count_distinct(value[, deviation])",
                "About the number of distinct values, with a relative standard deviation of 0.05 by default.", 1, 2,
                bind_distinct_count, make_sketches<DistinctCount>);
  add_aggregate(functions, "percentile_approx(x, fractions[, accuracy])",
                "A value whose rank is within 1 / accuracy of the fraction; the accuracy is 10000 by default.", 2, 3,
                bind_quantiles, make_sketches<Quantiles>)
      .aliases = {"approx_percentile"};
  add_aggregate(functions, "histogram_numeric(x, bins)", "The centres and heights of so many uneven bins.", 2, 2,
                bind_histogram, make_sketches<Histogram>);
  add_aggregate(functions, "bitmap_construct_agg(position)", "A bitmap of positions from 0 to 32767.", 1, 1,
                bind_bitmap, make_sketches<Bitmap<std::int64_t>>);
  add_aggregate(functions, "bitmap_or_agg(bitmap)", "The union of bitmaps.", 1, 1, bind_bitmap,
                make_sketches<Bitmap<Text>>);
  add_aggregate(functions, "bitmap_and_agg(bitmap)", "The intersection of bitmaps.", 1, 1, bind_bitmap,
                make_sketches<Bitmap<Text>>);
}

}  // namespace sluice::sql
