// A batch's files, between being written and being seen.
#pragma once
#include <string>
#include <vector>

namespace sluice::streaming {

/// The commit names them before they are moved, so a run that ends in between leaves the moves to the next.
struct StagedFiles {
  struct Move {
    std::string from;
    std::string to;
  };

  std::string staging = {};
  std::string destination = {};
  std::vector<Move> moves = {};  ///< within those two

  /// Durably makes the moves that have not been made.
  void publish() const;
};

}  // namespace sluice::streaming
