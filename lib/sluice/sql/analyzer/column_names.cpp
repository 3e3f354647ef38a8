#include "sluice/sql/analyzer/column_names.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "sluice/base/overloaded.hpp"
#include "sluice/sql/analyzer/analyzer.hpp"
#include "sluice/sql/functions/coercion.hpp"

namespace sluice::sql {
namespace analyzer {
namespace {

namespace expr = syntax::expr;
using syntax::Expression;
using syntax::Names;

bool is_one_of(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, name) != names.end();
}

std::string spell_literal(const expr::Literal& literal) {
  if (literal.value.is_null()) return "NULL";
  if (literal.type.is(TypeId::binary))
    return fmt::format(
        "X'{:02X}'",
        fmt::join(std::vector<std::uint8_t>(literal.value.text().begin(), literal.value.text().end()), ""));
  std::string text = to_text(literal.value, literal.type, {});
  if (literal.type.is(TypeId::date) || literal.type.is_timestamp())
    return fmt::format("{} '{}'", literal.type.sql(), text);
  return literal.type.is(TypeId::interval) ? fmt::format("INTERVAL '{}'", text) : text;
}

/// Spark spells out the optional arguments of some functions.
void add_default_arguments(std::string_view function, Names& args) {
  static const std::unordered_map<std::string_view, Names> defaults{
      {"round", {"", "0"}},
      {"bround", {"", "0"}},
      {"substring", {"", "", "2147483647"}},
      {"substr", {"", "", "2147483647"}},
      {"split", {"", "", "-1"}},
      {"lpad", {"", "", " "}},
      {"rpad", {"", "", " "}},
      {"locate", {"", "", "1"}},
      {"position", {"", "", "1"}},
      {"regexp_extract", {"", "", "1"}},
      {"regexp_replace", {"", "", "", "1"}},
      {"sort_array", {"", "true"}},
      {"lag", {"", "1", "NULL"}},
      {"lead", {"", "1", "NULL"}},
      {"listagg", {"", "NULL"}},
      {"string_agg", {"", "NULL"}},
      {"percentile", {"", "", "1"}},
      {"percentile_approx", {"", "", "10000"}},
      {"approx_percentile", {"", "", "10000"}},
  };
  const auto found = defaults.find(function);
  while (found != defaults.end() && args.size() < found->second.size()) args.push_back(found->second[args.size()]);
}

class Speller {
 public:
  explicit Speller(const Spellings& spellings) : spellings_(spellings) {}

  std::string operator()(const Expression& expression) const {
    if (const auto found = spellings_.find(&expression); found != spellings_.end()) return found->second;
    const Names args = each(expression.args);
    return std::visit(
        Overloaded{
            [](const expr::Literal& literal) { return spell_literal(literal); },
            [](const expr::Column& column) { return fmt::to_string(fmt::join(column.name, ".")); },
            [](const expr::BoundColumn& column) { return fmt::to_string(fmt::join(column.name, ".")); },
            [](const expr::Star&) { return std::string("*"); },
            [&](const expr::Call& call) { return spell_call(call, expression, args); },
            [&](const expr::NamedArgument&) { return args[0]; },
            [&](const expr::Cast& cast) {
              return fmt::format("{}CAST({} AS {})", cast.is_try ? "TRY_" : "", args[0], cast.type.sql());
            },
            [&](const expr::Subscript&) { return fmt::format("{}[{}]", args[0], args[1]); },
            [&](const expr::Alias& alias) { return fmt::format("{} AS {}", args[0], fmt::join(alias.names, ", ")); },
            [&](const expr::Lambda& lambda) {
              return fmt::format("lambdafunction({}, {})", args[0],
                                 fmt::join(Names(lambda.parameters.size(), "namedlambdavariable()"), ", "));
            },
            [&](const expr::Subquery& subquery) {
              if (subquery.kind == expr::Subquery::Kind::in)
                return fmt::format("({} IN (listquery()))", fmt::join(args, ", "));
              return std::string(subquery.kind == expr::Subquery::Kind::exists ? "exists()" : "scalarsubquery()");
            },
            [&](const expr::Udf&) { return fmt::format("UDF({})", fmt::join(args, ", ")); }},
        expression.node);
  }

 private:
  [[nodiscard]] Names each(const syntax::Expressions& expressions) const {
    Names texts;
    texts.reserve(expressions.size());
    for (const syntax::ExpressionPtr& expression : expressions) texts.push_back((*this)(*expression));
    return texts;
  }

  [[nodiscard]] std::string spell_call(const expr::Call& call, const Expression& expression, Names args) const {
    if (!call.over)
      if (std::optional<std::string> text = spell_operator(call.name, expression, args)) return *std::move(text);
    if (args.size() == 1 && is_one_of(call.name, {"boolean", "tinyint", "smallint", "int", "bigint", "float", "double",
                                                  "decimal", "date", "timestamp", "binary", "string"}))
      return args[0];
    if (call.name == "count" && args == Names{"*"}) args = {"1"};
    add_default_arguments(call.name, args);
    const bool shouts =
        is_one_of(call.name, {"rank", "dense_rank", "percent_rank", "rlike", "sqrt",  "exp",  "ceil", "floor", "power",
                              "pow",  "sin",        "cos",          "tan",   "asin",  "acos", "atan", "atan2", "sinh",
                              "cosh", "tanh",       "log",          "log2",  "log10", "cbrt", "sec",  "csc",   "cot"});
    std::string text = fmt::format("{}({}{})", shouts ? upper_case(call.name) : call.name,
                                   call.distinct ? "DISTINCT " : "", fmt::join(args, ", "));
    if (!call.within_group.empty())
      text += fmt::format(" WITHIN GROUP (ORDER BY {})", spell_order(call.within_group, false));
    if (call.filter) text += fmt::format(" FILTER (WHERE {})", (*this)(*call.filter));
    if (call.over) text += fmt::format(" OVER ({})", spell_window(call.name, *call.over, args));
    return text;
  }

