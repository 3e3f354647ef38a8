// The names of a plain struct's members. Boost.PFR has them only from 1.84, and not for local structs.
#pragma once
#include <string_view>

#include "sluice/serial/traits.hpp"

namespace sluice::serial {
namespace detail {

/// A T that is never made, whose members have constant addresses.
template <class T>
union Unmade {
  constexpr Unmade() : none() {}
  constexpr ~Unmade() {}
  char none;
  T value;
};

template <class T>
inline constexpr Unmade<T> kUnmade;

template <auto Address>
const char* spelling_of() {
  return __PRETTY_FUNCTION__;
}

}  // namespace detail

template <class T, std::size_t I>
[[nodiscard]] std::string_view field_name() {
  std::string_view text = detail::spelling_of<&std::get<I>(boost::pfr::structure_tie(detail::kUnmade<T>.value))>();
  text = text.substr(0, text.find_last_not_of(")]") + 1);
  return text.substr(text.find_last_of(":.") + 1);
}

}  // namespace sluice::serial
