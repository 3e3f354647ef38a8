#include "sluice/sql/plan/describe.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "sluice/base/overloaded.hpp"
#include "sluice/sql/foreign/foreign_function.hpp"
#include "sluice/sql/functions/coercion.hpp"
#include "sluice/sql/plan/transform.hpp"
#include "sluice/sql/sources/table.hpp"

namespace sluice::sql {
namespace {

/// As Spark's, so that a wide plan stays readable.
constexpr std::size_t kMostListed = 25;

template <class Items, class Describe>
std::string listed(const Items& items, Describe describe_one, std::string_view separator = ", ") {
  std::string text;
  for (std::size_t count = 0; const auto& item : items) {
    if (count > 0) text += separator;
    if (count == kMostListed) return text + fmt::format("... {} more", items.size() - count);
    text += describe_one(item);
    ++count;
  }
  return text;
}

std::string describe_pointer(const ExprPtr& expr) { return describe(*expr); }
std::string label(const Attribute& attribute) { return fmt::format("{}#{}", attribute.name, attribute.id); }

std::string describe_call(const Expr& call) {
  if (call.name == "cast" || call.name == "try_cast")
    return fmt::format("{}({} as {})", call.name, describe(*call.args[0]), call.type.name());
  if (call.name == "get_field")
    return describe(*call.args[0]) + "." +
           call.args[0]->type.fields()[static_cast<std::size_t>(call.value.integer())].name;
  if (is_foreign_call(call) || call.name == kForeignAggregate)
    return fmt::format("{}({})", ForeignFunction::of(call.value)->name, describe(call.args));
  if (call.name == "in")
    return fmt::format("{} IN ({})", describe(*call.args[0]),
                       listed(std::span(call.args).subspan(1), describe_pointer));
  const bool infix =
      call.name == "and" || call.name == "or" || call.name.front() < 'A' || call.name == "^" || call.name == "|";
  if (infix && call.args.size() > 1)
    return "(" + listed(call.args, describe_pointer, " " + upper_case(call.name) + " ") + ")";
  return fmt::format("{}({})", call.name, describe(call.args));
}

std::string describe_window(const node::Window& window) {
  const auto call = [](const WindowCall& each) { return describe(*each.call) + " AS " + label(each.attribute); };
  return fmt::format("Window [{}], [{}], [{}]", listed(window.calls, call), describe(window.partition),
                     describe(window.order));
}

void add_lines(const Plan& plan, unsigned depth, std::vector<TreeLine>& lines) {
  lines.push_back({depth, describe_node(plan)});
  for_each_expr(plan.node, [&](const ExprPtr& expr) {
    for_each_node(expr, [&](const ExprPtr& part) {
      if (!part->query) return;
      lines.push_back({depth + 1, "Subquery " + part->name});
      add_lines(*part->query, depth + 2, lines);
    });
  });
  for (const PlanPtr& input : plan.inputs) add_lines(*input, depth + 1, lines);
}

}  // namespace

std::string describe(const Expr& expr) {
  switch (expr.kind) {
    case Expr::Kind::column:
      return label(attribute_of(expr));
    case Expr::Kind::literal:
      return expr.value.is_null() ? "null" : to_text(expr.value, expr.type, {});
    case Expr::Kind::call:
      return describe_call(expr);
    case Expr::Kind::lambda:
      return fmt::format("({}) -> {}", listed(std::span(expr.args).subspan(1), describe_pointer),
                         describe(*expr.args[0]));
    default:
      return fmt::format("{}-subquery({})", expr.name, describe(expr.args));
  }
}

std::string describe(const Exprs& exprs) { return listed(exprs, describe_pointer); }

std::string describe(std::span<const SortKey> keys) {
  return listed(keys, [](const SortKey& key) {
    return fmt::format("{} {} NULLS {}", describe(*key.expr), key.descending ? "DESC" : "ASC",
                       key.nulls_first ? "FIRST" : "LAST");
  });
}

std::string describe(std::span<const NamedExpr> columns) {
  return listed(columns, [](const NamedExpr& column) {
    return (column.expr->id == column.attribute.id ? "" : describe(*column.expr) + " AS ") + label(column.attribute);
  });
}

std::string describe(std::span<const Attribute> attributes) { return listed(attributes, label); }

std::string describe(const Aggregation& aggregation) {
  return fmt::format("{}({}{}){}", aggregation.call->name, aggregation.distinct ? "distinct " : "",
                     aggregation.call->args.empty() ? "1" : describe(aggregation.call->args),
                     aggregation.filter ? " FILTER (WHERE " + describe(*aggregation.filter) + ")" : "");
}

std::string_view name_of(JoinType type) {
  return std::to_array<std::string_view>({"Inner", "LeftOuter", "RightOuter", "FullOuter", "LeftSemi", "LeftAnti",
                                          "ExistenceJoin", "LeftSingle"})[static_cast<std::size_t>(type)];
}

std::string describe_node(const Plan& plan) {
  const auto with_output = [&plan](const std::string& name) {
    return fmt::format("{} [{}]", name, describe(plan.output));
  };
  return std::visit(
      Overloaded{
          [&](const node::Scan& scan) { return with_output("Relation " + scan.table->name()); },
          [&](const node::Values& values) {
            return with_output("LocalRelation") + fmt::format(", {} row(s)", values.rows.size());
          },
          [](const node::Project& project) { return fmt::format("Project [{}]", describe(project.columns)); },
          [](const node::Filter& filter) { return "Filter " + describe(*filter.condition); },
          [](const node::Aggregate& aggregate) {
            const auto one = [](const Aggregation& each) { return describe(each) + " AS " + label(each.attribute); };
            return fmt::format("Aggregate [{}], [{}]", describe(aggregate.keys), listed(aggregate.aggregations, one));
          },
          [&](const node::Expand& expand) {
            const auto one = [](const Exprs& row) { return "[" + describe(row) + "]"; };
            return with_output(fmt::format("Expand [{}],", listed(expand.projections, one)));
          },
          [](const node::Join& join) {
            return fmt::format("{}Join {}{}", join.lateral ? "Lateral" : "", name_of(join.type),
                               join.condition ? ", " + describe(*join.condition) : "");
          },
          [](const node::Sort& sort) {
            return fmt::format("Sort [{}], {}{}", describe(sort.keys), sort.global,
                               sort.limit ? fmt::format(", limit {}", *sort.limit) : "");
          },
          [](const node::Limit& limit) {
            return fmt::format("{}Limit {}{}", limit.per_partition ? "Local" : "Global",
                               limit.count ? fmt::to_string(*limit.count) : "all",
                               limit.offset > 0 ? fmt::format(", offset {}", limit.offset) : "");
          },
          [&](const node::Union&) { return with_output("Union"); },
          [](const node::Window& window) { return describe_window(window); },
          [](const node::Generate& generate) {
            return fmt::format("Generate {}, {}[{}]", describe(*generate.rows), generate.outer ? "outer, " : "",
                               describe(generate.made));
          },
          [](const node::Sample& sample) {
            return fmt::format("Sample {}, {}, {}, {}", sample.low, sample.high, sample.with_replacement, sample.seed);
          },
          [](const node::Repartition& repartition) {
            const auto kinds =
                std::to_array<std::string_view>({"Repartition", "RepartitionByHash", "RepartitionByRange", "Coalesce"});
            return fmt::format("{} [{}]{}", kinds[static_cast<std::size_t>(repartition.kind)],
                               describe(repartition.keys),
                               repartition.partitions ? fmt::format(", {}", *repartition.partitions) : "");
          },
          [&](const node::Reuse& reuse) { return with_output(fmt::format("Reuse {}", reuse.id)); },
          [&](const node::Recursion& recursion) { return with_output(fmt::format("UnionLoop {}", recursion.id)); },
          [&](const node::LastLevel& level) { return with_output(fmt::format("UnionLoopRef {}", level.id)); },
          [&](const node::Custom& custom) { return with_output(custom.transform->name()); },
          [](const node::Watermark& watermark) {
            return fmt::format("EventTimeWatermark {}, {} ms", describe(Exprs{watermark.time}), watermark.delay / 1000);
          },
      },
      plan.node);
}

std::string describe(const Plan& plan) {
  std::vector<TreeLine> lines;
  add_lines(plan, 0, lines);
  return draw_tree(lines);
}

std::string draw_tree(std::span<const TreeLine> lines) {
  // From the end, so that it is known of each depth whether more is to come at it.
  std::vector<std::string> drawn;
  std::vector<bool> continues;
  for (const TreeLine& line : std::views::reverse(lines)) {
    continues.resize(line.depth + 1);
    std::string& text = drawn.emplace_back();
    for (unsigned depth = 1; depth < line.depth; ++depth) text += continues[depth] ? ":  " : "   ";
    if (line.depth > 0) text += continues[line.depth] ? ":- " : "+- ";
    text += line.text + '\n';
    continues[line.depth] = true;
  }
  return fmt::to_string(fmt::join(drawn.rbegin(), drawn.rend(), ""));
}

}  // namespace sluice::sql
