#include "sluice/sql/session/global_views.hpp"

#include <ranges>

namespace sluice::sql {

std::shared_ptr<GlobalViews> GlobalViews::of(const Context& context) {
  static std::mutex mutex;
  static std::map<const Context*, std::weak_ptr<GlobalViews>> by_context;
  const std::scoped_lock lock(mutex);
  std::shared_ptr<GlobalViews> views = by_context[&context].lock();
  if (!views) by_context[&context] = views = std::make_shared<GlobalViews>();
  return views;
}

std::optional<TableRecord> GlobalViews::find(const std::string& name) const {
  const std::scoped_lock lock(mutex_);
  const auto found = views_.find(name);
  return found == views_.end() ? std::nullopt : std::optional(found->second);
}

std::vector<TableRecord> GlobalViews::all() const {
  const std::scoped_lock lock(mutex_);
  return views_ | std::views::values | std::ranges::to<std::vector>();
}

void GlobalViews::put(const TableRecord& record) {
  const std::scoped_lock lock(mutex_);
  views_.insert_or_assign(record.name, record);
}

void GlobalViews::remove(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  views_.erase(name);
}

}  // namespace sluice::sql
