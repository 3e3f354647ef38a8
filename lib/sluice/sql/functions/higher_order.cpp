// Functions of lambdas. A lambda is evaluated for the elements of a whole batch at once.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "sluice/sql/columns/builder.hpp"
#include "sluice/sql/columns/rearrange.hpp"
#include "sluice/sql/functions/argument_checks.hpp"
#include "sluice/sql/functions/coercion.hpp"
#include "sluice/sql/functions/lists.hpp"
#include "sluice/sql/functions/row_kernel.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::sql {
namespace {

/// Any other expression serves as a lambda that ignores its parameters.
class Lambda {
 public:
  Lambda(const ExprPtr& expr, const Compiler& compiler) {
    std::vector<ColumnId> layout;
    add_columns_of(expr, layout);
    captured_.reserve(layout.size());
    for (const ColumnId id : layout) captured_.push_back(compiler.position_of(id));
    const bool is_lambda = expr->kind == Expr::Kind::lambda;
    arity_ = is_lambda ? expr->args.size() - 1 : 0;
    for (const ExprPtr& parameter : std::span(expr->args).last(arity_)) layout.push_back(parameter->id);
    body_ = compiler.over(std::move(layout)).compile(is_lambda ? expr->args[0] : expr);
  }

  [[nodiscard]] std::size_t arity() const { return arity_; }

  /// Flat. `owners` has the row of `batch` for each row of `parameters`.
  [[nodiscard]] VectorPtr operator()(const Batch& batch, Selection owners, std::vector<VectorPtr> parameters) const {
    Batch inner{{}, owners.size()};
    inner.columns.reserve(captured_.size() + arity_);
    for (const std::size_t position : captured_) inner.columns.push_back(take(batch.columns[position], owners));
    for (std::size_t i = 0; i < arity_; ++i) inner.columns.push_back(std::move(parameters[i]));
    return flatten(body_(inner));
  }

 private:
  std::vector<std::size_t> captured_;
  std::size_t arity_;
  Evaluator body_;
};

/// A call on one batch.
struct Invocation {
  const Type& type;
  const Batch& batch;
  std::vector<VectorPtr> args;  ///< those before the lambdas; flat or constant
  std::span<const Lambda> lambdas;

