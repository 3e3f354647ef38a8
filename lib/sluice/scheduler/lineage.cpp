#include "sluice/scheduler/lineage.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

#include "sluice/scheduler/driver.hpp"

namespace sluice::scheduler {

Dataset::~Dataset() {
  if (const auto owner = driver.lock()) owner->forget(*this);

  // The outermost destructor drops the references, so that the stack stays flat.
  thread_local std::vector<DatasetPtr>* orphans = nullptr;
  std::vector<DatasetPtr> own_list;
  auto& list = orphans != nullptr ? *orphans : own_list;
  std::ranges::move(parents, std::back_inserter(list));
  list.push_back(std::move(sized_like));
  if (shuffle) list.push_back(std::move(shuffle->writer));
  if (survey) list.push_back(std::move(survey->action));
  if (orphans != nullptr) return;

  orphans = &own_list;
  while (!own_list.empty()) {
    const DatasetPtr last = std::move(own_list.back());
    own_list.pop_back();
  }
  orphans = nullptr;
}

void Dataset::for_each_dependency(FunctionRef<void(const Dataset&)> visit) const {
  for (const DatasetPtr& parent : parents) visit(*parent);
  if (shuffle) visit(*shuffle->writer);
  if (survey) visit(*survey->action);
}

std::string describe_lineage(const Dataset& dataset) {
  constexpr std::size_t kDeepestIndent = 40;
  struct Line {
    const Dataset* dataset;
    std::size_t indent;
    std::string_view mark;
  };
  std::string text;
  std::unordered_set<DatasetId> shown;
  for (std::vector<Line> lines{{&dataset, 0, ""}}; !lines.empty();) {
    const auto [next, indent, mark] = lines.back();
    lines.pop_back();
    const bool repeated = !next->internal && !shown.insert(next->id).second;
    if (!next->internal) {
      text += fmt::format("{:{}}{}{}: {} partition{}", "", 2 * std::min(indent, kDeepestIndent), mark, next->name,
                          next->partitions, next->partitions == 1 ? "" : "s");
      if (next->cache) text += fmt::format(", {} persisted in {}", next->cache->held, name_of(next->cache->level));
      text += repeated ? " (as above)\n" : "\n";
    }
    if (repeated) continue;
    const bool branches = next->parents.size() > 1;
    const std::string_view inherited = next->internal ? mark : "";
    for (auto parent = next->parents.rbegin(); parent != next->parents.rend(); ++parent)
      lines.push_back({parent->get(), indent + (branches ? 1 : 0), branches ? "+ " : inherited});
    if (next->shuffle)
      lines.push_back({next->shuffle->writer.get(), indent + (mark.empty() ? 1 : 0), "+ shuffled from "});
  }
  return text;
}

}  // namespace sluice::scheduler
