// The nodes that make of each batch what they would of a table: projections, filters, unions, joins with tables, and
// whatever follows an aggregation in complete mode.
#include <fmt/format.h>

#include <algorithm>

#include "sluice/sql/plan/describe.hpp"
#include "sluice/sql/types/error.hpp"
#include "sluice/streaming/plan/step.hpp"

namespace sluice::streaming {
namespace {

class StatelessStep final : public Step {
 public:
  explicit StatelessStep(StepSite site) : Step(std::move(site)) {
    const sql::Plan& own = *plan();
    if (const auto* join = own.as<node::Join>()) check_join(*join);
    if (own.as<node::Union>() != nullptr) check_union();
    if (const auto* sort = own.as<node::Sort>();
        sort != nullptr && sort->global && !(mode() == OutputMode::complete && revises()))
      refuse_in_stream("sorting", "only the result of an aggregation in complete mode is whole, and can be sorted");
    if (own.as<node::Window>() != nullptr)
      sql::fail("NON_TIME_WINDOW_NOT_SUPPORTED_IN_STREAMING",
                "a function with OVER needs all of a stream at once; group by window() or session_window() instead");
    if (own.as<node::Sample>() != nullptr) refuse_in_stream("sampling", "filter by rand() instead");
    if (own.as<node::Recursion>() != nullptr) refuse_in_stream("recursion", "it needs all the rows at once");
    if (own.as<node::Custom>() != nullptr && inputs().size() > 1)
      refuse_in_stream(sql::describe_node(own), "it needs all the rows of its inputs at once");
  }

  [[nodiscard]] PlanPtr run(MicroBatch& batch) const override {
    std::vector<PlanPtr> rows = plan()->inputs;
    for (std::size_t i = rows.size(); i-- > 0;)
      if (inputs()[i]) rows[i] = input(i).run(batch);
    if (plan()->as<node::Union>() != nullptr) return united(plan()->output, std::move(rows));
    return std::ranges::contains(rows, nullptr) ? nullptr : sql::make_plan(plan()->node, std::move(rows));
  }

 private:
  void check_join(const node::Join& join) const {
    const std::size_t table = inputs()[0] ? 1 : 0;
    if (plans::keeps_unmatched(join.type, table) || (table == 0 && join.type == sql::JoinType::semi))
      refuse_in_stream(
          fmt::format("a {} join with a table on the {}", sql::name_of(join.type), table == 0 ? "left" : "right"),
          "what becomes of the table's rows depends on rows that are yet to come");
  }

  void check_union() const {
    if (std::ranges::contains(inputs(), nullptr))
      refuse_in_stream("a union with a table", "each batch would repeat the table's rows");
    const auto is_whole = [](const StepPtr& input) { return input->revises(); };
    if (mode() == OutputMode::complete && revises() && !std::ranges::all_of(inputs(), is_whole))
      refuse_in_stream("a union of aggregated and other rows in complete mode", "the others are not kept");
  }
};

}  // namespace

StepPtr stateless_step(StepSite site) { return std::make_unique<StatelessStep>(std::move(site)); }

}  // namespace sluice::streaming