  /// The lambda's value for each element or entry of packed lists. An element's index is its second parameter.
  [[nodiscard]] VectorPtr apply_to(const Vector& lists) const {
    const Places owners = owners_of(lists);
    std::vector<VectorPtr> parameters = lists.children;
    if (lambdas[0].arity() > parameters.size()) {
      const NewVector indexes = make_vector(TypeId::int32, owners.size());
      for (std::uint32_t place = 0; place < owners.size(); ++place)
        indexes->values<std::uint32_t>()[place] = place - lists.values<ListEntry>()[owners[place]].first;
      parameters.push_back(indexes);
    }
    return lambdas[0](batch, owners, std::move(parameters));
  }
};

VectorPtr transform(const Invocation& call) {
  const NewVector lists = packed(call.args[0]);
  lists->children.back() = call.apply_to(*lists);
  lists->type = call.type;
  return lists;
}

VectorPtr transform_keys(const Invocation& call) {
  const NewVector maps = packed(call.args[0]);
  maps->children.front() = call.apply_to(*maps);
  maps->type = call.type;
  return check_keys(maps);
}

VectorPtr filter(const Invocation& call) {
  const VectorPtr lists = packed(call.args[0]);
  const VectorPtr keeps = call.apply_to(*lists);
  return pick_lists(call.type, lists->children, call.args, lists->size, [&](std::size_t row, Places& places) {
    const auto [first, count] = lists->at<ListEntry>(row);
    for (std::uint32_t place = first; place < first + count; ++place)
      if (!keeps->is_null(place) && keeps->at<std::int8_t>(place) != 0) places.push_back(place);
  });
}

/// Looks at `stride` elements at a time of each array that has not yet had one whose condition is `decisive`.
VectorPtr search(const Invocation& call, bool decisive, std::uint32_t stride) {
  const Vector& arrays = *call.args[0];
  const NewVector out = strict_result(call.type, call.args, arrays.size);
  auto* const answers = out->values<std::int8_t>();
  std::fill_n(answers, arrays.size, !decisive);
  for (std::uint32_t done = 0;; done += stride) {
    Places places;
    Places owners;
    for (std::uint32_t row = 0; row < arrays.size; ++row) {
      const auto [first, count] = elements_at(arrays, row);
      if (count <= done || (answers[row] != 0) == decisive) continue;
      append_places(places, {first + done, std::min(stride, count - done)});
      owners.resize(places.size(), row);
    }
    if (places.empty()) return out;
    const VectorPtr conditions = call.lambdas[0](call.batch, owners, {take(arrays.children[0], places)});
    for (std::size_t i = 0; i < owners.size(); ++i) {
      if ((answers[owners[i]] != 0) == decisive) continue;
      if (conditions->is_null(i)) {
        out->set_null(owners[i]);
      } else if ((conditions->at<std::int8_t>(i) != 0) == decisive) {
        answers[owners[i]] = decisive ? 1 : 0;
        if (out->nulls != nullptr) out->nulls[owners[i]] = 0;
      }
    }
  }
}

template <bool kDecisive>
VectorPtr quantify(const Invocation& call) {
  try {
    return search(call, kDecisive, kMostElements);
  } catch (const SqlError&) {
    return search(call, kDecisive, 1);  // the element at fault may come after a decisive one
  }
}

/// Takes the longest arrays first, so that those still being folded are always the first few.
VectorPtr fold(const Invocation& call) {
  constexpr std::uint32_t kStepsBetweenCopies = 64;  // a vector may keep alive the one that it was made from
  const Vector& arrays = *call.args[0];
  const auto length = [&arrays](std::uint32_t row) { return elements_at(arrays, row).count; };
  Places order;
  for (std::uint32_t row = 0; row < arrays.size; ++row)
    if (!arrays.is_null(row)) order.push_back(row);
  std::ranges::stable_sort(order, std::greater(), length);

  VectorPtr states = take(call.args[1], order);
  std::vector<VectorPtr> finished;
  Places places;
  for (std::uint32_t step = 0;; ++step) {
    std::size_t active = states->size;
    while (active > 0 && length(order[active - 1]) == step) --active;
    if (active < states->size) finished.push_back(compact(slice(states, active, states->size - active)));
    if (active == 0) break;
    places.resize(active);
    for (std::size_t i = 0; i < active; ++i) places[i] = arrays.at<ListEntry>(order[i]).first + step;
    states = call.lambdas[0](call.batch, Selection(order).first(active),
                             {slice(states, 0, active), take(arrays.children[0], places)});
    if ((step + 1) % kStepsBetweenCopies == 0) states = compact(states);
  }
  std::ranges::reverse(finished);
  states = concatenate(call.args[1]->type, finished);
  if (call.lambdas.size() > 1) states = call.lambdas[1](call.batch, order, {states});

  places.assign(arrays.size, kNoRow);
  for (std::uint32_t i = 0; i < order.size(); ++i) places[order[i]] = i;
  return take_or_null(states, places);
}

VectorPtr zip_arrays(const Invocation& call) {
  std::vector<VectorPtr> elements;
  const VectorPtr lists = align_arrays(call.args, call.batch.rows, elements);
  return with_children(lists, call.type, {call.lambdas[0](call.batch, owners_of(*lists), std::move(elements))});
}

VectorPtr zip_maps(const Invocation& call) {
  const std::array<VectorPtr, 2> maps{packed(call.args[0]), packed(call.args[1])};
  const VectorPtr keys = concatenate(call.type.child(0), std::array{maps[0]->children[0], maps[1]->children[0]});
  const auto offset = static_cast<std::uint32_t>(maps[0]->children[0]->size);
  PlaceSet unmatched(*keys);
  std::array<Places, 2> values;
  const NewVector out =
      pick_lists(call.type, {&keys, 1}, call.args, call.batch.rows, [&](std::size_t row, Places& places) {
        const auto add = [&](std::uint32_t left, std::uint32_t right) {
          places.push_back(std::min(left, right));
          values[0].push_back(left);
          values[1].push_back(right == kNoRow ? kNoRow : right - offset);
        };
        const ListEntry left = maps[0]->at<ListEntry>(row);
        const ListEntry right{maps[1]->at<ListEntry>(row).first + offset, maps[1]->at<ListEntry>(row).count};
        unmatched.assign(right);
        for (std::uint32_t place = left.first; place < left.first + left.count; ++place) {
          add(place, unmatched.find(place));
          unmatched.erase(place);
        }
        for (std::uint32_t place = right.first; place < right.first + right.count; ++place)
          if (unmatched.erase(place)) add(kNoRow, place);
      });
  out->children.push_back(call.lambdas[0](call.batch, owners_of(*out),
                                          {out->children[0], take_or_null(maps[0]->children[1], values[0]),
                                           take_or_null(maps[1]->children[1], values[1])}));
  return out;
}

/// Two neighbouring sorted runs of an array, from the elements that are next in each.
struct Merge {
  std::uint32_t owner;
  std::uint32_t left;
  std::uint32_t middle;
  std::uint32_t right;
  std::uint32_t end;

