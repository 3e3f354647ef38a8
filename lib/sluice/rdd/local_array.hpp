// Arrays that an MPI application already has on each rank, as a dataset.
#pragma once
#include <span>
#include <string>

#include "sluice/rdd/ops/persist.hpp"
#include "sluice/serial/type_tag.hpp"

namespace sluice::rdd {

/// Lists an array under a name, in this process, for as long as it lives.
class LentArray {
 public:
  struct Rows {
    const void* data;
    std::size_t count;
    std::uint64_t type;
  };

  LentArray(std::string name, Rows rows);
  LentArray(const LentArray&) = delete;
  LentArray& operator=(const LentArray&) = delete;
  ~LentArray();

  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  std::string name_;
};

/// This rank's array, and the part of it that is the call's partition.
struct LentPart {
  const void* data;
  std::size_t first, count;
};
[[nodiscard]] LentPart lent_part(const Call& call, std::uint64_t type);

/// Stands in for the dataset as Persisted does, with blocks that are the array itself.
template <class T>
struct ReadLent {
  using Row = T;
  void operator()(Call& call, Sink<T> sink) const {
    const storage::BlockId id{call.step().dataset, call.partition()};
    if (!call.task().cached(id) && brought_block(call) == nullptr) {
      const LentPart part = lent_part(call, serial::type_tag<T>());
      const std::span rows(static_cast<const T*>(part.data) + part.first, part.count);
      call.task().cache(id, std::make_shared<ObjectBlock<T>>(id, rows), rows.size_bytes(), false);
    }
    Persisted<T>()(call, sink);
  }
};

[[nodiscard]] DatasetPtr lent_source(scheduler::Driver& driver, const std::string& name, const Recipe& reader);

}  // namespace sluice::rdd

namespace sluice {

/// Every rank makes one of the same name before sluice::run, and leaves its rows unchanged until that returns.
template <class T>
class LocalArray : public rdd::LentArray {
 public:
  LocalArray(std::string name, std::span<const T> rows)
      : LentArray(std::move(name), {rows.data(), rows.size(), serial::type_tag<T>()}) {}
};

template <class Rows>
LocalArray(std::string, const Rows&) -> LocalArray<std::ranges::range_value_t<Rows>>;

}  // namespace sluice
