#include "sluice/sql/operators/group_table.hpp"

#include <algorithm>

#include "sluice/sql/columns/compare.hpp"
#include "sluice/sql/columns/gather.hpp"
#include "sluice/sql/columns/hashing.hpp"
#include "sluice/sql/operators/partitioning.hpp"

namespace sluice::sql {
namespace {

constexpr std::size_t kLookAhead = 24;
constexpr std::size_t kMostDictionaryCombinations = 16 * kBatchRows;

/// Other bits than partitions and spills have used.
std::uint64_t home_of(std::uint64_t code) { return fold_product(code ^ 0x510E527FADE682D1ULL, kGoldenRatio); }

bool is_own_code(const Type& type) { return !type.is_nested() && width_of(type.physical()) <= sizeof(std::uint64_t); }

/// So that a group of -0.0 and 0.0 is 0.0, whichever came first.
VectorPtr with_canonical_floats(VectorPtr column) {
  if (column->type.is_nested()) {
    const NewVector nested = alias(column);
    std::ranges::transform(column->children, nested->children.begin(), with_canonical_floats);
    return nested;
  }
  if (!column->type.is_float()) return column;
  const NewVector out = make_vector(column->type, column->size);
  if (column->nulls != nullptr) std::memcpy(out->writable_nulls(), column->nulls, column->size);
  if (column->type.is(TypeId::float32))
    std::transform(column->values<float>(), column->values<float>() + column->size, out->values<float>(),
                   canonical<float>);
  else
    std::transform(column->values<double>(), column->values<double>() + column->size, out->values<double>(),
                   canonical<double>);
  return out;
}

}  // namespace

/// A batch of keys, flat, with their codes.
struct GroupTable::Probe {
  Probe(std::span<const VectorPtr> keys, std::size_t count, bool exact)
      : rows(count),
        memory(allocate((count + kLookAhead) * sizeof(std::uint64_t))),
        codes(static_cast<std::uint64_t*>(memory.get())) {
    for (const VectorPtr& key : keys) columns.push_back(with_canonical_floats(flatten(key)));
    std::fill_n(codes + rows, kLookAhead, 0);
    if (!exact) {
      hash_keys(columns, rows, codes);
      return;
    }
    const Vector& key = *columns.front();
    nulls = key.nulls;
    switch (width_of(key.type.physical())) {
      case 1:
        std::copy_n(key.values<std::uint8_t>(), rows, codes);
        break;
      case 2:
        std::copy_n(key.values<std::uint16_t>(), rows, codes);
        break;
      case 4:
        for (std::size_t row = 0; row < rows; ++row) {
          std::uint32_t bits = 0;
          std::memcpy(&bits, key.values<std::byte>() + row * sizeof bits, sizeof bits);
          codes[row] = bits;
        }
        break;
      default:
        std::memcpy(codes, key.data, rows * sizeof(std::uint64_t));
    }
  }

  /// Calls visit(row, slot) with the slot that has the row's code, or else the free one where it belongs.
  template <class Visit>
  void each_slot(Slot* slots, std::size_t mask, Visit visit) const {
    constexpr std::size_t kSlotsInCache = 16384;
    const std::uint64_t* const all = codes;
    const std::size_t count = rows;
    const bool is_large = mask > kSlotsInCache;
    for (std::size_t row = 0; row < count; ++row) {
      if (is_large) __builtin_prefetch(slots + (home_of(all[row + kLookAhead]) & mask));
      const std::uint64_t code = all[row];
      std::size_t at = home_of(code) & mask;
      while (slots[at].code != code && slots[at].group != kNoRow) at = (at + 1) & mask;
      visit(row, slots[at]);
    }
  }

