#include "sluice/sql/functions/lists.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "sluice/sql/columns/builder.hpp"
#include "sluice/sql/columns/compare.hpp"
#include "sluice/sql/columns/rearrange.hpp"
#include "sluice/sql/functions/argument_checks.hpp"
#include "sluice/sql/functions/coercion.hpp"
#include "sluice/sql/functions/row_kernel.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::sql {

void check_element_count(Int128 count) {
  if (count > Int128{kMostElements})
    fail("COLLECTION_SIZE_LIMIT_EXCEEDED.FUNCTION",
         fmt::format("the arrays of one batch of rows would have {} elements, over the limit of {}", count,
                     kMostElements));
}

void append_places(Places& places, ListEntry elements) {
  check_element_count(places.size() + elements.count);
  for (std::uint32_t i = 0; i < elements.count; ++i) places.push_back(elements.first + i);
}

NewVector pick_lists(const Type& type, Arguments sources, Arguments strict, std::size_t rows,
                     FunctionRef<void(std::size_t, Places&)> pick) {
  NewVector out = strict_result(type, strict, rows);
  Places places;
  for (std::size_t row = 0; row < rows; ++row) {
    const auto first = static_cast<std::uint32_t>(places.size());
    if (!out->is_null(row)) pick(row, places);
    out->values<ListEntry>()[row] = {first, static_cast<std::uint32_t>(places.size() - first)};
  }
  for (const VectorPtr& source : sources) out->children.push_back(take_or_null(source, places));
  return out;
}

NewVector packed(const VectorPtr& lists) {
  const VectorPtr plain = without_dictionary(lists);
  return pick_lists(plain->type, plain->children, {&plain, 1}, plain->size,
                    [&](std::size_t row, Places& places) { append_places(places, plain->at<ListEntry>(row)); });
}

Places owners_of(const Vector& lists) {
  Places owners(lists.children[0]->size);
  for (std::uint32_t row = 0; row < lists.size; ++row) {
    const ListEntry entry = lists.values<ListEntry>()[row];
    std::fill_n(owners.data() + entry.first, entry.count, row);
  }
  return owners;
}

NewVector with_children(const VectorPtr& lists, const Type& type, std::vector<VectorPtr> children) {
  NewVector out = alias(lists);
  out->type = type;
  out->children = std::move(children);
  return out;
}

NewVector make_struct(const Type& type, Arguments fields, std::size_t rows) {
  NewVector out = make_vector(type, rows);
  for (const VectorPtr& field : fields) out->children.push_back(flatten(field));
  return out;
}

VectorPtr field_of(const VectorPtr& structs, std::size_t index) {
  const VectorPtr flat = flatten(structs);
  if (flat->nulls == nullptr) return flat->children[index];
  const NewVector out = alias(flat->children[index]);
  std::uint8_t* const nulls = out->writable_nulls();
  for (std::size_t row = 0; row < out->size; ++row) nulls[row] |= flat->nulls[row];
  return out;
}

NewVector interleave(const Type& type, Arguments values, std::size_t rows) {
  check_element_count(values.size() * rows);
  const VectorPtr all = values.empty() ? vector_of(type.child(), {}) : concatenate(type.child(), values);
  return pick_lists(type, {&all, 1}, {}, rows, [&](std::size_t row, Places& places) {
    for (std::size_t i = 0; i < values.size(); ++i) places.push_back(static_cast<std::uint32_t>(i * rows + row));
  });
}

NewVector join_lists(const Type& type, Arguments lists, std::size_t rows) {
  const ElementPool pool(lists);
  return pick_lists(type, pool.children(), lists, rows, [&](std::size_t row, Places& places) {
    for (std::size_t list = 0; list < lists.size(); ++list) append_places(places, pool.elements(list, row));
  });
}

VectorPtr align_arrays(Arguments arrays, std::size_t rows, std::vector<VectorPtr>& elements) {
  Places longest(rows);
  for (const VectorPtr& array : arrays)
    for (std::size_t row = 0; row < rows; ++row) longest[row] = std::max(longest[row], elements_at(*array, row).count);
  VectorPtr aligned = make_constant(Type::array({}), Value::of_list({}), rows);
  for (const VectorPtr& array : arrays) {
    aligned = pick_lists(array->type, array->children, arrays, rows, [&](std::size_t row, Places& places) {
      append_places(places, array->at<ListEntry>(row));
      places.insert(places.end(), longest[row] - array->at<ListEntry>(row).count, kNoRow);
    });
    elements.push_back(aligned->children[0]);
  }
  return aligned;
}

