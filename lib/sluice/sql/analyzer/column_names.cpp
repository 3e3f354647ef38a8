#include "sluice/sql/analyzer/column_names.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "sluice/base/overloaded.hpp"
#include "sluice/sql/analyzer/analyzer.hpp"
#include "sluice/sql/analyzer/named_arguments.hpp"
#include "sluice/sql/foreign/foreign_function.hpp"
#include "sluice/sql/functions/call_names.hpp"
#include "sluice/sql/functions/coercion.hpp"

namespace sluice::sql {
namespace analyzer {
namespace {

namespace expr = syntax::expr;
using syntax::Expression;
using syntax::Names;

bool is_one_of(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::contains(names, name);
}

std::string spell_literal(const expr::Literal& literal, const Environment& environment = {}) {
  if (literal.value.is_null()) return "NULL";
  if (literal.type.is(TypeId::binary))
    return fmt::format(
        "X'{:02X}'",
        fmt::join(std::vector<std::uint8_t>(literal.value.text().begin(), literal.value.text().end()), ""));
  std::string text = to_text(literal.value, literal.type, environment);
  if (literal.type.is(TypeId::date) || literal.type.is_timestamp())
    return fmt::format("{} '{}'", literal.type.sql(), text);
  return literal.type.is(TypeId::interval) ? fmt::format("INTERVAL '{}'", text) : text;
}

std::string negated(const std::string& number) {
  return number == "0" ? number : number.starts_with('-') ? number.substr(1) : "-" + number;
}

bool is_true(const Expression& expression) {
  const auto* literal = expression.as<expr::Literal>();
  return literal != nullptr && literal->type.is(TypeId::boolean) && !literal->value.is_null() &&
         literal->value.boolean();
}

/// Spark makes one call of a chain of changes to a struct, and shows no field's name.
std::string with_update(const std::string& base, std::string_view update) {
  if (!base.starts_with("update_fields(") || !base.ends_with("))"))
    return fmt::format("update_fields({}, {})", base, update);
  return fmt::format("{}, {})", std::string_view(base).substr(0, base.size() - 1), update);
}

std::string spell_update(const std::string& base, std::string_view path, std::string_view update) {
  const std::size_t dot = path.find('.', path.starts_with('`') ? path.find('`', 1) : 0);
  if (dot == std::string_view::npos) return with_update(base, update);
  const std::string inner = spell_update(fmt::format("{}.{}", base, path.substr(0, dot)), path.substr(dot + 1), update);
  return with_update(base, fmt::format("WithField({})", inner));
}

std::string spell_updates(const std::string& function, const Names& args) {
  if (function == "with_field") return spell_update(args[0], args[1], fmt::format("WithField({})", args[2]));
  std::string text = args[0];
  for (const std::string& path : std::span(args).subspan(1)) text = spell_update(text, path, "dropfield()");
  return text;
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
              if (cast.type.is_nested()) return args[0];
              return fmt::format("{}CAST({} AS {})", cast.is_try ? "TRY_" : "", args[0], cast.type.sql());
            },
            [&](const expr::Subscript&) { return fmt::format("{}[{}]", args[0], args[1]); },
            [&](const expr::Alias& alias) { return fmt::format("{} AS {}", args[0], fmt::join(alias.names, ", ")); },
            [&](const expr::UpdateField& update) {
              return spell_update(args[0], fmt::to_string(fmt::join(update.path, ".")),
                                  args.size() == 1 ? "dropfield()" : "WithField(" + args[1] + ")");
            },
            [&](const expr::Lambda& lambda) {
              return fmt::format("lambdafunction({}, {})", args[0],
                                 fmt::join(Names(lambda.parameters.size(), "namedlambdavariable()"), ", "));
            },
            [&](const expr::Subquery& subquery) {
              if (subquery.kind == expr::Subquery::Kind::in)
                return fmt::format("({} IN (listquery()))", fmt::join(args, ", "));
              return std::string(subquery.kind == expr::Subquery::Kind::exists ? "exists()" : "scalarsubquery()");
            },
            [&](const expr::Udf& udf) {
              const std::optional<ForeignFunction> foreign = ForeignFunction::of(udf.payload);
              Names written = args;
              for (std::size_t i = 0; i < args.size(); ++i)
                if (const auto* named = expression.args[i]->as<expr::NamedArgument>())
                  written[i] = named->name + " => " + args[i];
              return fmt::format("{}({})", foreign ? foreign->name : "UDF", fmt::join(written, ", "));
            }},
        expression.node);
  }

  [[nodiscard]] Names each(const syntax::Expressions& expressions) const {
    Names texts;
    texts.reserve(expressions.size());
    for (const syntax::ExpressionPtr& expression : expressions) texts.push_back((*this)(*expression));
    return texts;
  }

 private:
  [[nodiscard]] std::string spell_call(const expr::Call& call, const Expression& expression, Names args) const {
    if (call.name == "window" || call.name == "session_window") return call.name;
    if ((call.name == "with_field" && args.size() == 3) || (call.name == "drop_fields" && !args.empty()))
      return spell_updates(call.name, args);
    if (call.name == "mask") args = each(by_position(call.name, expression.args));
    if (call.name == "count" && args == Names{"*"}) args = {"1"};
    std::string text = call.name == "mode" ? spell_mode(call, expression, args) : spell_ordered(call, args);
    if (call.name == "nth_value" && call.ignore_nulls.value_or(false)) text += " ignore nulls";
    if (call.name == kForeignAggregate && !args.empty()) text = args[0];
    if (call.filter) text += fmt::format(" FILTER (WHERE {})", (*this)(*call.filter));
    if (call.over) text += fmt::format(" OVER ({})", spell_window(call.name, *call.over, args));
    return text;
  }

  [[nodiscard]] std::string spell_ordered(const expr::Call& call, const Names& args) const {
    if (call.within_group.empty()) return call_name(call.name, args, call.distinct);
    const bool is_list = is_one_of(call.name, {"listagg", "string_agg"});
    return fmt::format("{} WITHIN GROUP (ORDER BY {})", call_name(is_list ? "listagg" : call.name, args, call.distinct),
                       spell_order(call.within_group, is_list));
  }

  /// Spark shows the opposite of the order that breaks ties.
  [[nodiscard]] std::string spell_mode(const expr::Call& call, const Expression& expression, const Names& args) const {
    std::vector<syntax::SortOrder> order = call.within_group;
    if (args.size() == 2 && is_true(*expression.args[1])) order = {{expression.args[0]}};
    if (order.empty()) return call_name(call.name, args, call.distinct);
    order[0].descending = !order[0].descending;
    return fmt::format("mode() WITHIN GROUP (ORDER BY {})", spell_order(order, false));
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
    // A DataFrame's frame, unlike one in SQL, has signed distances.
    if (bound.kind == preceding && !bound.distance->offset) return negated((*this)(*bound.distance)) + " FOLLOWING";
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
    if (function == "lag" || function == "lead") {
      const std::string rows = args.size() > 1 ? args[1] : "1";
      return text +
             fmt::format("ROWS BETWEEN {0} FOLLOWING AND {0} FOLLOWING", function == "lag" ? negated(rows) : rows);
    }
    if (window.order.empty()) return text + "ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING";
    const bool by_rows = is_one_of(function, {"row_number", "rank", "dense_rank", "percent_rank", "ntile"});
    return text + (by_rows ? "ROWS" : "RANGE") + " BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW";
  }

  const Spellings& spellings_;
};

}  // namespace