  std::size_t rows;
  std::vector<VectorPtr> columns;
  std::shared_ptr<void> memory;
  std::uint64_t* codes;
  const std::uint8_t* nulls = nullptr;  ///< of rows that have no code
};

GroupTable::GroupTable(std::span<const Type> types, std::size_t expected_groups)
    : exact_(types.size() == 1 && is_own_code(types.front())) {
  keys_.reserve(types.size());
  for (const Type& type : types) stored_.push_back(&keys_.emplace_back(type, expected_groups).peek());
  reserve(std::max<std::size_t>(expected_groups, 1));
}

std::size_t GroupTable::bytes() const {
  std::size_t total = (mask_ + 1) * sizeof(Slot);
  for (const VectorBuilder& key : keys_) total += key.bytes();
  return total;
}

void GroupTable::reserve(std::size_t groups) {
  if (2 * groups <= mask_ + 1) return;
  const std::shared_ptr<void> old_memory = memory_;
  const std::span<const Slot> old(slots_, slots_ == nullptr ? 0 : mask_ + 1);
  // A small table grows by more: its slots are cheap, and moving them is not.
  mask_ = std::bit_ceil(std::max(2 * groups, old.size() <= 8 * kBatchRows ? 4 * old.size() : 0)) - 1;
  memory_ = allocate((mask_ + 1) * sizeof(Slot));
  slots_ = static_cast<Slot*>(std::memset(memory_.get(), 0xFF, (mask_ + 1) * sizeof(Slot)));
  for (const Slot& slot : old) {
    if (slot.group == kNoRow) continue;
    std::size_t at = home_of(slot.code) & mask_;
    while (slots_[at].group != kNoRow) at = (at + 1) & mask_;
    slots_[at] = slot;
  }
}

void GroupTable::insert(std::span<const VectorPtr> keys, std::size_t rows, std::uint32_t* groups) {
  if (!insert_by_dictionary(keys, rows, groups)) insert_flat(keys, rows, groups);
}

bool GroupTable::insert_by_dictionary(std::span<const VectorPtr> keys, std::size_t rows, std::uint32_t* groups) {
  std::size_t combinations = 1;
  for (const VectorPtr& key : keys) {
    if (!key->is_dictionary()) return false;
    combinations *= key->base->size;
    if (combinations > kMostDictionaryCombinations) return false;
  }
  if (keys.empty()) return false;
  if (!std::ranges::equal(keys, bases_, {}, &Vector::base)) {
    bases_.resize(keys.size());
    std::ranges::transform(keys, bases_.begin(), &Vector::base);
    group_of_entries_.assign(combinations, kNoRow);
  }
  const std::shared_ptr<void> memory = allocate(rows * sizeof(std::uint32_t));
  const std::span entries(static_cast<std::uint32_t*>(memory.get()), rows);
  std::copy_n(keys.front()->values<std::uint32_t>(), rows, entries.begin());
  for (const VectorPtr& key : keys.subspan(1)) {
    const auto size = static_cast<std::uint32_t>(key->base->size);
    const auto* const places = key->values<std::uint32_t>();
    for (std::size_t row = 0; row < rows; ++row) entries[row] = entries[row] * size + places[row];
  }
  gather(group_of_entries_.data(), sizeof(std::uint32_t), entries, groups);
  std::uint32_t unknown = 0;
  for (std::size_t row = 0; row < rows; ++row) unknown += groups[row] == kNoRow ? 1 : 0;
  if (unknown == 0) return true;

  std::vector<std::uint32_t> firsts;
  for (std::uint32_t row = 0; row < rows; ++row)
    if (groups[row] == kNoRow && std::exchange(group_of_entries_[entries[row]], 0) == kNoRow) firsts.push_back(row);
  insert_flat(take(Batch{{keys.begin(), keys.end()}, rows}, firsts).columns, firsts.size(), groups);
  for (std::size_t i = 0; i < firsts.size(); ++i) group_of_entries_[entries[firsts[i]]] = groups[i];
  gather(group_of_entries_.data(), sizeof(std::uint32_t), entries, groups);
  return true;
}

void GroupTable::insert_flat(std::span<const VectorPtr> keys, std::size_t rows, std::uint32_t* groups) {
  reserve(size_ + rows);
  const Probe probe(keys, rows, exact_);
  const std::shared_ptr<void> memory = allocate(rows * sizeof(std::uint32_t));
  auto* const fresh = static_cast<std::uint32_t*>(memory.get());
  const std::uint32_t before = size_;
  std::uint32_t next = before;
  const auto number = [&](std::size_t row) {
    fresh[next - before] = static_cast<std::uint32_t>(row);
    return next++;
  };
  probe.each_slot(slots_, mask_, [&, codes = probe.codes, nulls = probe.nulls](std::size_t row, Slot& slot) {
    if (nulls != nullptr && nulls[row] != 0) {
      if (null_group_ == kNoRow) null_group_ = number(row);
      groups[row] = null_group_;
      return;
    }
    if (slot.group == kNoRow) slot = {codes[row], number(row)};
    groups[row] = slot.group;
  });
  size_ = next;
  add_keys(probe, {fresh, next - before});

  std::vector<std::uint8_t> differs;
  if (exact_ || !find_collisions(probe, groups, differs)) return;
  for (std::uint32_t row = 0; row < rows; ++row) {
    if (differs[row] == 0) continue;
    Slot& slot = slot_after_collision(probe, row);
    if (slot.group == kNoRow) {
      slot = {probe.codes[row], size_++};
      add_keys(probe, {&row, 1});
    }
    groups[row] = slot.group;
  }
}

void GroupTable::find(std::span<const VectorPtr> keys, std::size_t rows, std::uint32_t* groups) const {
  const Probe probe(keys, rows, exact_);
  probe.each_slot(slots_, mask_, [groups](std::size_t row, const Slot& slot) { groups[row] = slot.group; });
  for (std::size_t row = 0; probe.nulls != nullptr && row < rows; ++row)
    if (probe.nulls[row] != 0) groups[row] = null_group_;
  std::vector<std::uint8_t> differs;
  if (exact_ || !find_collisions(probe, groups, differs)) return;
  for (std::size_t row = 0; row < rows; ++row)
    if (differs[row] != 0) groups[row] = slot_after_collision(probe, row).group;
}

void GroupTable::add_keys(const Probe& probe, Selection rows) {
  for (std::size_t key = 0; key < keys_.size(); ++key) {
    keys_[key].add_rows(*probe.columns[key], rows);
    stored_[key] = &keys_[key].peek();
  }
}

bool GroupTable::find_collisions(const Probe& probe, const std::uint32_t* groups,
                                 std::vector<std::uint8_t>& differs) const {
  const auto check = [&](auto same) {
    for (std::size_t row = 0; row < probe.rows; ++row) {
      if (groups[row] == kNoRow || same(row, groups[row])) [[likely]]
        continue;
      differs.resize(probe.rows);
      differs[row] = 1;
    }
  };
  for (std::size_t key = 0; key < keys_.size(); ++key) {
    const Vector& given = *probe.columns[key];
    const Vector& held = *stored_[key];
    if (given.type.is_nested()) {
      check([&](std::size_t row, std::size_t group) { return compare_rows(given, row, held, group) == 0; });
      continue;
    }
    with_physical(given.type.physical(), [&]<class T>(T) {
      if constexpr (!std::is_same_v<T, ListEntry>) {
        const T* const a = given.values<T>();
        const T* const b = held.values<T>();
        if (given.nulls == nullptr && held.nulls == nullptr)
          return check([a, b](std::size_t row, std::size_t group) { return sql_equal(a[row], b[group]); });
        check([&](std::size_t row, std::size_t group) {
          return given.is_null(row) ? held.is_null(group) : !held.is_null(group) && sql_equal(a[row], b[group]);
        });
      }
    });
  }
  return !differs.empty();
}

GroupTable::Slot& GroupTable::slot_after_collision(const Probe& probe, std::size_t row) const {
  for (std::size_t at = home_of(probe.codes[row]) & mask_;; at = (at + 1) & mask_) {
    Slot& slot = slots_[at];
    if (slot.group == kNoRow) return slot;
    bool same = slot.code == probe.codes[row];
    for (std::size_t key = 0; same && key < keys_.size(); ++key)
      same = compare_rows(*probe.columns[key], row, *stored_[key], slot.group) == 0;
    if (same) return slot;
  }
}

std::vector<VectorPtr> GroupTable::release_keys() {
  std::vector<VectorPtr> keys;
  std::vector<Type> types;
  types.reserve(keys_.size());
  for (VectorBuilder& key : keys_) types.push_back(keys.emplace_back(key.finish())->type);
  *this = GroupTable(types);
  return keys;
}

}  // namespace sluice::sql
