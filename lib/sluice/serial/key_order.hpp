// The order of keys. As in Spark, NaN comes after every number, and -0.0 equals 0.0.
#pragma once
#include <bit>
#include <climits>
#include <compare>

#include "sluice/serial/key_hash.hpp"

namespace sluice::serial {

/// A class that is sorted by its own operator<.
template <class K>
concept OwnOrder =
    std::is_class_v<K> && !OrderedRange<K> && !kIsA<K, std::optional> && !kIsA<K, std::pair> && !kIsA<K, std::tuple> &&
    !kIsA<K, std::variant> && requires(const K& key) { static_cast<bool>(key < key); };

template <class K>
[[nodiscard]] int compare_fields(const K& a, const K& b);

/// Negative, zero or positive, as `a` comes before, with or after `b`.
template <class K>
[[nodiscard]] int compare_keys(const K& a, const K& b) {
  if constexpr (std::is_floating_point_v<K>) {
    if (std::isnan(a) || std::isnan(b)) return int{std::isnan(a)} - int{std::isnan(b)};
    return int{a > b} - int{a < b};
  } else if constexpr (std::is_integral_v<K> || std::is_enum_v<K> || OwnOrder<K>) {
    // A defaulted <=> gives up at a NaN.
    if constexpr (Fielded<K> && std::three_way_comparable<K> && !std::three_way_comparable<K, std::weak_ordering>)
      if ((a <=> b) == std::partial_ordering::unordered) return compare_fields(a, b);
    return a < b ? -1 : static_cast<int>(static_cast<bool>(b < a));
  } else if constexpr (Text<K>) {
    const int order = a.compare(b);
    return int{order > 0} - int{order < 0};
  } else if constexpr (kIsA<K, std::optional>) {
    return a && b ? compare_keys(*a, *b) : int{a.has_value()} - int{b.has_value()};
  } else if constexpr (kIsA<K, std::variant>) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      int order = compare_keys(a.index(), b.index());
      if (order == 0) ((a.index() == I ? void(order = compare_keys(std::get<I>(a), std::get<I>(b))) : void()), ...);
      return order;
    }(std::make_index_sequence<std::variant_size_v<K>>{});
  } else if constexpr (OrderedRange<K>) {
    auto other = b.begin();
    for (auto mine = a.begin(); mine != a.end() && other != b.end(); ++mine, ++other)
      if (const int order = compare_keys<typename K::value_type>(*mine, *other); order != 0) return order;
    return compare_keys(a.size(), b.size());
  } else if constexpr (Fielded<K>) {
    return compare_fields(a, b);
  } else {
    static_assert(kNever<K>, "Sluice: to sort by this class, give it an operator<.");
    return 0;
  }
}

template <class K>
int compare_fields(const K& a, const K& b) {
  const auto& left = fields(a);
  const auto& right = fields(b);
  return [&]<std::size_t... I>(std::index_sequence<I...>) {
    int order = 0;
    static_cast<void>((((order = compare_keys(std::get<I>(left), std::get<I>(right))) == 0) && ...));
    return order;
  }(std::make_index_sequence<std::tuple_size_v<std::remove_cvref_t<decltype(left)>>>{});
}

/// Keys that differ never tie, even if their own operator< looks at only a part of them.
struct KeyLess {
  template <class K>
  bool operator()(const K& a, const K& b) const {
    const int order = compare_keys(a, b);
    return order != 0 ? order < 0 : hash_key(a) < hash_key(b);
  }
};

/// Eight bytes of a key's normal form: a byte string, padded with zeros, that never contradicts compare_keys. Sorts
/// compare these numbers, and look at the keys themselves only to settle ties.
class KeyDigit {
 public:
  /// Bytes 8 × `level` onwards.
  template <class K>
  [[gnu::always_inline]] KeyDigit(const K& key, std::size_t level) : skip_(8 * level) {
    put(key);
  }

  [[nodiscard]] std::uint64_t value() const { return value_; }
  /// The normal form goes on after this digit.
  [[nodiscard]] bool continues() const { return continues_; }
  /// The normal form leaves something out, so keys that share it may still differ.
  [[nodiscard]] bool partial() const { return partial_; }

 private:
  template <class K>
  [[gnu::always_inline]] void put(const K& key) {
    if (partial_) return;
    if constexpr (std::is_enum_v<K>) {
      put(static_cast<std::underlying_type_t<K>>(key));
    } else if constexpr (std::is_integral_v<K> && sizeof(K) <= 8) {
      const std::uint64_t sign = std::is_signed_v<K> ? std::uint64_t{1} << 63U : 0;
      put_leading((static_cast<std::uint64_t>(key) << (64 - CHAR_BIT * sizeof(K))) ^ sign, sizeof(K));
    } else if constexpr (std::is_same_v<K, float> || std::is_same_v<K, double>) {
      const auto bits = std::bit_cast<std::uint64_t>(static_cast<double>(key) + 0.0);
      const std::uint64_t flip = bits >> 63U != 0 ? ~std::uint64_t{0} : std::uint64_t{1} << 63U;
      put_leading(std::isnan(key) ? ~std::uint64_t{0} : bits ^ flip, 8);
    } else if constexpr (Text<K>) {
      put_bytes(key.data(), key.size());
      partial_ = true;  // padding hides the length, so nothing may follow
    } else if constexpr (kIsArray<K>) {
      using Element = typename K::value_type;
      if constexpr (std::is_same_v<Element, unsigned char> || std::is_same_v<Element, std::byte>)
        put_bytes(key.data(), key.size());
      else
        for (const Element& element : key) put(element);
    } else if constexpr (kIsA<K, std::optional>) {
      put(key.has_value());
      if (key) put(*key);
    } else if constexpr (OrderedRange<K>) {
      if constexpr (std::is_arithmetic_v<typename K::value_type>)
        for (auto element = key.begin(); element != key.end() && !continues_; ++element)
          put<typename K::value_type>(*element);
      partial_ = true;
    } else if constexpr (Fielded<K> && !OwnOrder<K>) {
      std::apply([this](const auto&... field) { (this->put(field), ...); }, fields(key));
    } else {
      partial_ = true;
    }
  }

  /// Appends the `size` most significant bytes of `bytes`, whose other bytes are zero.
  [[gnu::always_inline]] void put_leading(std::uint64_t bytes, std::size_t size) {
    if (skip_ >= size) {
      skip_ -= size;
      return;
    }
    if (filled_ < 8) value_ |= bytes << (CHAR_BIT * skip_) >> (CHAR_BIT * filled_);
    filled_ += size - std::exchange(skip_, 0);
    continues_ = filled_ > 8;
  }

  [[gnu::always_inline]] void put_bytes(const void* data, std::size_t size) {
    static_assert(std::endian::native == std::endian::little);
    if (skip_ >= size) {
      skip_ -= size;
      return;
    }
    const auto* const first = static_cast<const unsigned char*>(data) + skip_;
    const std::size_t rest = size - std::exchange(skip_, 0);
    std::uint64_t word = 0;
    if (rest >= 8)
      std::memcpy(&word, first, 8);
    else
      std::memcpy(&word, first, rest);
    put_leading(std::byteswap(word), rest);
  }

  std::size_t skip_;
  std::size_t filled_ = 0;
  std::uint64_t value_ = 0;
  bool continues_ = false;
  bool partial_ = false;
};

}  // namespace sluice::serial
