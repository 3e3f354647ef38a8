#include "sluice/io/hdf5_conversion.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "sluice/io/hdf5_numbers.hpp"

namespace sluice::io {
namespace {
using Stored = StoredType::Kind;
using Wanted = RecordType::Kind;

std::string describe(const RecordType& type) {
  switch (type.kind) {
    case Wanted::number:
      return std::string(name_of(type.number));
    case Wanted::boolean:
      return "bool";
    case Wanted::string:
      return "string";
    case Wanted::array:
      return fmt::format("{} x {}", type.count, describe(type.element()));
    case Wanted::vector:
      return "a vector of " + describe(type.element());
    case Wanted::optional:
      return describe(type.element());
    case Wanted::compound:
      break;
  }
  return fmt::format("a record of {} member(s)", type.parts.size());
}

[[noreturn]] void refuse(const StoredType& stored, const RecordType& wanted) {
  const bool several = product(stored.extents) != 1 || stored.kind == Stored::sequence;
  throw Hdf5Error(fmt::format(
      "{} is {}, which cannot be read as {}{}", stored.name.empty() ? "each value" : "its member " + stored.name,
      stored.describe(), describe(wanted), several ? "; use a std::vector, or a std::array of the same length" : ""));
}

std::string& string_at(std::byte* address) { return *reinterpret_cast<std::string*>(address); }

template <class T>
T load(const std::byte* address) {
  T value;
  std::memcpy(static_cast<void*>(&value), address, sizeof value);
  return value;
}

Conversion to_strings(const StoredType& stored, const RecordType& wanted) {
  if (stored.kind == Stored::string) {
    return [](Source from, Target to, std::size_t count) {
      for (std::size_t i = 0; i < count; ++i) {
        const char* const text = load<const char*>(from[i]);
        string_at(to[i]) = text == nullptr ? "" : text;
      }
    };
  }
  if (stored.kind == Stored::fixed_string) {
    return [size = stored.size, padding = stored.padding](Source from, Target to, std::size_t count) {
      for (std::size_t i = 0; i < count; ++i) {
        std::string_view text(reinterpret_cast<const char*>(from[i]), size);
        if (padding == H5T_STR_SPACEPAD) text = text.substr(0, text.find_last_not_of(' ') + 1);
        string_at(to[i]) =
            text.substr(0, padding == H5T_STR_NULLTERM ? text.find('\0') : text.find_last_not_of('\0') + 1);
      }
    };
  }
  if (stored.labels.empty()) refuse(stored, wanted);
  return [labels = stored.labels, number = number_conversion(stored, Number::i64)](Source from, Target to,
                                                                                   std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) {
      std::int64_t value = 0;
      number({from[i], 0}, {reinterpret_cast<std::byte*>(&value), sizeof value}, 1);
      const auto label = labels.find(value);
      if (label == labels.end())
        throw LostValue{from[i], fmt::format("holds {}, for which its enum has no name", value)};
      string_at(to[i]) = label->second;
    }
  };
}

Conversion to_booleans(const StoredType& stored) {
  return [number = number_conversion(stored, Number::u8)](Source from, Target to, std::size_t count) {
    number(from, to, count);
    for (std::size_t i = 0; i < count; ++i)
      if (*to[i] > std::byte{1})
        throw LostValue{from[i],
                        fmt::format("holds {}, which is neither 0 nor 1", static_cast<int>(std::exchange(*to[i], {})))};
  };
}

Conversion from_sequences(const StoredType& stored, const RecordType& wanted) {
  const StoredType& element = stored.parts.front();
  return [&wanted, size = element.whole_size(), each = conversion_between(element, wanted.element())](
             Source from, Target to, std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) {
      const auto sequence = load<hvl_t>(from[i]);
      if (wanted.kind == Wanted::array && sequence.len != wanted.count)
        throw LostValue{from[i],
                        fmt::format("has {} value(s), and the array asked for has {}", sequence.len, wanted.count)};
      try {
        each({static_cast<const std::byte*>(sequence.p), size},
             {wanted.kind == Wanted::array ? to[i] : wanted.resize(to[i], sequence.len), wanted.element().size},
             sequence.len);
      } catch (LostValue& lost) {
        lost.source = from[i];
        throw;
      }
    }
  };
}

