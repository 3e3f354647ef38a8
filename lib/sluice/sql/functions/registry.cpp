#include <fmt/format.h>

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>

#include "sluice/sql/foreign/foreign_function.hpp"
#include "sluice/sql/functions/function.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::sql {

// Records of JSON and CSV.
void add_record_functions(Functions& functions);
void add_session_functions(Functions& functions);

// Numbers, conversions and conditions.
void add_cast_functions(Functions& functions);
void add_comparison_functions(Functions& functions);
void add_logic_functions(Functions& functions);
void add_conditional_functions(Functions& functions);
void add_arithmetic_functions(Functions& functions);
void add_maths_functions(Functions& functions);
void add_rounding_functions(Functions& functions);
void add_bit_functions(Functions& functions);
void add_random_functions(Functions& functions);
void add_number_format_functions(Functions& functions);

// Strings, dates and times.
void add_date_part_functions(Functions& functions);
void add_date_step_functions(Functions& functions);
void add_date_making_functions(Functions& functions);
void add_time_window_functions(Functions& functions);
void add_date_conversion_functions(Functions& functions);
void add_temporal_arithmetic_functions(Functions& functions);
void add_string_part_functions(Functions& functions);
void add_string_edit_functions(Functions& functions);
void add_string_joining_functions(Functions& functions);
void add_format_string_functions(Functions& functions);
void add_encoding_functions(Functions& functions);
void add_url_functions(Functions& functions);
void add_like_functions(Functions& functions);
void add_regexp_functions(Functions& functions);
void add_split_functions(Functions& functions);
void add_hash_functions(Functions& functions);
void add_cryptography_functions(Functions& functions);
void add_identifier_functions(Functions& functions);

// Nested values, aggregates and windows.
void add_sum_functions(Functions& functions);
void add_choice_functions(Functions& functions);
void add_moment_functions(Functions& functions);
void add_collection_functions(Functions& functions);
void add_percentile_functions(Functions& functions);
void add_sketch_functions(Functions& functions);
void add_aggregate_state_functions(Functions& functions);
void add_window_functions(Functions& functions);
void add_array_functions(Functions& functions);
void add_sequence_functions(Functions& functions);
void add_array_lookup_functions(Functions& functions);
void add_map_functions(Functions& functions);
void add_struct_functions(Functions& functions);
void add_higher_order_functions(Functions& functions);
void add_generator_functions(Functions& functions);
void add_json_path_functions(Functions& functions);

namespace {

struct Registry {
  Registry() {
    add("Internal", add_session_functions);

    // Numbers, conversions and conditions.
    add("Conversions", add_cast_functions);
    add("Comparisons and logic", add_comparison_functions);
    add("Comparisons and logic", add_logic_functions);
    add("Conditionals", add_conditional_functions);
    add("Arithmetic", add_arithmetic_functions);
    add("Mathematics", add_maths_functions);
    add("Mathematics", add_rounding_functions);
    add("Bits and bases", add_bit_functions);
    add("Random numbers and row ids", add_random_functions);
    add("Number formats", add_number_format_functions);

    // Strings, dates and times.
    add("Dates and times", add_date_part_functions);
    add("Dates and times", add_date_step_functions);
    add("Dates and times", add_date_making_functions);
    add("Dates and times", add_time_window_functions);
    add("Dates and times", add_date_conversion_functions);
    add("Dates and times", add_temporal_arithmetic_functions);
    add("Strings", add_string_part_functions);
    add("Strings", add_string_edit_functions);
    add("Strings", add_string_joining_functions);
    add("Strings", add_format_string_functions);
    add("Strings", add_encoding_functions);
    add("Strings", add_url_functions);
    add("Patterns", add_like_functions);
    add("Patterns", add_regexp_functions);
    add("Patterns", add_split_functions);
    add("Hashes and ciphers", add_hash_functions);
    add("Hashes and ciphers", add_cryptography_functions);
    add("Hashes and ciphers", add_identifier_functions);

    // Nested values, aggregates and windows.
    add("Aggregates", add_sum_functions);
    add("Aggregates", add_choice_functions);
    add("Aggregates", add_moment_functions);
    add("Aggregates", add_collection_functions);
    add("Aggregates", add_percentile_functions);
    add("Aggregates", add_sketch_functions);
    add("Internal", add_aggregate_state_functions);
    add("Window functions", add_window_functions);
    add("Arrays, maps and structs", add_array_functions);
    add("Arrays, maps and structs", add_sequence_functions);
    add("Arrays, maps and structs", add_array_lookup_functions);
    add("Arrays, maps and structs", add_map_functions);
    add("Arrays, maps and structs", add_struct_functions);
    add("Higher-order functions", add_higher_order_functions);
    add("Generators", add_generator_functions);
    add("JSON", add_json_path_functions);

    // Records of JSON and CSV.
    add("JSON and CSV", add_record_functions);

    for (const Function& function : functions) {
      index(function.name, function);
      for (const std::string_view alias : function.aliases) index(alias, function);
    }
  }

