// One SELECT: its items, and the grouping, HAVING, generators and windows that go with them.
#pragma once
#include "sluice/sql/analyzer/grouping.hpp"

namespace sluice::sql::analyzer {

class Selection {
 public:
  /// `input` must outlive it.
  Selection(Analysis& analysis, const Analyzed& input);

  /// Before the items, which may name a window of time among the keys as `window` or `session_window`.
  void find_time_window(const syntax::GroupBy& group_by);
  /// A column of the input.
  void pass(const Binding& binding);
  void add(const syntax::ExpressionPtr& item);
  void add(const std::string& name, const ExprPtr& value, std::shared_ptr<const std::string> metadata = {});

  /// Of the clauses in `select` other than its items.
  [[nodiscard]] Analyzed finish(const rel::Select& select = {});

 private:
  struct Item {
    ExprPtr expr;
    /// The name by which later items and clauses reach it. If it `passes`, its column is still the input's.
    Binding binding;
    bool passes = false;
    bool is_alias = false;
    bool is_computed = false;
    syntax::Offset offset = {};
  };

  [[nodiscard]] PlanPtr input_rows() const;
  void add_term(const Term& term, syntax::Offset offset);
  [[nodiscard]] std::shared_ptr<const std::string> metadata_for(const syntax::Expression& item);
  [[nodiscard]] ExprPtr lateral_alias(const syntax::Name& name);

  [[nodiscard]] GroupingSets bind_keys(const rel::Select& select, Grouping& grouping);
  [[nodiscard]] ExprPtr bind_key(const rel::Select& select, const syntax::Expression& written);
  void check_key(const ExprPtr& key) const;
  void check_subqueries_selected(const ExprPtr& key) const;
  void group_by_all(Grouping& grouping) const;
  [[nodiscard]] ExprPtr bind_having(const syntax::Expression& having, Grouping& grouping);
  [[nodiscard]] std::shared_ptr<const Grouping> aggregate(const rel::Select& select);

  /// Adds to the plan the items that `expr` reads.
  void compute_items_for(const ExprPtr& expr);
  void add_node(Node node);
  [[nodiscard]] Bindings project();

  Analysis& analysis_;
  const Analyzed& input_;
  Binder binder_;
  std::vector<Item> items_;
  std::vector<node::Generate> generators_;
  bool has_star_ = false;
  /// Whether an item or HAVING may read an item.
  bool reads_items_ = false;
  PlanPtr plan_;
};

}  // namespace sluice::sql::analyzer
