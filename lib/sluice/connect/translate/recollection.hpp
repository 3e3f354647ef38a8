// What a session remembers of the relations that it has analyzed, and which of them the client has persisted.
//
// The client sends a DataFrame's whole tree with every request. So that a step is not analyzed again for each later
// one, its analysis is kept for as long as its inputs, the files, the views and the settings stay the same.
#pragma once
#include <map>

#include "sluice/connect/client_session.hpp"
#include "sluice/connect/translate/fingerprints.hpp"

namespace sluice::connect {

struct Translated {
  sql::AnalyzedPtr analyzed;
  /// Of all the files and views under it. Unlike `analyzed`, it does not change with the time or with a drawn seed.
  std::uint64_t version = 0;

  bool operator==(const Translated&) const = default;
};

class Recollection {
 public:
  struct Entry {
    Translated own;
    /// What it was made of, its inputs first.
    std::vector<Translated> consulted = {};
    std::uint64_t stamp = 0;
    /// Those of its own nodes, among which are the seeds that it drew and the time that it read.
    std::vector<sql::Value> constants = {};
    /// The same inputs and stamp are sure to give the same analysis.
    bool is_settled = false;
    /// What stands in for it while it is persisted.
    sql::AnalyzedPtr stored = {};
    std::uint64_t last_use = 0;
  };

  /// Starts a request. It forgets all entries if a setting or a function has changed.
  void begin(const sql::SessionState& state);
  /// Forgets the entries that no recent request has used.
  void end();
  /// Between requests.
  void forget() { entries_.clear(); }
  /// Changes when equal relations may come to mean other rows.
  [[nodiscard]] std::uint64_t epoch() const { return epoch_; }

  /// Null if there is none. An entry stays where it is until begin() or end().
  [[nodiscard]] Entry* find(const Digest& identity);
  Entry& keep(const Digest& identity, Entry entry);

  /// By plan id, those of the last request.
  std::unordered_map<std::int64_t, sql::AnalyzedPtr> last_frames;

 private:
  std::map<Digest, Entry> entries_;
  std::uint64_t requests_ = 0;
  std::uint64_t epoch_ = 0;
  std::map<std::string, std::string> settings_;
  std::string time_zone_;
  std::map<std::string, sql::Value> functions_;
};

/// The entry's cache if a relation of that meaning is persisted, or else null.
[[nodiscard]] sql::AnalyzedPtr stored_form(ClientSession& session, const Digest& meaning, Recollection::Entry& entry);

}  // namespace sluice::connect