  void add(std::string_view group, void (*add_functions)(Functions&)) {
    const std::size_t before = functions.size();
    add_functions(functions);
    for (Function& function : std::span(functions).subspan(before)) function.group = group;
  }

  void index(std::string_view name, const Function& function) {
    if (!by_name.emplace(name, &function).second) throw InternalError(fmt::format("two functions are named {}", name));
  }

  Functions functions;
  boost::unordered_flat_map<std::string_view, const Function*, std::hash<std::string_view>> by_name;
};

const Registry& registry() {
  static const Registry all;
  return all;
}

bool all_calls(const Expr& expr, bool Function::* property) {
  if (expr.kind == Expr::Kind::call && !(function_of(expr).*property)) return false;
  return std::ranges::all_of(expr.args, [property](const ExprPtr& arg) { return all_calls(*arg, property); });
}

}  // namespace

std::span<const Function> all_functions() { return registry().functions; }

const Function* find_function(std::string_view name) {
  const auto found = registry().by_name.find(name);
  return found == registry().by_name.end() ? nullptr : found->second;
}

const Function& function_of(const Expr& call) {
  const Function* const function = find_function(call.name);
  if (function == nullptr) throw InternalError("there is no function " + call.name);
  return *function;
}

void check_argument_count(const Function& function, const CallSite& site) {
  const std::size_t least = function.least_args;
  const std::size_t most = function.most_args;
  if (site.args.size() >= least && site.args.size() <= most) return;
  const std::string wanted = least == most        ? fmt::to_string(least)
                             : most == kAnyNumber ? fmt::format("at least {}", least)
                                                  : fmt::format("{} to {}", least, most);
  fail("WRONG_NUM_ARGS.WITHOUT_SUGGESTION",
       fmt::format("`{}` takes {} argument(s), and was given {}{}{}", site.name, wanted, site.args.size(),
                   function.usage.empty() ? "" : ": ", function.usage));
}

ExprPtr bind_call(CallSite site) {
  const Function* const function = find_function(site.name);
  if (function == nullptr || !function->bind)
    fail("UNRESOLVED_ROUTINE", fmt::format("there is no function `{}`", site.name));
  check_argument_count(*function, site);
  ExprPtr bound = function->bind(site);
  // A binding may name its call as it was written, and plans know a function by one name.
  if (!bound->is_call(site.name) || site.name == function->name) return bound;
  Expr renamed = *bound;
  renamed.name = function->name;
  return std::make_shared<const Expr>(std::move(renamed));
}

ExprPtr bind_call(std::string name, Exprs args, const Environment& environment) {
  return bind_call({std::move(name), std::move(args), environment});
}

bool is_deterministic(const ExprPtr& expr) { return all_calls(*expr, &Function::deterministic); }
bool is_infallible(const ExprPtr& expr) { return all_calls(*expr, &Function::infallible); }

bool is_foldable(const ExprPtr& expr) {
  bool scalar = true;
  for_each_node(expr, [&scalar](const ExprPtr& node) {
    scalar &= node->kind != Expr::Kind::subquery && !is_foreign_call(*node) &&
              (node->kind != Expr::Kind::call || function_of(*node).kind == Function::Kind::scalar);
  });
  return scalar && is_deterministic(expr) && reads_only(expr, {});
}

}  // namespace sluice::sql
