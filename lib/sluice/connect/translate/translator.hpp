// The translation of one request's plan, and a function for each kind of relation.
#pragma once
#include <map>

#include "sluice/connect/translate/fingerprints.hpp"
#include "sluice/connect/translate/recollection.hpp"
#include "sluice/connect/translate/translate.hpp"

namespace sluice::connect {

class Translator {
 public:
  /// For expressions alone, which may name what the session translated last.
  explicit Translator(ClientSession& client);
  /// For that Relation and all within it.
  Translator(ClientSession& client, Message root, bool reads_caches);

  [[nodiscard]] bool covers(Message relation) const { return prints_.contains(&relation.raw()); }
  [[nodiscard]] bool has_read_cache() const { return has_read_cache_; }
  /// Lets later expressions name its DataFrames, and lets the session forget old ones.
  void finish();

  [[nodiscard]] sql::DataFrame frame(Message relation);
  /// Of the relation in the field "input".
  [[nodiscard]] sql::DataFrame input(Message body) { return frame(part(body, "input")); }
  /// A subquery or the right of a lateral join. What of it reads the enclosing query is left to that one's analysis.
  [[nodiscard]] sql::syntax::RelationPtr nested(Message relation);
  /// Throws UsageError if the field is not set.
  [[nodiscard]] static Message part(Message body, std::string_view field);

  // expressions.cpp
  [[nodiscard]] sql::syntax::ExpressionPtr expression(Message expression);
  [[nodiscard]] sql::syntax::Expressions expressions(Message body, std::string_view field);
  /// An Expression.Alias.
  [[nodiscard]] sql::syntax::ExpressionPtr alias(Message alias);
  /// An Expression.SortOrder.
  [[nodiscard]] sql::syntax::SortOrder sort_order(Message order);

  ClientSession& session;

 private:
  [[nodiscard]] Translated translate(Message relation, const Fingerprint& print);
  [[nodiscard]] Recollection::Entry& analyze(Message relation, const Fingerprint& print, std::uint64_t stamp);
  [[nodiscard]] sql::DataFrame build(Message relation);
  /// Of a WithRelations, the root, whose subqueries can then find its references. Other relations stay as they are.
  [[nodiscard]] Message enter(Message relation);

  // expressions.cpp
  [[nodiscard]] sql::AnalyzedPtr frame_named_in(Message column, const std::string& name) const;
  [[nodiscard]] sql::syntax::ExpressionPtr attribute(Message attribute);
  [[nodiscard]] sql::syntax::ExpressionPtr star(Message star);
  [[nodiscard]] sql::syntax::ExpressionPtr regex(Message regex);
  [[nodiscard]] sql::syntax::ExpressionPtr cast(Message cast);
  [[nodiscard]] sql::syntax::ExpressionPtr window(Message window);
  [[nodiscard]] sql::syntax::ExpressionPtr subquery(Message subquery);
  [[nodiscard]] sql::syntax::ExpressionPtr compound(std::string_view kind, Message body);

  Recollection& recollection_;
  Fingerprints prints_;
  bool reads_caches_ = true;
  bool has_read_cache_ = false;
  std::map<Digest, Translated> translated_;
  /// The DataFrames that the relation being translated has asked for.
  std::vector<Translated> consulted_;
  /// By plan id. One that could not be analyzed by itself is null.
  std::unordered_map<std::int64_t, sql::AnalyzedPtr> frames_;
  std::unordered_map<std::int64_t, Message> references_;
};

/// Gives the syntax of one of a relation's inputs.
using InputOf = FunctionRef<sql::syntax::RelationPtr(Message)>;

// relations.cpp
/// Null for the kinds that cannot be written without looking at their inputs' columns or rows.
[[nodiscard]] sql::syntax::RelationPtr syntax_of(Translator& translator, Message relation, InputOf input_of);
/// A Sample, of another input than its own.
[[nodiscard]] sql::syntax::RelationPtr sample_of(Translator& translator, Message sample,
                                                 sql::syntax::RelationPtr input);

// The rest take the message within a Relation.

// leaves.cpp
[[nodiscard]] sql::DataFrame local_frame(Translator& translator, Message local);
[[nodiscard]] sql::DataFrame cached_local_frame(Translator& translator, Message cached);
[[nodiscard]] sql::DataFrame chunked_local_frame(Translator& translator, Message chunked);
[[nodiscard]] sql::DataFrame remote_frame(Translator& translator, Message remote);
[[nodiscard]] sql::DataFrame range_frame(Translator& translator, Message range);
/// The `references` that are aliases are views for as long as it takes.
[[nodiscard]] sql::DataFrame sql_frame(Translator& translator, Message query, const std::vector<Message>& references);
/// Of a Relation: it changes when what the relation reads does, if that is files or a stored DataFrame.
[[nodiscard]] std::uint64_t stamp_of(const ClientSession& session, Message relation);

// reshaping.cpp
[[nodiscard]] sql::DataFrame pivoted_frame(Translator& translator, Message aggregate);
[[nodiscard]] sql::DataFrame split_frame(Translator& translator, Message sample);
[[nodiscard]] sql::DataFrame tail_frame(Translator& translator, Message tail);
[[nodiscard]] sql::DataFrame conformed_frame(Translator& translator, Message to_schema);
[[nodiscard]] sql::DataFrame transposed_frame(Translator& translator, Message transpose);

// as_of_join.cpp
[[nodiscard]] sql::DataFrame as_of_frame(Translator& translator, Message join);

// statistics.cpp
[[nodiscard]] sql::DataFrame filled_frame(Translator& translator, Message fill);
[[nodiscard]] sql::DataFrame complete_rows_frame(Translator& translator, Message drop);
[[nodiscard]] sql::DataFrame replaced_frame(Translator& translator, Message replace);
[[nodiscard]] sql::DataFrame summary_frame(Translator& translator, Message summary);
[[nodiscard]] sql::DataFrame description_frame(Translator& translator, Message describe);
[[nodiscard]] sql::DataFrame crosstab_frame(Translator& translator, Message crosstab);
[[nodiscard]] sql::DataFrame covariance_frame(Translator& translator, Message cov);
[[nodiscard]] sql::DataFrame correlation_frame(Translator& translator, Message corr);
[[nodiscard]] sql::DataFrame quantiles_frame(Translator& translator, Message approx_quantile);
[[nodiscard]] sql::DataFrame frequent_items_frame(Translator& translator, Message freq_items);
[[nodiscard]] sql::DataFrame stratified_frame(Translator& translator, Message sample_by);

// shown.cpp
[[nodiscard]] sql::DataFrame shown_frame(Translator& translator, Message show);
[[nodiscard]] sql::DataFrame html_frame(Translator& translator, Message html);

// observations.cpp
[[nodiscard]] sql::DataFrame observed_frame(Translator& translator, Message collect_metrics);
/// Tells the thread's Observations, if it has any, of a Relation that is a CollectMetrics.
void note_observation(Translator& translator, Message relation);

[[nodiscard]] sql::DataFrame frame_of_table(ClientSession& session, sql::TablePtr table);
/// An Expression.Literal.
[[nodiscard]] sql::Column literal_column(Message literal);

}  // namespace sluice::connect
