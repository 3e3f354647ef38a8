// The rows of a large createDataFrame, which the client sends once and then names by their hash.
#pragma once
#include "sluice/connect/client_session.hpp"
#include "sluice/storage/scratch.hpp"

namespace sluice::connect {

/// A part of a session. A client never says that it is done with its rows, so they are kept in scratch space until the
/// session ends. A copy shares them.
class UploadedRows {
 public:
  /// The folder of the artifacts that are rows.
  static constexpr std::string_view kFolder = "cache/";

  /// Names are those of artifacts.
  [[nodiscard]] bool contains(const std::string& name) const { return chunks_.contains(name); }
  void add(ClientSession& session, const std::string& name, std::string_view bytes);

  // These throw UsageError if there are no such rows.
  [[nodiscard]] std::uint64_t size_of(const std::string& hash) const;
  [[nodiscard]] std::string read(const std::string& hash) const;

 private:
  struct Chunk;

  [[nodiscard]] const Chunk& chunk_of(const std::string& hash) const;

  std::map<std::string, std::shared_ptr<const Chunk>> chunks_;
  std::shared_ptr<storage::Scratch> scratch_;
  /// Added since the session's analyses, which hold their rows in memory, were last forgotten.
  std::uint64_t recent_bytes_ = 0;
};

/// The most that a session's files may take, and the rows of one DataFrame: half of a rank's budget.
[[nodiscard]] std::uint64_t room_for_uploads(const ClientSession& session);

}  // namespace sluice::connect
