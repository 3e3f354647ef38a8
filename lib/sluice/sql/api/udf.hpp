// C++ lambdas as functions of columns. They may capture, and take further arguments, as those of an Rdd may.
#pragma once
#include "sluice/serial/closure.hpp"
#include "sluice/sql/api/column.hpp"
#include "sluice/sql/functions/udf.hpp"

namespace sluice::sql {

namespace syntax::expr {
struct Udf;
}

/// It must give the same result for the same arguments: the engine may call it more or less often than once a row.
class Udf {
 public:
  Udf(std::vector<Type> parameters, Type result, serial::FunctionId make, const SharedBytes& closure);

  template <std::convertible_to<Column>... Args>
  [[nodiscard]] Column operator()(const Args&... args) const {
    return apply({Column(args)...});
  }
  [[nodiscard]] Column apply(const Columns& args) const;
  [[nodiscard]] const syntax::expr::Udf& definition() const { return *definition_; }

 private:
  std::shared_ptr<const syntax::expr::Udf> definition_;
};

namespace detail {

template <class Method>
struct CallOf;
template <class F, class Returned, class... Given, bool kNoexcept>
struct CallOf<Returned (F::*)(Given...) const noexcept(kNoexcept)> {
  using Result = std::remove_cvref_t<Returned>;
  template <std::size_t I>
  using Parameter = std::remove_cvref_t<std::tuple_element_t<I, std::tuple<Given...>>>;
  static constexpr std::size_t kCount = sizeof...(Given);
};

template <class Function, class Out, class... In>
Kernel make_row_udf(ByteSpan closure) {
  serial::Reader reader(closure);
  return [function = serial::decode<Function>(reader)](Arguments args, std::size_t rows) {
    VectorBuilder out(ColumnType<Out>::type(), rows);
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      for (std::size_t row = 0; row < rows; ++row) {
        if (((!serial::kIsA<In, std::optional> && args[I]->is_null(row)) || ...))
          out.add_null();
        else
          ColumnType<Out>::add(out, function(read_value<In>(*args[I], row, {})...));
      }
    }(std::index_sequence_for<In...>());
    return out.finish();
  };
}

/// Gives `kernel` only the rows in which no argument is null, flat, and makes the others null.
[[nodiscard]] Kernel skipping_nulls(Type result, Kernel kernel);

template <class Function, class Out, class... In>
Kernel make_batch_udf(ByteSpan closure) {
  static_assert((std::is_signed_v<Out> && ... && std::is_signed_v<In>),
                "Sluice: a batch UDF takes and fills spans of signed integers or floating-point numbers.");
  serial::Reader reader(closure);
  const auto kernel = [function = serial::decode<Function>(reader)](Arguments args, std::size_t rows) -> VectorPtr {
    const NewVector out = make_vector(ColumnType<Out>::type(), rows);
    const std::span results(out->values<Out>(), rows);
    std::ranges::fill(results, Out{});
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      function(std::span(args[I]->values<In>(), rows)..., results);
    }(std::index_sequence_for<In...>());
    return out;
  };
  return skipping_nulls(ColumnType<Out>::type(), kernel);
}

}  // namespace detail

/// Calls f(value..., extra...) for each row. The types of f's parameters and result give those of the columns. A null
/// makes the result null, unless its parameter is a std::optional.
template <class F, class... Extra>
[[nodiscard]] Udf udf(F f, const Extra&... extra) {
  using Call = detail::CallOf<decltype(&F::operator())>;
  return [&]<std::size_t... I>(std::index_sequence<I...>) {
    constexpr auto kMake =
        &detail::make_row_udf<Packed<F, Extra...>, typename Call::Result, typename Call::template Parameter<I>...>;
    return Udf({ColumnType<typename Call::template Parameter<I>>::type()...}, ColumnType<typename Call::Result>::type(),
               serial::function_id<kMake>(), serial::to_bytes(with(f, extra...)));
  }(std::make_index_sequence<Call::kCount - sizeof...(Extra)>());
}

/// Calls f(std::span<const In>..., std::span<Out>, extra...) for a few thousand rows at a time, without those that have
/// a null.
template <class F, class... Extra>
[[nodiscard]] Udf batch_udf(F f, const Extra&... extra) {
  using Call = detail::CallOf<decltype(&F::operator())>;
  constexpr std::size_t kInputs = Call::kCount - sizeof...(Extra) - 1;
  using Out = typename Call::template Parameter<kInputs>::value_type;
  return [&]<std::size_t... I>(std::index_sequence<I...>) {
    constexpr auto kMake =
        &detail::make_batch_udf<Packed<F, Extra...>, Out, typename Call::template Parameter<I>::value_type...>;
    return Udf({ColumnType<typename Call::template Parameter<I>::value_type>::type()...}, ColumnType<Out>::type(),
               serial::function_id<kMake>(), serial::to_bytes(with(f, extra...)));
  }(std::make_index_sequence<kInputs>());
}

}  // namespace sluice::sql