std::string spell(const Expression& expression, const Spellings& spellings) { return Speller(spellings)(expression); }

void spell_in_zone(const Expression& literal, const Environment& environment, Spellings& spellings) {
  const auto& constant = std::get<expr::Literal>(literal.node);
  if (constant.type.is(TypeId::timestamp)) spellings[&literal] = spell_literal(constant, environment);
}

void spell_by_types(const Expression& call, const Exprs& args, const Type& result, Spellings& spellings) {
  const std::string& function = std::get<expr::Call>(call.node).name;
  const auto types = std::ranges::to<std::vector>(args | std::views::transform(&Expr::type));
  if (types.size() != call.args.size() || !is_named_by_types(function, types)) return;
  if (std::optional<std::string> text = typed_call_name(function, Speller(spellings).each(call.args), types, result))
    spellings[&call] = *std::move(text);
}

std::string column_name(const Expression& expression, const Spellings& spellings) {
  if (const auto* alias = expression.as<expr::Alias>()) return alias->names.front();
  if (const auto* column = expression.as<expr::BoundColumn>()) return column->name.back();
  if (const auto* column = expression.as<expr::Column>();
      column != nullptr && !spell(expression, spellings).ends_with("()"))
    return column->name.back();
  if (expression.as<expr::Cast>() != nullptr) {
    const Expression& operand = *expression.args[0];
    if (operand.as<expr::Alias>() != nullptr) return column_name(operand, spellings);
    const bool is_column = operand.as<expr::Column>() != nullptr || operand.as<expr::BoundColumn>() != nullptr;
    if (is_column && spell(operand, spellings) == column_name(operand, spellings)) return spell(operand, spellings);
  }
  return spell(expression, spellings);
}

}  // namespace analyzer

std::string column_name(const syntax::Expression& expression) { return analyzer::column_name(expression, {}); }

}  // namespace sluice::sql