VectorPtr check_keys(VectorPtr maps) {
  const Vector& keys = *maps->children[0];
  PlaceSet seen(keys);
  for (std::size_t row = 0; row < maps->size; ++row) {
    const auto [first, count] = elements_at(*maps, row);
    seen.assign();
    for (std::uint32_t place = first; place < first + count; ++place) {
      if (keys.is_null(place)) fail("NULL_MAP_KEY", "a map's key cannot be null");
      if (!seen.insert(place))
        fail("DUPLICATED_MAP_KEY",
             fmt::format("a map would have the key {} twice", to_text(value_at(keys, place), keys.type, {})));
    }
  }
  return maps;
}

ElementPool::ElementPool(Arguments lists) {
  std::size_t total = 0;
  for (const VectorPtr& list : lists) {
    lists_.push_back(packed(list->is_constant() ? slice(list, 0, 1) : list));
    offsets_.push_back(static_cast<std::uint32_t>(total));
    total += lists_.back()->children[0]->size;
    check_element_count(total);
  }
  std::vector<VectorPtr> parts(lists.size());
  for (std::size_t child = 0; child < lists_[0]->children.size(); ++child) {
    std::ranges::transform(lists_, parts.begin(), [child](const VectorPtr& list) { return list->children[child]; });
    children_.push_back(concatenate(parts[0]->type, parts));
  }
}

std::size_t PlaceSet::ByValue::operator()(std::uint32_t place) const { return hash_row(*values, place); }

bool PlaceSet::ByValue::operator()(std::uint32_t a, std::uint32_t b) const {
  const auto is_minus_zero = [this](std::uint32_t place) {
    return identical(value_at(*values, place), Value::of_real(-0.0));
  };
  return compare_rows(*values, a, *values, b) == 0 && (!signs_zeros || is_minus_zero(a) == is_minus_zero(b));
}

std::uint32_t PlaceSet::find(std::uint32_t place) const {
  const auto found = places_.find(place);
  return found == places_.end() ? kNoRow : *found;
}

void PlaceSet::assign(ListEntry elements) {
  constexpr std::size_t kQuickToClear = 1024;
  places_.clear();
  if (places_.bucket_count() > kQuickToClear) places_.rehash(0);
  for (std::uint32_t i = 0; i < elements.count; ++i) insert(elements.first + i);
}

std::uint32_t find_element(const Vector& values, ListEntry elements, const Vector& wanted, std::size_t row) {
  return with_physical(values.type.physical(), [&]<class T>(T) {
    for (std::uint32_t place = elements.first; place < elements.first + elements.count; ++place) {
      if constexpr (std::is_same_v<T, ListEntry>) {
        if (compare_rows(values, place, wanted, row) == 0) return place;
      } else if (sql_equal(values.values<T>()[place], wanted.at<T>(row)) && !values.is_null(place)) {
        return place;
      }
    }
    return kNoRow;
  });
}

namespace {

Type require_kind(CallSite& site, std::size_t index, const Type& of_nulls, std::string_view wanted) {
  ExprPtr& arg = site.args[index];
  if (arg->type.is(TypeId::null)) arg = literal(of_nulls, {});
  if (!arg->type.is(of_nulls.id())) fail_argument_type(site, index, wanted);
  return arg->type;
}

}  // namespace

Type require_array(CallSite& site, std::size_t index) { return require_kind(site, index, Type::array({}), "ARRAY"); }
Type require_map(CallSite& site, std::size_t index) { return require_kind(site, index, Type::map({}, {}), "MAP"); }

Type checked_map_type(const CallSite& site, Type key, Type value, bool value_contains_null) {
  if (holds_map(key)) fail_mismatch(site, "INVALID_MAP_KEY_TYPE", fmt::format("a map's key cannot be {}", key.sql()));
  return Type::map(std::move(key), std::move(value), value_contains_null);
}