  [[nodiscard]] std::uint32_t merged() const { return left + right - middle; }
};

/// Makes one comparison for each merge at a time.
Places run_merges(const Invocation& call, const VectorPtr& values, const Places& order, std::vector<Merge> merges) {
  Places merged = order;
  while (!merges.empty()) {
    std::array<Places, 3> asked;
    for (const Merge& merge : merges) {
      asked[0].push_back(merge.owner);
      asked[1].push_back(order[merge.right]);
      asked[2].push_back(order[merge.left]);
    }
    const VectorPtr signs = call.lambdas[0](call.batch, asked[0], {take(values, asked[1]), take(values, asked[2])});
    for (std::size_t i = 0; i < merges.size(); ++i) {
      if (signs->is_null(i)) fail("COMPARATOR_RETURNS_NULL", "the comparator of `array_sort` gave null");
      Merge& merge = merges[i];
      const std::uint32_t to = merge.merged();
      merged[to] = order[signs->at<std::int32_t>(i) < 0 ? merge.right++ : merge.left++];
      if (merge.right == merge.end) std::copy(&order[merge.left], &order[merge.middle], &merged[merge.merged()]);
    }
    std::erase_if(merges, [](const Merge& merge) { return merge.left == merge.middle || merge.right == merge.end; });
  }
  return merged;
}

VectorPtr sort(const Invocation& call) {
  const NewVector lists = packed(call.args[0]);
  Places order(lists->children[0]->size);
  std::iota(order.begin(), order.end(), 0U);
  for (std::uint32_t width = 1;; width *= 2) {
    std::vector<Merge> merges;
    for (std::uint32_t row = 0; row < lists->size; ++row) {
      const auto [first, count] = lists->at<ListEntry>(row);
      for (std::uint32_t left = first; left + width < first + count; left += 2 * width)
        merges.push_back({row, left, left + width, left + width, std::min(left + 2 * width, first + count)});
    }
    if (merges.empty()) break;
    order = run_merges(call, lists->children[0], order, std::move(merges));
  }
  lists->children[0] = take(lists->children[0], order);
  return lists;
}

// The parameters of lambdas. These check the arguments that come before, and may cast them.

using Types = std::vector<Type>;

Types an_element(CallSite& site) { return {require_array(site).child()}; }
Types element_and_index(CallSite& site) { return {require_array(site).child(), TypeId::int32}; }
Types two_elements(CallSite& site) { return Types(2, require_array(site).child()); }
Types element_of_each(CallSite& site) { return {require_array(site, 0).child(), require_array(site, 1).child()}; }
Types an_entry(CallSite& site) { return {require_map(site).child(0), require_map(site).child(1)}; }

Types state_and_element(CallSite& site) {
  const Type element = require_array(site).child();
  return site.args.size() == 2 ? Types{site.args[1]->type, element} : Types{site.args[1]->type};
}

Types key_and_values(CallSite& site) {
  const Type a = require_map(site, 0);
  const Type b = require_map(site, 1);
  const std::optional<Type> key = common_type(a.child(0), b.child(0));
  if (!key || !element_type_for(a.child(0), b.child(0), true))
    fail_mismatch(site, "MAP_ZIP_WITH_DIFF_TYPES", fmt::format("the keys of {} and {} differ", a.sql(), b.sql()));
  site.args[0] = cast_to(site.args[0], Type::map(*key, a.child(1)));
  site.args[1] = cast_to(site.args[1], Type::map(*key, b.child(1)));
  return {*key, a.child(1), b.child(1)};
}

// The results.

ExprPtr bind_array_of_results(CallSite& site) {
  const bool nullable = site.args[0]->nullable || site.args[site.args.size() - 2]->nullable;
  return typed_call(site, Type::array(site.args.back()->type, site.args.back()->nullable), nullable);
}

ExprPtr bind_values(CallSite& site) {
  const bool nullable = site.args[0]->nullable || site.args[site.args.size() - 2]->nullable;
  return typed_call(site, Type::map(site.args[0]->type.child(0), site.args.back()->type, site.args.back()->nullable),
                    nullable);
}

ExprPtr bind_keys(CallSite& site) {
  return typed_call(site, checked_map_type(site, site.args[1]->type, site.args[0]->type.child(1)),
                    site.args[0]->nullable);
}

ExprPtr bind_filter(CallSite& site) {
  require_type(site, 1, TypeId::boolean);
  return typed_call(site, site.args[0]->type, site.args[0]->nullable);
}

ExprPtr bind_quantifier(CallSite& site) {
  require_type(site, 1, TypeId::boolean);
  return typed_call(site, TypeId::boolean);
}

ExprPtr bind_fold(CallSite& site) {
  require_type(site, 2, site.args[1]->type);
  // The state may gain nulls that its first value lacks.
  return typed_call(site, site.args.size() == 4
                              ? site.args[3]->type
                              : common_type(site.args[1]->type, site.args[2]->type).value_or(site.args[1]->type));
}

ExprPtr bind_comparator_sort(CallSite& site) {
  if (site.args.size() == 1) return bind_call("array_sort_nulls_last", site.args, site.environment);
  if (!site.args[1]->type.is(TypeId::int32))
    fail_mismatch(site, "UNEXPECTED_RETURN_TYPE", "the comparator must give an INT, not " + site.args[1]->type.sql());
  return typed_call(site, site.args[0]->type, site.args[0]->nullable);
}

struct HigherOrder {
  std::string_view usage;
  std::string_view summary;
  std::size_t values;  ///< the arguments before the lambdas
  Types (*parameters)(CallSite&);
  ExprPtr (*bind)(CallSite&);
  VectorPtr (*run)(const Invocation&);
};

Types parameters_of(const HigherOrder& definition, const Exprs& before, std::size_t count) {
  const Environment unused;
  CallSite site{std::string(definition.usage.substr(0, definition.usage.find('('))), before, unused};
  if (before.size() < definition.values)
    fail("INVALID_LAMBDA_FUNCTION_CALL.PARAMETER_DOES_NOT_ACCEPT_LAMBDA_FUNCTION",
         fmt::format("argument {} of {} cannot be a lambda", before.size() + 1, definition.usage));
  Types types = definition.parameters(site);
  if (definition.parameters == element_and_index && count == 1) types.pop_back();
  if (types.size() != count)
    fail("INVALID_LAMBDA_FUNCTION_CALL.NUM_ARGS_MISMATCH",
         fmt::format("the lambda has {} parameter(s), and {} gives it {}", count, definition.usage, types.size()));
  return types;
}

Evaluator compile(const HigherOrder& definition, const Expr& call, const Compiler& compiler) {
  std::vector<Evaluator> values;
  std::vector<Lambda> lambdas;
  for (const ExprPtr& arg : call.args) {
    if (values.size() < definition.values)
      values.push_back(compiler.compile(arg));
    else
      lambdas.emplace_back(arg, compiler);
  }
  return [type = call.type, run = definition.run, values = std::move(values),
          lambdas = std::move(lambdas)](const Batch& batch) {
    if (batch.rows == 0) return vector_of(type, {});
    Invocation invocation{type, batch, {}, lambdas};
    for (const Evaluator& value : values) invocation.args.push_back(without_dictionary(value(batch)));
    return run(invocation);
  };
}

Function& add(Functions& functions, const HigherOrder& definition, bool infallible = true) {
  const auto bind = [definition](CallSite& site) {
    for (std::size_t i = 0; i < definition.values; ++i)
      if (site.args[i]->type.is(TypeId::null) && (i == 0 || definition.run != fold))
        fail_argument_type(site, i, "ARRAY or MAP");
    definition.parameters(site);
    return definition.bind(site);
  };
  Function& function =
      add_nested(functions, definition.usage, definition.summary, definition.values + 1, definition.values + 1, bind);
  function.lambda_parameters = std::bind_front(parameters_of, definition);
  function.compile = std::bind_front(compile, definition);
  function.infallible = infallible;
  return function;
}

}  // namespace

