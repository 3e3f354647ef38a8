// The usual functions of SQL, for Columns. call_function() and expr() reach all the others.
#pragma once
#include "sluice/sql/api/column.hpp"

namespace sluice::sql {

// Every argument is a Column, so a string names one.
#define SLUICE_OF_COLUMNS(name)                                           \
  template <std::convertible_to<Column>... Args>                          \
  [[nodiscard]] Column name(const Column& first, const Args&... others) { \
    return call_function(#name, {first, Column(others)...});              \
  }

// The first argument is a Column. The others are Operands, so a string is a value.
#define SLUICE_WITH_VALUES(name)                                          \
  template <std::convertible_to<Operand>... Args>                         \
  [[nodiscard]] Column name(const Column& first, const Args&... others) { \
    return call_function(#name, {first, lit(others)...});                 \
  }

// Every argument, if there is any, is an Operand.
#define SLUICE_OF_VALUES(name)                     \
  template <std::convertible_to<Operand>... Args>  \
  [[nodiscard]] Column name(const Args&... args) { \
    return call_function(#name, {lit(args)...});   \
  }

// Aggregates.
SLUICE_OF_COLUMNS(count)
SLUICE_OF_COLUMNS(count_if)
SLUICE_OF_COLUMNS(sum)
SLUICE_OF_COLUMNS(avg)
SLUICE_OF_COLUMNS(mean)
SLUICE_OF_COLUMNS(min)
SLUICE_OF_COLUMNS(max)
SLUICE_OF_COLUMNS(min_by)
SLUICE_OF_COLUMNS(max_by)
SLUICE_OF_COLUMNS(first)
SLUICE_OF_COLUMNS(last)
SLUICE_OF_COLUMNS(any_value)
SLUICE_OF_COLUMNS(stddev)
SLUICE_OF_COLUMNS(stddev_pop)
SLUICE_OF_COLUMNS(variance)
SLUICE_OF_COLUMNS(var_pop)
SLUICE_OF_COLUMNS(skewness)
SLUICE_OF_COLUMNS(kurtosis)
SLUICE_OF_COLUMNS(corr)
SLUICE_OF_COLUMNS(covar_pop)
SLUICE_OF_COLUMNS(covar_samp)
SLUICE_OF_COLUMNS(median)
SLUICE_OF_COLUMNS(mode)
SLUICE_OF_COLUMNS(collect_list)
SLUICE_OF_COLUMNS(collect_set)
SLUICE_OF_COLUMNS(bool_and)
SLUICE_OF_COLUMNS(bool_or)
SLUICE_OF_COLUMNS(grouping)
SLUICE_WITH_VALUES(approx_count_distinct)
SLUICE_WITH_VALUES(percentile)
SLUICE_WITH_VALUES(percentile_approx)

// Windows.
SLUICE_WITH_VALUES(lag)
SLUICE_WITH_VALUES(lead)
SLUICE_WITH_VALUES(nth_value)
SLUICE_OF_VALUES(row_number)
SLUICE_OF_VALUES(rank)
SLUICE_OF_VALUES(dense_rank)
SLUICE_OF_VALUES(percent_rank)
SLUICE_OF_VALUES(cume_dist)
SLUICE_OF_VALUES(ntile)

// Numbers and conditions.
SLUICE_OF_COLUMNS(abs)
SLUICE_OF_COLUMNS(sqrt)
SLUICE_OF_COLUMNS(exp)
SLUICE_OF_COLUMNS(ln)
SLUICE_OF_COLUMNS(log10)
SLUICE_OF_COLUMNS(log2)
SLUICE_OF_COLUMNS(sin)
SLUICE_OF_COLUMNS(cos)
SLUICE_OF_COLUMNS(tan)
SLUICE_OF_COLUMNS(atan2)
SLUICE_OF_COLUMNS(signum)
SLUICE_OF_COLUMNS(coalesce)
SLUICE_OF_COLUMNS(nanvl)
SLUICE_OF_COLUMNS(greatest)
SLUICE_OF_COLUMNS(least)
SLUICE_WITH_VALUES(round)
SLUICE_WITH_VALUES(bround)
SLUICE_WITH_VALUES(floor)
SLUICE_WITH_VALUES(ceil)
SLUICE_WITH_VALUES(pow)
SLUICE_WITH_VALUES(pmod)
SLUICE_WITH_VALUES(nullif)

// Strings and hashes.
SLUICE_OF_COLUMNS(length)
SLUICE_OF_COLUMNS(lower)
SLUICE_OF_COLUMNS(upper)
SLUICE_OF_COLUMNS(initcap)
SLUICE_OF_COLUMNS(trim)
SLUICE_OF_COLUMNS(ltrim)
SLUICE_OF_COLUMNS(rtrim)
SLUICE_OF_COLUMNS(reverse)
SLUICE_OF_COLUMNS(concat)
SLUICE_OF_COLUMNS(hash)
SLUICE_OF_COLUMNS(xxhash64)
SLUICE_OF_COLUMNS(md5)
SLUICE_WITH_VALUES(substring)
SLUICE_WITH_VALUES(split)
SLUICE_WITH_VALUES(lpad)
SLUICE_WITH_VALUES(rpad)
SLUICE_WITH_VALUES(instr)
SLUICE_WITH_VALUES(replace)
SLUICE_WITH_VALUES(translate)
SLUICE_WITH_VALUES(regexp_extract)
SLUICE_WITH_VALUES(regexp_replace)
SLUICE_WITH_VALUES(sha2)

// Dates and times.
SLUICE_OF_COLUMNS(year)
SLUICE_OF_COLUMNS(quarter)
SLUICE_OF_COLUMNS(month)
SLUICE_OF_COLUMNS(dayofmonth)
SLUICE_OF_COLUMNS(dayofweek)
SLUICE_OF_COLUMNS(dayofyear)
SLUICE_OF_COLUMNS(weekofyear)
SLUICE_OF_COLUMNS(hour)
SLUICE_OF_COLUMNS(minute)
SLUICE_OF_COLUMNS(second)
SLUICE_OF_COLUMNS(last_day)
SLUICE_OF_COLUMNS(datediff)
SLUICE_OF_COLUMNS(months_between)
SLUICE_WITH_VALUES(to_date)
SLUICE_WITH_VALUES(to_timestamp)
SLUICE_WITH_VALUES(date_format)
SLUICE_WITH_VALUES(date_add)
SLUICE_WITH_VALUES(date_sub)
SLUICE_WITH_VALUES(add_months)
SLUICE_WITH_VALUES(unix_timestamp)
SLUICE_WITH_VALUES(from_unixtime)
SLUICE_WITH_VALUES(trunc)
SLUICE_OF_VALUES(current_date)
SLUICE_OF_VALUES(current_timestamp)
SLUICE_OF_VALUES(date_trunc)
SLUICE_WITH_VALUES(window)
SLUICE_WITH_VALUES(session_window)
SLUICE_OF_COLUMNS(window_time)

// Arrays, maps and generators.
SLUICE_OF_COLUMNS(array)
SLUICE_OF_COLUMNS(size)
SLUICE_OF_COLUMNS(array_distinct)
SLUICE_OF_COLUMNS(map_keys)
SLUICE_OF_COLUMNS(map_values)
SLUICE_OF_COLUMNS(transform)
SLUICE_OF_COLUMNS(filter)
SLUICE_OF_COLUMNS(exists)
SLUICE_OF_COLUMNS(forall)
SLUICE_OF_COLUMNS(aggregate)
SLUICE_OF_COLUMNS(zip_with)
SLUICE_OF_COLUMNS(to_json)
SLUICE_OF_COLUMNS(explode)
SLUICE_OF_COLUMNS(explode_outer)
SLUICE_OF_COLUMNS(posexplode)
SLUICE_WITH_VALUES(array_contains)
SLUICE_WITH_VALUES(array_join)
SLUICE_WITH_VALUES(sort_array)
SLUICE_WITH_VALUES(element_at)
SLUICE_WITH_VALUES(sequence)
SLUICE_WITH_VALUES(from_json)
SLUICE_WITH_VALUES(get_json_object)

#undef SLUICE_OF_COLUMNS
#undef SLUICE_WITH_VALUES
#undef SLUICE_OF_VALUES

template <std::convertible_to<Column>... Args>
[[nodiscard]] Column count_distinct(const Column& first, const Args&... others) {
  return count(first, others...).distinct();
}

template <std::convertible_to<Column>... Args>
[[nodiscard]] Column concat_ws(const Operand& separator, const Args&... parts) {
  return call_function("concat_ws", {separator.column(), Column(parts)...});
}

/// Spark's struct(), whose name C++ has taken.
[[nodiscard]] inline Column struct_of(const Columns& fields) { return call_function("struct", fields); }
[[nodiscard]] inline Column rand(std::int64_t seed) { return call_function("rand", {lit(seed)}); }
[[nodiscard]] inline Column randn(std::int64_t seed) { return call_function("randn", {lit(seed)}); }
[[nodiscard]] inline Column asc(const Column& key) { return key.asc(); }
[[nodiscard]] inline Column desc(const Column& key) { return key.desc(); }

}  // namespace sluice::sql
