// What the functions of arrays, maps and structs are built from. They work on the places of elements, not on values.
#pragma once
#include <boost/unordered/unordered_flat_set.hpp>

#include "sluice/sql/functions/function.hpp"

namespace sluice::sql {

/// Positions in the children of lists. kNoRow is a null.
using Places = std::vector<std::uint32_t>;

/// The most elements that the lists of one batch may be made with.
inline constexpr std::size_t kMostElements = std::size_t{1} << 28U;
void check_element_count(Int128 count);

/// A null list has none.
[[nodiscard]] inline ListEntry elements_at(const Vector& lists, std::size_t row) {
  return lists.is_null(row) ? ListEntry{0, 0} : lists.at<ListEntry>(row);
}
void append_places(Places& places, ListEntry elements);

/// `pick(row, places)` appends a list's places in `sources`, which has a vector for each child of `type`. It is not
/// called where one of `strict` is null, and the list is null there.
[[nodiscard]] NewVector pick_lists(const Type& type, Arguments sources, Arguments strict, std::size_t rows,
                                   FunctionRef<void(std::size_t, Places&)> pick);
/// Flat, with children that hold just its own elements, in order.
[[nodiscard]] NewVector packed(const VectorPtr& lists);
/// The row of each element of packed lists.
[[nodiscard]] Places owners_of(const Vector& lists);
/// The same lists of other elements.
[[nodiscard]] NewVector with_children(const VectorPtr& lists, const Type& type, std::vector<VectorPtr> children);
[[nodiscard]] NewVector make_struct(const Type& type, Arguments fields, std::size_t rows);
/// Flat, and null wherever the struct is.
[[nodiscard]] VectorPtr field_of(const VectorPtr& structs, std::size_t index);
/// A list for each row, of the value of each vector.
[[nodiscard]] NewVector interleave(const Type& type, Arguments values, std::size_t rows);
/// Each row's lists one after another. Null where any is.
[[nodiscard]] NewVector join_lists(const Type& type, Arguments lists, std::size_t rows);
/// Packed lists as long as each row's longest array, and null where any is. `elements` gets those of each array,
/// padded with nulls.
[[nodiscard]] VectorPtr align_arrays(Arguments arrays, std::size_t rows, std::vector<VectorPtr>& elements);
/// Returns `maps`, or throws if one has a null key or the same key twice.
VectorPtr check_keys(VectorPtr maps);

/// The elements of several vectors of lists, in one set of children.
class ElementPool {
 public:
  explicit ElementPool(Arguments lists);

  [[nodiscard]] Arguments children() const { return children_; }
  [[nodiscard]] ListEntry elements(std::size_t list, std::size_t row) const {
    const ListEntry entry = elements_at(*lists_[list], lists_[list]->size == 1 ? 0 : row);
    return {entry.first + offsets_[list], entry.count};
  }

 private:
  std::vector<VectorPtr> lists_;
  Places offsets_;
  std::vector<VectorPtr> children_;
};

/// Places in one vector, with one for each distinct value.
class PlaceSet {
 public:
  /// With `signs_zeros`, -0.0 differs from 0.0, as it does in Spark's sets of elements.
  explicit PlaceSet(const Vector& values, bool signs_zeros = false)
      : places_(0, ByValue{&values}, ByValue{&values, signs_zeros && values.type.is_float()}) {}

  /// Whether its value is new.
  bool insert(std::uint32_t place) { return places_.insert(place).second; }
  bool erase(std::uint32_t place) { return places_.erase(place) != 0; }
  /// The place that has the same value, or kNoRow.
  [[nodiscard]] std::uint32_t find(std::uint32_t place) const;
  /// Afterwards it holds just these.
  void assign(ListEntry elements = {});

 private:
  struct ByValue {
    std::size_t operator()(std::uint32_t place) const;
    bool operator()(std::uint32_t a, std::uint32_t b) const;
    const Vector* values;
    bool signs_zeros = false;
  };
  boost::unordered_flat_set<std::uint32_t, ByValue, ByValue> places_;
};

/// The first of `elements` in `values` that equals a row of `wanted`, or kNoRow.
[[nodiscard]] std::uint32_t find_element(const Vector& values, ListEntry elements, const Vector& wanted,
                                         std::size_t row);

// Binding.

/// These return the argument's type. An untyped null becomes a null array or map.
Type require_array(CallSite& site, std::size_t index = 0);
Type require_map(CallSite& site, std::size_t index = 0);
/// Throws if the keys would hold maps.
[[nodiscard]] Type checked_map_type(const CallSite& site, Type key, Type value, bool value_contains_null = true);
/// The type in which elements meet other values: never a string for a number, and no wider decimal unless `widens`.
[[nodiscard]] std::optional<Type> element_type_for(const Type& a, const Type& b, bool widens = false);
/// Casts the first argument's elements and another argument to one such type, which it returns.
Type unify_element(CallSite& site, std::size_t index, bool widens = false);
/// Casts two arrays so that their elements have one such type, which must have an order. Returns the arrays' type.
Type unify_arrays(CallSite& site);
/// The name that a struct's field takes from its expression, if any.
[[nodiscard]] std::optional<std::string> field_name_of(const Expr& expr);
[[nodiscard]] ExprPtr make_lambda(const ExprPtr& body, Exprs parameters);

/// A kernel that is told its result's type.
using TypedKernel = std::function<VectorPtr(const Type&, Arguments, std::size_t rows)>;

/// Which of Function's flags it has.
enum class Traits : std::uint8_t { none, strict, infallible, strict_infallible };

/// `usage` starts with its name. Without a summary SQL cannot name it, and without a kernel `bind` must rewrite it.
Function& add_nested(Functions& functions, std::string_view usage, std::string_view summary, std::size_t least_args,
                     std::size_t most_args, decltype(Function::bind) bind, TypedKernel kernel = {},
                     Traits traits = Traits::none);

}  // namespace sluice::sql
