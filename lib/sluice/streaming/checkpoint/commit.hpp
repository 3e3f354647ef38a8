// What a streaming query's checkpoint holds. A change to any of it, or to what sources encode, raises kStreamFormat.
#pragma once
#include "sluice/io/frame_file.hpp"
#include "sluice/streaming/incremental.hpp"
#include "sluice/streaming/output/staged_files.hpp"

namespace sluice::streaming {

inline constexpr std::uint32_t kStreamFormat = 1;

/// A table of state. A small one lies in the commit itself, so that a small batch writes one file.
struct StoredState {
  std::vector<std::string> types = {};
  std::uint64_t rows = 0;
  std::uint64_t bytes = 0;
  std::vector<sql::Batch> batches = {};
  /// Otherwise the name of its folder, and what is in it.
  std::string folder = {};
  std::vector<io::Stretch> parts = {};
};

using StoredStates = std::map<std::string, StoredState>;

/// All that the next batch starts from. Replacing it commits a batch.
struct Commit {
  std::string query_id;
  std::string signature = {};
  std::vector<std::string> sources = {};
  std::int64_t next_batch = 0;
  std::vector<SharedBytes> positions = {};
  Marks marks = {};
  StoredStates state = {};
  StagedFiles output = {};
};

/// What a batch is about to read.
struct Intent {
  std::int64_t batch = 0;
  std::int64_t now = 0;  ///< microseconds since 1970
  std::vector<std::optional<SharedBytes>> offers = {};
};

}  // namespace sluice::streaming
