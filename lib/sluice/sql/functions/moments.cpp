// Products, variance, skewness, kurtosis, covariance and regression. Moments take Welford's and Chan's updates, which
// do not cancel.
#include <array>
#include <bit>
#include <cmath>

#include "sluice/sql/functions/aggregate_parts.hpp"
#include "sluice/sql/functions/argument_checks.hpp"
#include "sluice/sql/functions/coercion.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::sql {
namespace {

/// m2 is the sum of squared deviations from the mean.
struct Spread {
  static constexpr std::size_t kArguments = 1;
  double n = 0;
  double mean = 0;
  double m2 = 0;

  void add(double x) {
    const double delta = x - mean;
    const double step = delta / ++n;
    mean += step;
    m2 += delta * (delta - step);
  }
  void merge(const Spread& other) {
    const double delta = other.mean - mean;
    const double step = delta / (n + other.n);
    m2 += other.m2 + delta * step * n * other.n;
    mean += step * other.n;
    n += other.n;
  }
};

/// With the sums of cubed deviations and of their fourth powers.
struct Shape {
  static constexpr std::size_t kArguments = 1;
  double n = 0;
  double mean = 0;
  double m2 = 0;
  double m3 = 0;
  double m4 = 0;

  void add(double x) {
    const double delta = x - mean;
    const double step = delta / ++n;
    mean += step;
    m2 += delta * (delta - step);
    m3 = m3 - 3 * step * m2 + delta * (delta * delta - step * step);
    m4 = m4 - 4 * step * m3 - 6 * step * step * m2 + delta * (delta * delta * delta - step * step * step);
  }
  void merge(const Shape& other) {
    const double k = other.n;
    const double delta = other.mean - mean;
    const double step = delta / (n + k);
    m4 += other.m4 + step * step * step * delta * n * k * (n * n - n * k + k * k) +
          6 * step * step * (n * n * other.m2 + k * k * m2) + 4 * step * (n * other.m3 - k * m3);
    m3 += other.m3 + step * step * delta * n * k * (n - k) + 3 * step * (n * other.m2 - k * m2);
    m2 += other.m2 + delta * step * n * k;
    mean += step * k;
    n += k;
  }
};

/// The sums of products of deviations.
struct Pairs {
  static constexpr std::size_t kArguments = 2;
  double n = 0;
  double mean_y = 0;
  double mean_x = 0;
  double yy = 0;
  double xy = 0;
  double xx = 0;

  void add(double y, double x) {
    const double dy = y - mean_y;
    const double dx = x - mean_x;
    ++n;
    mean_y += dy / n;
    mean_x += dx / n;
    yy += dy * (y - mean_y);
    xy += dy * (x - mean_x);
    xx += dx * (x - mean_x);
  }
  void merge(const Pairs& other) {
    const double dy = other.mean_y - mean_y;
    const double dx = other.mean_x - mean_x;
    const double share = other.n / (n + other.n);
    yy += other.yy + dy * dy * n * share;
    xy += other.xy + dx * dy * n * share;
    xx += other.xx + dx * dx * n * share;
    mean_y += dy * share;
    mean_x += dx * share;
    n += other.n;
  }
};

struct Product {
  static constexpr std::size_t kArguments = 1;
  double n = 0;
  double product = 1;

  void add(double x) { merge({1, x}); }
  void merge(const Product& other) {
    n += other.n;
    product *= other.product;
  }
};

using Result = std::optional<double>;

/// A State is nothing but doubles, which travel as a column each.
template <class State>
class Moments final : public SlidingAggregator {
 public:
  /// `finish` is not called for an empty group.
  explicit Moments(Result (*finish)(const State&)) : finish_(finish) {}

  [[nodiscard]] std::vector<Type> state_types() const override { return {kWidth, TypeId::float64}; }
  void resize(std::size_t count) override { states_.resize(count); }

  void add(const std::uint32_t* groups, Arguments args, std::size_t rows) override {
    const PresentRows present(groups, args, rows);
    const auto* const first = present.values<double>();
    const auto* const last = present.values<double>(State::kArguments - 1);
    for (std::size_t row = 0; row < present.size; ++row) {
      if constexpr (State::kArguments == 1)
        states_[present.group(row)].add(first[row]);
      else
        states_[present.group(row)].add(first[row], last[row]);
    }
  }

  void merge(const std::uint32_t* groups, Arguments states, std::size_t rows) override {
    const PresentRows present(groups, states, rows);
    for (std::size_t row = 0; row < present.size; ++row) {
      Numbers numbers{};
      for (std::size_t i = 0; i < kWidth; ++i) numbers[i] = present.values<double>(i)[row];
      State& state = states_[present.group(row)];
      state = merged(state, std::bit_cast<State>(numbers));
    }
  }

  void slide(std::span<const GroupRun> runs) override { slide_states(states_, runs, State(), merged); }

