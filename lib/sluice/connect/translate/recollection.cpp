#include "sluice/connect/translate/recollection.hpp"

#include <algorithm>

namespace sluice::connect {
namespace {

constexpr std::uint64_t kRequestsRemembered = 32;

}  // namespace

void Recollection::begin(const sql::SessionState& state) {
  ++requests_;
  std::map<std::string, std::string> settings = state.config.all();
  const std::string time_zone = state.config.environment().time_zone;
  const bool redefined = time_zone != time_zone_ || std::ranges::any_of(functions_, [&state](const auto& known) {
                           const auto now = state.functions.find(known.first);
                           return now == state.functions.end() || !sql::identical(now->second.payload, known.second);
                         });
  if (!redefined && settings == settings_ && functions_.size() == state.functions.size()) return;
  if (redefined) ++epoch_;
  entries_.clear();
  settings_ = std::move(settings);
  time_zone_ = time_zone;
  functions_.clear();
  for (const auto& [name, function] : state.functions) functions_.emplace(name, function.payload);
}

void Recollection::end() {
  std::erase_if(entries_,
                [this](const auto& entry) { return entry.second.last_use + kRequestsRemembered <= requests_; });
}

Recollection::Entry* Recollection::find(const Digest& identity) {
  const auto found = entries_.find(identity);
  if (found == entries_.end()) return nullptr;
  found->second.last_use = requests_;
  return &found->second;
}

Recollection::Entry& Recollection::keep(const Digest& identity, Entry entry) {
  entry.last_use = requests_;
  return entries_.insert_or_assign(identity, std::move(entry)).first->second;
}

}  // namespace sluice::connect
