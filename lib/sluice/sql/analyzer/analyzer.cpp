#include "sluice/sql/analyzer/analyzer.hpp"

#include <fmt/format.h>

#include "sluice/base/overloaded.hpp"
#include "sluice/sql/analyzer/selection.hpp"

namespace sluice::sql {
namespace analyzer {
namespace {

constexpr unsigned kMostDepth = 2000;
constexpr unsigned kDepthOfSubquery = 10;
constexpr std::size_t kMostOperators = 20'000;
constexpr std::size_t kMostCopiedOperators = 200'000;

[[noreturn]] void fail_size(const std::string& excess) {
  fail("FAILED_TO_PARSE_TOO_COMPLEX", fmt::format("{}; store a part of it in a table", excess));
}

void count_operators(const Plan& plan, unsigned depth, std::size_t& count) {
  if (depth > kMostDepth) fail_size(fmt::format("the relation has over {} operators on top of each other", kMostDepth));
  if (++count > kMostOperators) fail_size(fmt::format("the relation comes to over {} operators", kMostOperators));
  for (const PlanPtr& input : plan.inputs) count_operators(*input, depth + 1, count);
  for_each_expr(plan.node, [&](const ExprPtr& expr) {
    for_each_node(expr, [&](const ExprPtr& part) {
      if (part->query) count_operators(*part->query, depth + kDepthOfSubquery, count);
    });
  });
}

Analyzed analyze_select(Analysis& analysis, const rel::Select& select, const Analyzed& input) {
  Selection selection(analysis, input);
  if (select.group_by) selection.find_time_window(*select.group_by);
  for (const syntax::ExpressionPtr& item : select.items) selection.add(item);
  return selection.finish(select);
}

}  // namespace

void check_size(Analysis& analysis, const PlanPtr& plan, bool is_copied) {
  std::size_t count = 0;
  count_operators(*plan, 0, count);
  if (is_copied) analysis.copied_nodes += count;
  if (analysis.copied_nodes > kMostCopiedOperators)
    fail_size(fmt::format("the query's views and CTEs come to over {} operators", kMostCopiedOperators));
}

Analyzed analyze_relation(Analysis& analysis, const syntax::Relation& relation) {
  const std::vector<syntax::RelationPtr>& inputs = relation.inputs;
  const auto input = [&] { return analyze_relation(analysis, *inputs[0]); };
  const Overloaded analyze_node{
      [&](const rel::Table& node) { return analyze_table(analysis, node); },
      [&](const rel::Resolved& node) { return analyze_frame(analysis, *node.frame); },
      [](const rel::OneRow&) { return Analyzed{one_row(), share({})}; },
      [&](const rel::Values& node) { return analyze_values(analysis, node); },
      [&](const rel::TableFunction& node) { return analyze_table_function(analysis, node); },
      [&](const rel::Alias& node) { return analyze_alias(analysis, node, *inputs[0]); },
      [&](const rel::Select& node) { return analyze_select(analysis, node, input()); },
      [&](const rel::Filter& node) { return analyze_filter(analysis, node, input()); },
      [&](const rel::Join& node) { return analyze_join(analysis, node, *inputs[0], *inputs[1]); },
      [&](const rel::SetOperation& node) { return analyze_set_operation(analysis, node, inputs); },
      [&](const rel::Sort& node) { return analyze_sort(analysis, node, input()); },
      [&](const rel::Limit& node) { return analyze_limit(analysis, node, input()); },
      [&](const rel::Repartition& node) { return analyze_repartition(analysis, node, input()); },
      [&](const rel::Sample& node) { return analyze_sample(analysis, node, input()); },
      [&](const rel::Hint& node) { return analyze_hint(analysis, node, *inputs[0]); },
      [&](const rel::With& node) { return analyze_with(analysis, node, *inputs[0]); },
      [&](const rel::LateralView& node) { return analyze_lateral_view(analysis, node, input()); },
      [&](const rel::Pivot& node) { return analyze_pivot(analysis, node, input()); },
      [&](const rel::Unpivot& node) { return analyze_unpivot(analysis, node, input()); },
      [&](const rel::WithColumns& node) { return analyze_with_columns(analysis, node, input()); },
      [&](const rel::Drop& node) { return analyze_drop(analysis, node, input()); },
      [&](const rel::Rename& node) { return analyze_rename(analysis, node, input()); },
      [&](const rel::DropDuplicates& node) { return analyze_drop_duplicates(analysis, node, input()); }};
  return at(relation.offset, [&] { return std::visit(analyze_node, relation.node); });
}

}  // namespace analyzer

AnalyzedPtr analyze(const syntax::RelationPtr& query, Catalog& catalog, const Environment& environment) {
  analyzer::Analysis analysis{catalog, environment};
  Analyzed analyzed = analyzer::analyze_relation(analysis, *query);
  analyzed.lineage = std::make_shared<const analyzer::Lineage>(std::move(analysis.lineage));
  analyzed.version = analysis.version;
  return std::make_shared<const Analyzed>(std::move(analyzed));
}

ExprPtr analyze(const syntax::ExpressionPtr& expression, const AnalyzedPtr& input, Catalog& catalog,
                const Environment& environment) {
  analyzer::Analysis analysis{catalog, environment};
  const analyzer::ScopePtr scope =
      input ? analyzer::share({analyzer::analyze_frame(analysis, *input).scope->columns}) : nullptr;
  analyzer::Binder binder(analysis, analyzer::Binder::Clause::select, scope);
  ExprPtr bound = binder.bind(*expression);
  analyzer::at(expression->offset, [&binder] { binder.require_scalar("this expression"); });
  return bound;
}

AnalyzedPtr analyzed_of(PlanPtr plan, syntax::Name qualifier) {
  const analyzer::Qualifier shared =
      qualifier.empty() ? nullptr : std::make_shared<const syntax::Name>(std::move(qualifier));
  analyzer::ScopePtr scope = analyzer::share({analyzer::bindings_of(plan->output, shared)});
  return std::make_shared<const Analyzed>(std::move(plan), std::move(scope), JoinHint::none,
                                          std::make_shared<const analyzer::Lineage>());
}

AnalyzedPtr standing_in_for(const Analyzed& like, PlanPtr plan) {
  Analyzed stored = analyzer::with_columns_of(std::move(plan), like.scope->columns);
  stored.hint = like.hint;
  stored.lineage = like.lineage;
  return std::make_shared<const Analyzed>(std::move(stored));
}

std::string_view metadata_of(const Analyzed& frame, std::size_t position) {
  const std::shared_ptr<const std::string>& metadata = frame.scope->columns[position].metadata;
  return metadata ? std::string_view(*metadata) : std::string_view();
}

PlanPtr scan_of(TablePtr table) {
  node::Scan scan{std::move(table), {}, {}};
  for (const Field& field : scan.table->schema()) {
    scan.fields.push_back(scan.output.size());
    scan.output.push_back(new_attribute(field.name, field.type, field.nullable));
  }
  return make_plan(std::move(scan));
}

}  // namespace sluice::sql