  static std::optional<std::string> spell_operator(const std::string& name, const Expression& expression,
                                                   const Names& args) {
    const std::size_t count = args.size();
    if (count == 1) {
      if (name == "not") return fmt::format("(NOT {})", args[0]);
      if (name == "negative") return fmt::format("(- {})", args[0]);
      if (name == "positive") return fmt::format("(+ {})", args[0]);
      if (name == "isnull") return fmt::format("({} IS NULL)", args[0]);
      if (name == "isnotnull") return fmt::format("({} IS NOT NULL)", args[0]);
      if (name == "~") return "~" + args[0];
    }
    if (count == 2) {
      if (is_one_of(name, {"=", "<=>", "<", "<=", ">", ">=", "+", "-", "*", "/", "%", "div", "&", "|", "^"}))
        return fmt::format("({} {} {})", args[0], name, args[1]);
      if (name == "!=") return fmt::format("(NOT ({} = {}))", args[0], args[1]);
      if (name == "like") return fmt::format("{} LIKE {}", args[0], args[1]);
      if (name == "extract") return fmt::format("extract({} FROM {})", args[0], args[1]);
    }
    if (count < 2) return {};
    if (name == "if") return fmt::format("(IF({}))", fmt::join(args, ", "));
    if (name == "in") return fmt::format("({} IN ({}))", args[0], fmt::join(std::span(args).subspan(1), ", "));
    if (name == "and" || name == "or") {
      std::string text = std::string(count - 1, '(') + args[0];
      for (const std::string& arg : std::span(args).subspan(1)) text += fmt::format(" {} {})", upper_case(name), arg);
      return text;
    }
    if (name != "case") return {};
    std::string text = "CASE";
    for (std::size_t i = 0; i + 1 < count; i += 2) text += fmt::format(" WHEN {} THEN {}", args[i], args[i + 1]);
    const auto* otherwise = expression.args.back()->as<expr::Literal>();
    return text + (otherwise != nullptr && otherwise->value.is_null() ? "" : " ELSE " + args.back()) + " END";
  }

  [[nodiscard]] std::string spell_order(const std::vector<syntax::SortOrder>& order, bool in_full) const {
    Names keys;
    for (const syntax::SortOrder& key : order) {
      std::string& text = keys.emplace_back((*this)(*key.expression));
      if (in_full || key.descending) text += key.descending ? " DESC" : " ASC";
      if (in_full) text += key.nulls_first ? " NULLS FIRST" : " NULLS LAST";
    }
    return fmt::to_string(fmt::join(keys, ", "));
  }

  [[nodiscard]] std::string spell_bound(const syntax::FrameBound& bound) const {
    using enum syntax::FrameBound::Kind;
    if (bound.kind == current_row) return "CURRENT ROW";
    return (bound.distance ? (*this)(*bound.distance) : "UNBOUNDED") +
           (bound.kind < current_row ? " PRECEDING" : " FOLLOWING");
  }

  [[nodiscard]] std::string spell_window(const std::string& function, const syntax::WindowSpec& window,
                                         const Names& args) const {
    std::string text;
    if (!window.partition.empty()) text += fmt::format("PARTITION BY {} ", fmt::join(each(window.partition), ", "));
    if (!window.order.empty()) text += fmt::format("ORDER BY {} ", spell_order(window.order, true));
    if (window.frame)
      return text + fmt::format("{} BETWEEN {} AND {}", window.frame->by_range ? "RANGE" : "ROWS",
                                spell_bound(window.frame->start), spell_bound(window.frame->end));
    if (function == "lag" || function == "lead")
      return text +
             fmt::format("ROWS BETWEEN {0}{1} FOLLOWING AND {0}{1} FOLLOWING", function == "lag" ? "-" : "", args[1]);
    if (window.order.empty()) return text + "ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING";
    const bool by_rows = is_one_of(function, {"row_number", "rank", "dense_rank", "percent_rank", "ntile"});
    return text + (by_rows ? "ROWS" : "RANGE") + " BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW";
  }

  const Spellings& spellings_;
};

}  // namespace

std::string spell(const Expression& expression, const Spellings& spellings) { return Speller(spellings)(expression); }

std::string column_name(const Expression& expression, const Spellings& spellings) {
  if (const auto* alias = expression.as<expr::Alias>()) return alias->names.front();
  if (const auto* column = expression.as<expr::BoundColumn>()) return column->name.back();
  if (const auto* column = expression.as<expr::Column>();
      column != nullptr && !spell(expression, spellings).ends_with("()"))
    return column->name.back();
  if (expression.as<expr::Cast>() != nullptr) {
    const Expression& operand = *expression.args[0];
    const bool is_column = operand.as<expr::Column>() != nullptr || operand.as<expr::BoundColumn>() != nullptr;
    if (is_column && spell(operand, spellings) == column_name(operand, spellings)) return spell(operand, spellings);
  }
  return spell(expression, spellings);
}

}  // namespace analyzer

std::string column_name(const syntax::Expression& expression) { return analyzer::column_name(expression, {}); }

}  // namespace sluice::sql