void add_higher_order_functions(Functions& functions) {
  add(functions, {"transform(array, (x[, index]) -> value)", "The value for each element.", 1, element_and_index,
                  bind_array_of_results, transform});
  add(functions, {"filter(array, (x[, index]) -> condition)", "The elements for which it is true.", 1,
                  element_and_index, bind_filter, filter});
  add(functions, {"exists(array, x -> condition)", "Whether it is true of any element.", 1, an_element, bind_quantifier,
                  quantify<true>});
  add(functions, {"forall(array, x -> condition)", "Whether it is true of every element.", 1, an_element,
                  bind_quantifier, quantify<false>});
  Function& aggregate =
      add(functions, {"aggregate(array, start, (state, x) -> state[, state -> result])",
                      "Folds the elements from first to last.", 2, state_and_element, bind_fold, fold});
  aggregate.aliases = {"reduce"};
  aggregate.most_args = 4;
  add(functions, {"zip_with(a, b, (x, y) -> value)", "The value for each index of two arrays, padded with nulls.", 2,
                  element_of_each, bind_array_of_results, zip_arrays});
  add(functions,
      {"array_sort(array[, (x, y) -> sign])", "The elements in order; by default ascending, with nulls last.", 1,
       two_elements, bind_comparator_sort, sort},
      false)
      .least_args = 1;
  add(functions, {"map_filter(map, (key, value) -> condition)", "The entries for which it is true.", 1, an_entry,
                  bind_filter, filter});
  add(functions,
      {"transform_keys(map, (key, value) -> key)", "The map with other keys.", 1, an_entry, bind_keys, transform_keys},
      false);
  add(functions, {"transform_values(map, (key, value) -> value)", "The map with other values.", 1, an_entry,
                  bind_values, transform});
  add(functions, {"map_zip_with(a, b, (key, x, y) -> value)", "The value for each key of either map.", 2,
                  key_and_values, bind_values, zip_maps});
}

}  // namespace sluice::sql