  void states(std::size_t first, std::size_t count, std::vector<VectorPtr>& out) override {
    for (std::size_t i = 0; i < kWidth; ++i) {
      const NewVector column = make_vector(TypeId::float64, count);
      for (std::size_t row = 0; row < count; ++row)
        column->values<double>()[row] = std::bit_cast<Numbers>(states_[first + row])[i];
      out.push_back(column);
    }
  }

  [[nodiscard]] VectorPtr results(std::size_t first, std::size_t count) override {
    const NewVector out = make_vector(TypeId::float64, count);
    for (std::size_t row = 0; row < count; ++row) {
      const State& state = states_[first + row];
      const Result result = state.n == 0 ? Result() : finish_(state);
      if (!result) out->set_null(row);
      out->values<double>()[row] = result.value_or(0);
    }
    return out;
  }

  [[nodiscard]] std::size_t bytes() const override { return states_.capacity() * sizeof(State); }

 private:
  static constexpr std::size_t kWidth = sizeof(State) / sizeof(double);
  using Numbers = std::array<double, kWidth>;

  static State merged(State a, const State& b) {
    if (a.n == 0) return b;
    if (b.n > 0) a.merge(b);
    return a;
  }

  Result (*finish_)(const State&);
  std::vector<State> states_;
};

ExprPtr bind_reals(CallSite& site) {
  for (std::size_t i = 0; i < site.args.size(); ++i) coerce_argument(site, i, TypeId::float64);
  return typed_call(site, TypeId::float64);
}

template <class State>
Function& add(Functions& functions, std::string_view usage, std::string_view summary,
              std::type_identity_t<Result (*)(const State&)> finish) {
  return add_aggregate(functions, usage, summary, State::kArguments, State::kArguments, bind_reals,
                       [finish](const Expr&, const Environment&) { return std::make_unique<Moments<State>>(finish); });
}

Result ratio(double a, double b) { return b == 0 ? Result() : a / b; }

Result correlation(const Pairs& s) {
  if (s.n == 1) return {};
  if (s.xx * s.yy == 0) fail("DIVIDE_BY_ZERO", "`corr` divides by the variance of values that are all equal");
  return s.xy / std::sqrt(s.xx * s.yy);
}

}  // namespace

void add_moment_functions(Functions& functions) {
  add<Product>(functions, "product(x)", "The product, as a double.",
               [](const Product& s) { return Result(s.product); });
  add<Spread>(functions, "var_pop(x)", "The population variance.", [](const Spread& s) { return ratio(s.m2, s.n); });
  add<Spread>(functions, "var_samp(x)", "The sample variance.", [](const Spread& s) {
    return ratio(s.m2, s.n - 1);
  }).aliases = {"variance"};
  add<Spread>(functions, "stddev_pop(x)", "The population standard deviation.",
              [](const Spread& s) -> Result { return std::sqrt(s.m2 / s.n); });
  add<Spread>(functions, "stddev_samp(x)", "The sample standard deviation.", [](const Spread& s) {
    return s.n == 1 ? Result() : std::sqrt(s.m2 / (s.n - 1));
  }).aliases = {"stddev", "std"};
  add<Shape>(functions, "skewness(x)", "The population skewness.",
             [](const Shape& s) { return ratio(std::sqrt(s.n) * s.m3, std::sqrt(s.m2 * s.m2 * s.m2)); });
  add<Shape>(functions, "kurtosis(x)", "The population excess kurtosis.",
             [](const Shape& s) { return s.m2 == 0 ? Result() : s.n * s.m4 / (s.m2 * s.m2) - 3; });
  add<Pairs>(functions, "covar_pop(y, x)", "The population covariance.",
             [](const Pairs& s) { return ratio(s.xy, s.n); });
  add<Pairs>(functions, "covar_samp(y, x)", "The sample covariance.",
             [](const Pairs& s) { return ratio(s.xy, s.n - 1); });
  add<Pairs>(functions, "corr(y, x)", "Pearson's correlation.", correlation);
  add<Pairs>(functions, "regr_slope(y, x)", "The slope of the least-squares line.",
             [](const Pairs& s) { return ratio(s.xy, s.xx); });
  add<Pairs>(functions, "regr_intercept(y, x)", "The intercept of the least-squares line.",
             [](const Pairs& s) { return s.xx == 0 ? Result() : s.mean_y - s.xy / s.xx * s.mean_x; });
  add<Pairs>(functions, "regr_r2(y, x)", "The coefficient of determination.", [](const Pairs& s) {
    return s.xx == 0 ? Result() : s.yy == 0 ? 1 : std::pow(s.xy / std::sqrt(s.xx * s.yy), 2);
  });
  add<Pairs>(functions, "regr_sxx(y, x)", "The sum of squared deviations of x.",
             [](const Pairs& s) { return Result(s.xx); });
  add<Pairs>(functions, "regr_syy(y, x)", "The sum of squared deviations of y.",
             [](const Pairs& s) { return Result(s.yy); });
  add<Pairs>(functions, "regr_sxy(y, x)", "The sum of products of deviations.",
             [](const Pairs& s) { return Result(s.xy); });
}

}  // namespace sluice::sql