/// An array or a vector takes one axis if its elements can take the next, and otherwise all of them.
Conversion to_sequences(const StoredType& stored, const RecordType& wanted, const Packing* packing) {
  if (stored.extents.empty() && stored.kind == Stored::sequence) return from_sequences(stored, wanted);
  const RecordType& inner = wanted.element();
  StoredType element = stored;
  std::size_t length = product(std::exchange(element.extents, {}));
  const bool takes_axis = inner.is_sequence() || (inner.kind == Wanted::compound && stored.kind != Stored::compound);
  if (takes_axis && stored.extents.size() > 1) {
    length = stored.extents.front();
    element.extents.assign(stored.extents.begin() + 1, stored.extents.end());
  }
  if (wanted.kind == Wanted::array && length != wanted.count) refuse(stored, wanted);
  return [&wanted, length, size = element.whole_size(), each = conversion_between(element, inner, packing)](
             Source from, Target to, std::size_t count) {
    const std::size_t inner_size = wanted.element().size;
    const bool fixed = wanted.kind == Wanted::array;
    if (fixed && from.stride == length * size && to.stride == wanted.size)
      return each({from.first, size}, {to.first, inner_size}, count * length);
    if (fixed && length < count) {
      for (std::size_t i = 0; i < length; ++i) each(from.at(i * size), to.at(i * inner_size), count);
      return;
    }
    for (std::size_t i = 0; i < count; ++i)
      each({from[i], size}, {fixed ? to[i] : wanted.resize(to[i], length), inner_size}, length);
  };
}

Conversion to_optionals(const StoredType& stored, const RecordType& wanted, const Packing* packing) {
  const bool may_lack = packing != nullptr && stored.kind == Stored::number && product(stored.extents) == 1;
  return [&wanted, each = conversion_between(stored, wanted.element(), packing),
          lacks = may_lack ? missing_test(stored, *packing) : nullptr](Source from, Target to, std::size_t count) {
    for (std::size_t i = 0; i < count; ++i)
      if (std::byte* const value = wanted.resize(to[i], lacks && lacks(from[i]) ? 0 : 1))
        each({from[i], 0}, {value, 0}, 1);
  };
}

/// What each of `wanted`'s members is read from. An optional one may have nothing.
std::vector<std::optional<StoredType>> sources_of_members(const StoredType& stored, const RecordType& wanted) {
  std::vector<std::optional<StoredType>> sources;
  if (stored.extents.size() == 1 && stored.extents[0] == wanted.parts.size() && stored.kind == Stored::number) {
    for (std::size_t i = 0; i < wanted.parts.size(); ++i) {
      StoredType& element = sources.emplace_back(stored).value();
      element.extents.clear();
      element.offset = i * stored.size;
    }
    return sources;
  }
  if (stored.kind != Stored::compound || product(stored.extents) != 1) refuse(stored, wanted);
  for (const RecordType& member : wanted.parts) {
    const auto found = std::ranges::find(stored.parts, member.name, &StoredType::name);
    if (found == stored.parts.end() && wanted.positional) {
      if (stored.parts.size() != wanted.parts.size()) refuse(stored, wanted);
      return {stored.parts.begin(), stored.parts.end()};
    }
    if (found == stored.parts.end() && member.kind != Wanted::optional)
      throw Hdf5Error(fmt::format("{} has no member named {}", stored.describe(), member.name));
    sources.push_back(found == stored.parts.end() ? std::nullopt : std::optional(*found));
  }
  return sources;
}

Conversion to_records(const StoredType& stored, const RecordType& wanted, const Packing* packing) {
  std::vector<std::pair<std::size_t, Conversion>> members;
  for (const std::optional<StoredType>& source : sources_of_members(stored, wanted)) {
    const RecordType& member = wanted.parts[members.size()];
    members.emplace_back(source ? source->offset : 0, source ? conversion_between(*source, member, packing) : nullptr);
  }
  return [&wanted, members](Source from, Target to, std::size_t count) {
    for (std::size_t m = 0; m < members.size(); ++m) {
      const RecordType& member = wanted.parts[m];
      if (const auto& [offset, each] = members[m]; each)
        each(from.at(offset), to.at(member.offset), count);
      else
        for (std::size_t i = 0; i < count; ++i) member.resize(to[i] + member.offset, 0);
    }
  };
}

}  // namespace

Conversion conversion_between(const StoredType& stored, const RecordType& wanted, const Packing* packing) {
  if (wanted.kind == Wanted::optional) return to_optionals(stored, wanted, packing);
  if (wanted.is_sequence()) return to_sequences(stored, wanted, packing);
  if (wanted.kind == Wanted::compound) return to_records(stored, wanted, packing);
  if (product(stored.extents) != 1) refuse(stored, wanted);
  if (wanted.kind == Wanted::string) return to_strings(stored, wanted);
  if (stored.kind != Stored::number) refuse(stored, wanted);
  if (wanted.kind == Wanted::boolean) return to_booleans(stored);
  return packing != nullptr ? unpacking_conversion(stored, wanted.number, *packing)
                            : number_conversion(stored, wanted.number);
}

}  // namespace sluice::io
