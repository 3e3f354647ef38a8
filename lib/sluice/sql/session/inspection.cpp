#include "sluice/sql/session/inspection.hpp"

#include <map>

#include "sluice/base/overloaded.hpp"
#include "sluice/sql/columns/codec.hpp"
#include "sluice/sql/session/cached_table.hpp"
#include "sluice/sql/session/measured_table.hpp"
#include "sluice/sql/sources/file_scan.hpp"
#include "sluice/sql/sources/memory_tables.hpp"

namespace sluice::sql {
namespace {

void add_input_files(const Plan& plan, std::set<const Plan*>& seen, std::set<std::string>& paths) {
  if (!seen.insert(&plan).second) return;
  if (const auto* scan = plan.as<node::Scan>()) {
    const Table* table = scan->table.get();
    if (const auto* measured = dynamic_cast<const MeasuredTable*>(table)) table = &measured->measured();
    if (const auto* cached = dynamic_cast<const CachedTable*>(table)) add_input_files(*cached->plan(), seen, paths);
    for (const io::InputFile& file : files_of(*table)) paths.insert(file.path);
  }
  for (const PlanPtr& input : plan.inputs) add_input_files(*input, seen, paths);
  for_each_expr(plan.node, [&](const ExprPtr& whole) {
    for_each_node(whole, [&](const ExprPtr& expr) {
      if (expr->query) add_input_files(*expr->query, seen, paths);
    });
  });
}

class Fingerprint {
 public:
  void add(const Plan& plan) {
    const auto [known, is_new] = plans_.try_emplace(&plan, plans_.size());
    put(known->second);
    if (!is_new) return;
    put(plan.node.index(), plan.inputs.size(), plan.output.size());
    for (const PlanPtr& input : plan.inputs) add(*input);
    add_details(plan.node);
    for_each_expr(plan.node, [this](const ExprPtr& expr) { add(*expr); });
    for (const Attribute& column : plan.output) put(number(column.id), column.type);
  }

  [[nodiscard]] SharedBytes finish() { return writer_.take(); }

 private:
  void put(const auto&... values) { (serial::encode(writer_, values), ...); }
  void put_address(const void* object) { put(reinterpret_cast<std::uintptr_t>(object)); }
  std::size_t number(ColumnId id) { return columns_.try_emplace(id, columns_.size()).first->second; }
  std::size_t loop_number(std::uint64_t id) { return loops_.try_emplace(id, loops_.size()).first->second; }

  void add(const Expr& expr) {
    put(expr.kind, expr.type, expr.args.size());
    if (expr.is_column()) return put(number(expr.id));
    put(expr.name, expr.value);
    for (const ExprPtr& argument : expr.args) add(*argument);
    if (expr.query) add(*expr.query);
  }

  void add_order(const std::vector<SortKey>& keys) {
    put(keys.size());
    for (const SortKey& key : keys) put(key.descending, key.nulls_first);
  }

  /// Two openings of the same files, range or rows are the same table, and their tasks tell that.
  void add_scan(const node::Scan& scan) {
    put(scan.fields);
    if (files_of(*scan.table).empty() && !is_local(*scan.table) && !is_range(*scan.table))
      return put_address(scan.table.get());
    const Environment environment;
    const ScanPlan tasks = scan.table->plan_scan({scan.fields, scan.output, {}, environment});
    put(tasks.open, tasks.arguments, tasks.splits);
  }

  /// All of a node but its expressions and its output.
  void add_details(const Node& node) {
    std::visit(
        Overloaded{
            [&](const node::Scan& scan) { add_scan(scan); },
            [&](const node::Values& values) { put(values.rows.size()); },
            [](const node::Project&) {},
            [](const node::Filter&) {},
            [](const node::Union&) {},
            [&](const node::Aggregate& aggregate) {
              put(aggregate.keys.size(), aggregate.purpose);
              for (const Aggregation& each : aggregate.aggregations) put(each.distinct, each.filter != nullptr);
            },
            [&](const node::Expand& expand) { put(expand.projections.size()); },
            [&](const node::Join& join) { put(join.type, join.condition != nullptr, join.lateral); },
            [&](const node::Sort& sort) {
              add_order(sort.keys);
              put(sort.global, sort.limit);
            },
            [&](const node::Limit& limit) { put(limit.count, limit.offset, limit.per_partition); },
            [&](const node::Window& window) {
              add_order(window.order);
              put(window.partition.size());
              for (const WindowCall& call : window.calls)
                put(call.frame.by_range, call.frame.start, call.frame.end, call.filter != nullptr);
            },
            [&](const node::Generate& generate) { put(generate.whole, generate.position, generate.outer); },
            [&](const node::Sample& sample) { put(sample.low, sample.high, sample.with_replacement, sample.seed); },
            [&](const node::Repartition& repartition) {
              add_order(repartition.keys);
              put(repartition.kind, repartition.partitions);
            },
            [&](const node::Reuse& reuse) { put(loop_number(reuse.id)); },
            [&](const node::Recursion& loop) { put(loop_number(loop.id), loop.most_levels, loop.limit); },
            [&](const node::LastLevel& level) { put(loop_number(level.id)); },
            [&](const node::Custom& custom) { put_address(custom.transform.get()); },
            [&](const node::Watermark& watermark) { put(watermark.delay); },
        },
        node);
  }

  serial::Writer writer_;
  // Each is numbered in the order in which it first appears.
  std::map<const Plan*, std::size_t> plans_;
  std::map<ColumnId, std::size_t> columns_;
  std::map<std::uint64_t, std::size_t> loops_;
};

}  // namespace

std::set<std::string> input_files(const Plan& plan) {
  std::set<const Plan*> seen;
  std::set<std::string> paths;
  add_input_files(plan, seen, paths);
  return paths;
}

bool is_local(const Plan& plan) {
  const auto* const scan = plan.as<node::Scan>();
  return scan != nullptr ? is_local(*scan->table) : plan.as<node::Values>() != nullptr;
}

std::string fingerprint(const Plan& plan) {
  Fingerprint fingerprint;
  fingerprint.add(plan);
  const SharedBytes bytes = fingerprint.finish();
  return {reinterpret_cast<const char*>(bytes.bytes().data()), bytes.size()};
}

}  // namespace sluice::sql
