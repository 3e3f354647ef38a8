// A number for a type, which is the same in every process of one build.
#pragma once
#include <string_view>
#include <typeinfo>

#include "sluice/base/hash.hpp"

namespace sluice::serial {

template <class T>
[[nodiscard]] std::uint64_t type_tag() {
  const std::string_view name = typeid(T).name();
  return hash_bytes(name.data(), name.size());
}

}  // namespace sluice::serial
