#include "sluice/connect/translate/observations.hpp"

#include <algorithm>
#include <ranges>

#include "sluice/connect/translate/literals.hpp"
#include "sluice/connect/translate/translator.hpp"
#include "sluice/sql/columns/builder.hpp"

namespace sluice::connect {
namespace {

thread_local Observations* gathering_observations = nullptr;

sql::DataFrame metrics_of(Translator& translator, Message collect_metrics) {
  const sql::DataFrame frame = translator.input(collect_metrics);
  return frame.derive(sql::syntax::make_relation(
      sql::syntax::aggregation({}, translator.expressions(collect_metrics, "metrics")), {frame.relation()}));
}

}  // namespace

Observations::Observations() : outer_(std::exchange(gathering_observations, this)) {}
Observations::~Observations() { gathering_observations = outer_; }

sql::DataFrame observed_frame(Translator& translator, Message collect_metrics) {
  (void)metrics_of(translator, collect_metrics);  // so that a fault in them shows now
  return translator.input(collect_metrics).select({"*"});
}

void note_observation(Translator& translator, Message relation) {
  if (gathering_observations == nullptr) return;
  auto& found = gathering_observations->found;
  const std::int64_t plan_id = relation["common"].integer("plan_id");
  if (std::ranges::contains(found, plan_id, &Observations::Observation::plan_id)) return;
  const Message body = relation["collect_metrics"];
  found.push_back({body.text("name"), plan_id, metrics_of(translator, body)});
}

void write_observation(const Observations::Observation& observation, std::span<const sql::Batch> rows, Draft response) {
  const Draft written = response["observed_metrics"].set("name", observation.name).set("plan_id", observation.plan_id);
  const sql::Schema schema = observation.metrics.schema();
  for (const sql::Batch& batch : rows) {
    if (batch.rows == 0) continue;
    for (const auto& [field, column] : std::views::zip(schema, batch.columns))
      write_literal(field.type, sql::value_at(*column, 0), written.set("keys", field.name)["values"]);
  }
}

}  // namespace sluice::connect
