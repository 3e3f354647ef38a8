// What a client reaches through df.na and df.stat.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <ranges>

#include "sluice/connect/translate/translator.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::connect {
namespace {

using sql::call_function;
using sql::Column;
using sql::Columns;
using sql::DataFrame;
using sql::lit;

Column as_double(const DataFrame& frame, const std::string& name, std::string_view statistic) {
  const sql::Type type = frame.select({name}).schema().at(0).type;
  if (!type.is_numeric())
    throw UsageError(fmt::format("{} takes columns of numbers, and `{}` is {}", statistic, name, type.sql()));
  return Column(name).cast("double");
}

Column or_else(const Column& value, const sql::Operand& otherwise) {
  return call_function("coalesce", {value, otherwise.column()});
}

/// As in Spark, a null counts as 0.
Columns paired_columns(const DataFrame& frame, Message body, std::string_view statistic) {
  return {or_else(as_double(frame, body.text("col1"), statistic), 0.0),
          or_else(as_double(frame, body.text("col2"), statistic), 0.0)};
}

/// One row, with the values of the column that more than that share of the rows have.
DataFrame frequent_values(const DataFrame& frame, const std::string& name, double support) {
  const DataFrame counts = frame.group_by({Column(name).alias("value")}).count();
  const DataFrame total = frame.agg({call_function("count", {lit(1)}).alias("total")});
  // A null may be among them, which collect_list keeps only within a struct.
  const Column values = call_function("collect_list", {call_function("struct", {"value"})})["value"];
  return counts.cross_join(total)
      .filter(Column("count") >= Column("total") * support)
      .agg({values.alias(name + "_freqItems")});
}

}  // namespace

DataFrame filled_frame(Translator& translator, Message fill) {
  const sql::MissingValues missing = translator.input(fill).na();
  const std::vector<std::string> names = fill.texts("cols");
  const std::vector<Message> values = fill.list("values");
  if (values.size() == 1) return missing.fill(literal_column(values[0]), names);
  if (values.empty() || values.size() != names.size())
    throw UsageError("fillna takes one value, or one for each column");
  std::vector<std::pair<std::string, sql::Operand>> pairs;
  for (const auto& [name, value] : std::views::zip(names, values)) pairs.emplace_back(name, literal_column(value));
  return missing.fill_each(pairs);
}

DataFrame complete_rows_frame(Translator& translator, Message drop) {
  const sql::MissingValues missing = translator.input(drop).na();
  if (!drop.has("min_non_nulls")) return missing.drop("any", drop.texts("cols"));
  return missing.drop(static_cast<int>(drop.integer("min_non_nulls")), drop.texts("cols"));
}

DataFrame replaced_frame(Translator& translator, Message replace) {
  std::vector<std::pair<sql::Operand, sql::Operand>> pairs;
  for (const Message pair : replace.list("replacements"))
    pairs.emplace_back(literal_column(pair["old_value"]), literal_column(pair["new_value"]));
  return translator.input(replace).na().replace_each(pairs, replace.texts("cols"));
}

DataFrame summary_frame(Translator& translator, Message summary) {
  return translator.input(summary).summary(summary.texts("statistics"));
}

DataFrame description_frame(Translator& translator, Message describe) {
  return translator.input(describe).describe(describe.texts("cols"));
}

DataFrame crosstab_frame(Translator& translator, Message crosstab) {
  const std::string& down = crosstab.text("col1");
  const std::string& across = crosstab.text("col2");
  const auto label = [](const Column& column) {
    return sql::when(column.is_null(), "null").otherwise(column.cast("string"));
  };
  return translator.input(crosstab)
      .group_by({label(down).alias(down + '_' + across)})
      .pivot(call_function("replace", {label(across), lit("`"), lit("")}))
      .count()
      .na()
      .fill(std::int64_t{0});
}

DataFrame covariance_frame(Translator& translator, Message cov) {
  const DataFrame frame = translator.input(cov);
  return frame.agg({or_else(call_function("covar_samp", paired_columns(frame, cov, "cov")), 0.0).alias("cov")});
}

DataFrame correlation_frame(Translator& translator, Message corr) {
  if (corr.has("method") && !sql::same_name(corr.text("method"), "pearson"))
    sql::refuse(fmt::format("the correlation \"{}\"", corr.text("method")));
  const DataFrame frame = translator.input(corr);
  const Column correlation = call_function("corr", paired_columns(frame, corr, "corr"));
  return frame.agg({or_else(correlation, std::numeric_limits<double>::quiet_NaN()).alias("corr")});
}

DataFrame quantiles_frame(Translator& translator, Message approx_quantile) {
  const DataFrame frame = translator.input(approx_quantile);
  const double error = approx_quantile.real("relative_error");
  if (!(error >= 0)) throw UsageError(fmt::format("the relative error cannot be {}", error));
  const auto accuracy =
      static_cast<std::int32_t>(std::clamp<double>(std::ceil(1 / error), 1, std::numeric_limits<std::int32_t>::max()));
  const std::vector<double> fractions = approx_quantile.reals("probabilities");
  Columns quantiles;
  for (const std::string& name : approx_quantile.texts("cols")) {
    const Column value = as_double(frame, name, "approxQuantile");
    const Column none = lit(std::vector<double>());
    const Columns args{sql::when(!value.is_nan(), value), lit(fractions), lit(accuracy)};
    quantiles.push_back(fractions.empty() ? none : or_else(call_function("percentile_approx", args), none));
  }
  return frame.agg({call_function("array", quantiles).alias("approx_quantile")});
}

// Spark's may have values that are not frequent, and these have none.
DataFrame frequent_items_frame(Translator& translator, Message freq_items) {
  const DataFrame frame = translator.input(freq_items);
  const double support = freq_items.has("support") ? freq_items.real("support") : 0.01;
  if (!(support >= 1e-4 && support <= 1))
    throw UsageError(fmt::format("the support must be from 0.0001 to 1, not {}", support));
  std::optional<DataFrame> all;
  for (const std::string& name : freq_items.texts("cols")) {
    const DataFrame values = frequent_values(frame, name, support);
    all = all ? all->cross_join(values) : values;
  }
  if (!all) throw UsageError("freqItems needs at least one column");
  return *all;
}

DataFrame stratified_frame(Translator& translator, Message sample_by) {
  const DataFrame frame = translator.input(sample_by);
  const Column stratum(translator.expression(Translator::part(sample_by, "col")));
  Columns branches{lit(false), lit(0.0)};
  for (const Message each : sample_by.list("fractions")) {
    const double fraction = each.real("fraction");
    if (!(fraction >= 0 && fraction <= 1))
      throw UsageError(fmt::format("a fraction must be from 0 to 1, not {}", fraction));
    branches.insert(branches.end(), {stratum.eq_null_safe(literal_column(each["stratum"])), lit(fraction)});
  }
  branches.push_back(lit(0.0));
  const Columns seed = sample_by.has("seed") ? Columns{lit(sample_by.integer("seed"))} : Columns();
  return frame.filter(call_function("rand", seed) < call_function("case", branches));
}

}  // namespace sluice::connect
