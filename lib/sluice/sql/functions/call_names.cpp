#include "sluice/sql/functions/call_names.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <unordered_map>

namespace sluice::sql {
namespace {

using ArgumentTexts = std::vector<std::string>;

/// How the calls of a function differ from "name(arguments)".
struct Naming {
  std::string_view name = {};
  /// Of the arguments from `first_default` on, which are spelt out if they were left out.
  std::size_t first_default = 0;
  std::vector<std::string_view> defaults = {};
  /// Later arguments are settings, and are not shown.
  std::size_t most_shown = std::string::npos;
  /// For a call that has so many arguments by then, a format of them.
  std::pair<std::size_t, std::string_view> form = {};
};

using Namings = std::unordered_map<std::string_view, Naming>;

void add_other_names(Namings& namings) {
  for (const auto& [function, name] : {std::pair{"array_agg", "collect_list"},
                                       {"curdate", "current_date"},
                                       {"current_database", "current_schema"},
                                       {"dateadd", "date_add"},
                                       {"random", "rand"},
                                       {"to_varchar", "to_char"}})
    namings[function].name = name;
}

void add_default_arguments(Namings& namings) {
  const auto add = [&namings](std::initializer_list<std::string_view> functions, std::size_t first,
                              const std::vector<std::string_view>& defaults) {
    for (const std::string_view function : functions) {
      namings[function].first_default = first;
      namings[function].defaults = defaults;
    }
  };
  constexpr std::string_view kPattern = "yyyy-MM-dd HH:mm:ss";
  add({"aes_encrypt"}, 2, {"GCM", "DEFAULT", "", ""});
  add({"aes_decrypt", "try_aes_decrypt"}, 2, {"GCM", "DEFAULT", ""});
  add({"aggregate", "reduce"}, 3, {"lambdafunction(namedlambdavariable(), namedlambdavariable())"});
  add({"approx_percentile", "percentile_approx"}, 2, {"10000"});
  add({"approx_top_k"}, 1, {"5", "10000"});
  add({"array_sort"}, 1,
      {"lambdafunction((IF(((namedlambdavariable() IS NULL) AND (namedlambdavariable() IS NULL)), 0, "
       "(IF((namedlambdavariable() IS NULL), 1, (IF((namedlambdavariable() IS NULL), -1, "
       "(IF((namedlambdavariable() < namedlambdavariable()), -1, "
       "(IF((namedlambdavariable() > namedlambdavariable()), 1, 0)))))))))), "
       "namedlambdavariable(), namedlambdavariable())"});
  add({"bround", "round"}, 1, {"0"});
  add({"from_unixtime", "to_unix_timestamp"}, 1, {kPattern});
  add({"lag", "lead"}, 1, {"1", "NULL"});
  add({"listagg", "string_agg"}, 1, {"NULL"});
  add({"locate", "position", "percentile", "regexp_extract", "regexp_extract_all"}, 2, {"1"});
  add({"lpad", "rpad"}, 2, {" "});
  add({"make_dt_interval"}, 0, {"0", "0", "0", "0.000000"});
  add({"make_interval", "try_make_interval"}, 0, {"0", "0", "0", "0", "0", "0", "0.000000"});
  add({"make_ym_interval"}, 0, {"0", "0"});
  add({"mask"}, 1, {"X", "x", "n", "NULL"});
  add({"months_between"}, 2, {"true"});
  add({"ntile"}, 0, {"1"});
  add({"overlay"}, 3, {"-1"});
  add({"regexp_instr"}, 2, {"0"});
  add({"regexp_replace"}, 3, {"1"});
  add({"replace"}, 2, {""});
  add({"sort_array"}, 1, {"true"});
  add({"split"}, 2, {"-1"});
  add({"str_to_map"}, 1, {",", ":"});
  add({"substr", "substring"}, 2, {"2147483647"});
  add({"unix_timestamp"}, 0, {"current_timestamp()", kPattern});
}

void add_hidden_arguments(Namings& namings) {
  for (const std::string_view function : {"dense_rank", "percent_rank", "rank", "uuid"})
    namings[function].most_shown = 0;
  for (const std::string_view function :
       {"any_value", "approx_count_distinct", "first", "first_value", "from_csv", "from_json", "last", "last_value",
        "mode", "schema_of_csv", "schema_of_json", "shuffle", "to_csv", "to_json"})
    namings[function].most_shown = 1;
  namings["ilike"].most_shown = 2;
  namings["try_make_timestamp"].most_shown = 6;
}

void add_forms(Namings& namings) {
  const auto add = [&namings](std::initializer_list<std::string_view> functions, std::size_t count,
                              std::string_view format) {
    for (const std::string_view function : functions) namings[function].form = {count, format};
  };
  add({"bigint", "binary", "boolean", "date", "decimal", "double", "float", "int", "smallint", "string", "timestamp",
       "tinyint"},
      1, "{0}");
  add({"-"}, 1, "(- {0})");
  add({"positive"}, 1, "(+ {0})");
  add({"~"}, 1, "~{0}");
  add({"not", "!"}, 1, "(NOT {0})");
  add({"isnull", "isunknown"}, 1, "({0} IS NULL)");
  add({"isnotnull"}, 1, "({0} IS NOT NULL)");
  add({"=="}, 2, "({0} = {1})");
  add({"!=", "<>"}, 2, "(NOT ({0} = {1}))");
  add({"if"}, 3, "(IF({0}, {1}, {2}))");
  add({"assert_true"}, 1, "assert_true({0}, '{0}' is not true!)");
  add({"raise_error"}, 1, "raise_error(USER_RAISED_EXCEPTION, map(errorMessage, {0}))");
  add({"ceil"}, 1, "CEIL({0})");
  add({"floor"}, 1, "FLOOR({0})");
  add({"log"}, 1, "LOG(E(), {0})");
  add({"convert_timezone"}, 2, "convert_timezone(current_timezone(), {0}, {1})");
  add({"extract"}, 2, "extract({0} FROM {1})");
  add({"datepart"}, 2, "datepart({0} FROM {1})");
  add({"trim"}, 2, "TRIM(BOTH {0} FROM {1})");
  add({"ltrim"}, 2, "TRIM(LEADING {0} FROM {1})");
  add({"rtrim"}, 2, "TRIM(TRAILING {0} FROM {1})");
}

const Naming& naming_of(std::string_view function) {
  static const Namings namings = [] {
    Namings all{{"", {}}};
    add_other_names(all);
    add_default_arguments(all);
    add_hidden_arguments(all);
    add_forms(all);
    return all;
  }();
  return namings.at(namings.contains(function) ? function : "");
}

bool is_among(std::string_view function, std::initializer_list<std::string_view> functions) {
  return std::ranges::contains(functions, function);
}

bool is_in_capitals(std::string_view function) {
  return is_among(function,
                  {"acos",        "acosh", "asin",         "asinh",  "atan",    "atan2",   "atanh",
                   "cbrt",        "cos",   "cosh",         "cot",    "csc",     "degrees", "dense_rank",
                   "e",           "exp",   "expm1",        "hypot",  "log",     "log10",   "log1p",
                   "log2",        "pi",    "percent_rank", "power",  "radians", "rank",    "regexp",
                   "regexp_like", "rlike", "sec",          "signum", "sin",     "sinh",    "spark_partition_id",
                   "sqrt",        "tan",   "tanh"});
}

std::string case_name(const ArgumentTexts& args) {
  std::string text = "CASE";
  for (std::size_t i = 0; i + 1 < args.size(); i += 2) text += fmt::format(" WHEN {} THEN {}", args[i], args[i + 1]);
  return text + (args.size() % 2 == 0 ? "" : " ELSE " + args.back()) + " END";
}

/// Nothing unless the function stands between or around its arguments, of which there is at least one.
std::optional<std::string> operator_name(std::string_view function, const ArgumentTexts& args) {
  const auto rest = std::span(args).subspan(1);
  if (function == "case" || function == "when") return case_name(args);
  if (function == "in") return fmt::format("({} IN ({}))", args[0], fmt::join(rest, ", "));
  if (rest.empty()) return {};
  if (function == "like")
    return fmt::format("{} LIKE {}", args[0], args[1]) +
           (rest.size() == 1 || args[2] == "\\" ? "" : fmt::format(" ESCAPE '{}'", args[2]));
  if (!is_among(function, {"and", "or", "=", "<=>", "<", "<=", ">", ">=", "+",  "-",
                           "*",   "/",  "%", "div", "&", "|",  "^", "<<", ">>", ">>>"}))
    return {};
  const std::string symbol = function == "div" ? "div" : upper_case(function);
  std::string text = std::string(rest.size(), '(') + args[0];
  for (const std::string& arg : rest) text += fmt::format(" {} {})", symbol, arg);
  return text;
}

bool is_moment(const Type& type) { return type.is(TypeId::date) || type.is_timestamp(); }
bool is_duration(const Type& type) { return type.is_ansi_interval() || type.is(TypeId::interval); }

/// Of `moment + step` or `moment - step`.
std::optional<std::string> step_name(std::string_view sign, const ArgumentTexts& args, const Type& moment,
                                     const Type& step) {
  if (moment.is(TypeId::date) && step.is_integer())
    return fmt::format("date_{}({}, {})", sign == "+" ? "add" : "sub", args[0], args[1]);
  if (moment.is(TypeId::date) && step == Type::interval(IntervalUnit::day, IntervalUnit::day)) {
    const std::string days = fmt::format("extractansiintervaldays({})", args[1]);
    return fmt::format("date_add({}, {})", args[0], sign == "+" ? days : call_name("-", {days}));
  }
  if (is_moment(moment) && step.is(TypeId::null) && sign == "+") return fmt::format("{} + {}", args[0], args[1]);
  if (!is_duration(step) || is_duration(moment) || moment.is(TypeId::null)) return {};
  return fmt::format("{} {} {}", args[0], sign, args[1]);
}

std::optional<std::string> temporal_operator_name(std::string_view symbol, ArgumentTexts args, Type left, Type right) {
  const bool is_turned = symbol == "+" ? is_moment(right) || (is_duration(left) && right.is(TypeId::string))
                                       : symbol == "*" && is_duration(right);
  if (is_turned) {
    std::swap(args[0], args[1]);
    std::swap(left, right);
  }
  if (symbol == "+" || symbol == "-") return step_name(symbol, args, left, right);
  if (left.is(TypeId::interval)) return call_name(symbol == "*" ? "multiply_interval" : "divide_interval", args);
  return call_name(symbol, args);
}

}  // namespace

std::string call_name(std::string_view function, ArgumentTexts args, bool distinct) {
  if (!args.empty())
    if (std::optional<std::string> text = operator_name(function, args)) return *std::move(text);
  const Naming& naming = naming_of(function);
  args.resize(std::min(args.size(), naming.most_shown));
  while (args.size() >= naming.first_default && args.size() < naming.first_default + naming.defaults.size())
    args.emplace_back(naming.defaults[args.size() - naming.first_default]);
  if (const auto [count, format] = naming.form; !format.empty() && count == args.size()) {
    args.resize(3);
    return fmt::format(fmt::runtime(format), args[0], args[1], args[2]);
  }
  const std::string name =
      is_in_capitals(function) ? upper_case(function) : std::string(naming.name.empty() ? function : naming.name);
  return fmt::format("{}({}{})", name, distinct ? "DISTINCT " : "", fmt::join(args, ", "));
}

bool is_named_by_types(std::string_view function, std::span<const Type> types) {
  if (is_among(function, {"from_json", "lpad", "rpad", "to_char", "to_varchar"})) return true;
  return is_among(function, {"+", "-", "*", "/"}) && types.size() == 2 &&
         std::ranges::any_of(types, [](const Type& type) { return is_moment(type) || is_duration(type); });
}

std::optional<std::string> typed_call_name(std::string_view function, ArgumentTexts args, std::span<const Type> types,
                                           const Type& result) {
  if (function == "from_json") return result.is(TypeId::map) ? std::optional<std::string>("entries") : std::nullopt;
  if (function == "lpad" || function == "rpad") {
    if (args.size() == 2 && result.is(TypeId::binary)) args.emplace_back("X'00'");
    return call_name(function, std::move(args));
  }
  if (function.starts_with("to_")) return call_name(is_moment(types[0]) ? "date_format" : function, std::move(args));
  return temporal_operator_name(function, std::move(args), types[0], types[1]);
}

}  // namespace sluice::sql