std::optional<Type> element_type_for(const Type& a, const Type& b, bool widens) {
  if (a.is(TypeId::null) || b.is(TypeId::null)) return a.is(TypeId::null) ? b : a;
  if (a.is(TypeId::string) != b.is(TypeId::string)) return std::nullopt;
  if (a.is_numeric() && b.is_numeric() && a != b) {
    if (!a.is(TypeId::decimal) && !b.is(TypeId::decimal)) return Type(std::max(a.id(), b.id()));
    std::optional<Type> common = common_type(a, b);
    const bool is_tight = (a.is_integer() && common == b) || (b.is_integer() && common == a);
    return widens || is_tight ? common : std::nullopt;
  }
  if (a.id() == b.id() && a.fields().size() == b.fields().size())
    for (std::size_t i = 0; i < a.fields().size(); ++i)
      if (!element_type_for(a.child(i), b.child(i), widens)) return std::nullopt;
  return common_type(a, b);
}

Type unify_element(CallSite& site, std::size_t index, bool widens) {
  const Type array = site.args[0]->type;
  if (!array.is(TypeId::array)) fail_argument_type(site, 0, "ARRAY");
  const std::optional<Type> element = element_type_for(array.child(), site.args[index]->type, widens);
  if (!element)
    fail_mismatch(site, "ARRAY_FUNCTION_DIFF_TYPES",
                  fmt::format("{} is no element of {}", site.args[index]->type.sql(), array.sql()));
  site.args[0] = cast_to(site.args[0], Type::array(*element, array.fields()[0].nullable));
  site.args[index] = cast_to(site.args[index], *element);
  return *element;
}

Type unify_arrays(CallSite& site) {
  const Type a = site.args[0]->type;
  const Type b = site.args[1]->type;
  const std::optional<Type> element =
      a.is(TypeId::array) && b.is(TypeId::array) ? element_type_for(a.child(), b.child()) : std::nullopt;
  if (!element)
    fail_mismatch(site, "BINARY_ARRAY_DIFF_TYPES",
                  fmt::format("it needs two arrays of one type, and has {} and {}", a.sql(), b.sql()));
  require_orderable(site, *element);
  Type array = Type::array(*element, a.fields()[0].nullable || b.fields()[0].nullable);
  for (ExprPtr& arg : site.args) arg = cast_to(arg, array);
  return array;
}

std::optional<std::string> field_name_of(const Expr& expr) {
  if (expr.is_column()) return expr.name;
  if (expr.is_call("map_item") && expr.args[1]->is_literal() && expr.args[1]->type.is(TypeId::string) &&
      !expr.args[1]->value.is_null())
    return expr.args[1]->value.text();
  const bool of_array = expr.is_call("get_fields");
  if (!of_array && !expr.is_call("get_field")) return std::nullopt;
  const Type& base = expr.args[0]->type;
  return (of_array ? base.child() : base).fields()[expr.value.integer()].name;
}

ExprPtr make_lambda(const ExprPtr& body, Exprs parameters) {
  parameters.insert(parameters.begin(), body);
  return std::make_shared<const Expr>(
      Expr{.kind = Expr::Kind::lambda, .type = body->type, .nullable = body->nullable, .args = std::move(parameters)});
}

Function& add_nested(Functions& functions, std::string_view usage, std::string_view summary, std::size_t least_args,
                     std::size_t most_args, decltype(Function::bind) bind, TypedKernel kernel, Traits traits) {
  Function function{.name = usage.substr(0, usage.find('(')),
                    .usage = summary.empty() ? summary : usage,
                    .summary = summary,
                    .least_args = least_args,
                    .most_args = most_args,
                    .bind = std::move(bind),
                    .strict = traits == Traits::strict || traits == Traits::strict_infallible,
                    .infallible = traits == Traits::infallible || traits == Traits::strict_infallible};
  if (kernel)
    function.compile = [kernel = std::move(kernel)](const Expr& call, const Compiler& compiler) {
      return compiler.apply(call, std::bind_front(kernel, call.type));
    };
  return functions.emplace_back(std::move(function));
}

}  // namespace sluice::sql
