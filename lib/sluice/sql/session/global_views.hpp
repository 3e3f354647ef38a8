// The temporary views in global_temp.
#pragma once
#include <mutex>

#include "sluice/sql/session/warehouse.hpp"

namespace sluice::sql {

/// All sessions of a Context share them, from any thread. They last while a session or anything else holds them.
class GlobalViews {
 public:
  [[nodiscard]] static std::shared_ptr<GlobalViews> of(const Context& context);

  [[nodiscard]] std::optional<TableRecord> find(const std::string& name) const;
  [[nodiscard]] std::vector<TableRecord> all() const;
  void put(const TableRecord& record);
  void remove(const std::string& name);

 private:
  mutable std::mutex mutex_;
  std::map<std::string, TableRecord> views_;
};

}  // namespace sluice::sql
