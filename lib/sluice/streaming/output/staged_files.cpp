#include "sluice/streaming/output/staged_files.hpp"

#include <filesystem>
#include <set>

#include "sluice/io/file_writer.hpp"
#include "sluice/io/rename.hpp"

namespace sluice::streaming {

void StagedFiles::publish() const {
  namespace fs = std::filesystem;
  std::set<fs::path> changed;
  for (const Move& move : moves) {
    const fs::path from = fs::path(staging) / move.from;
    const fs::path to = fs::path(destination) / move.to;
    if (!fs::exists(from)) continue;
    if (fs::create_directories(to.parent_path())) {
      for (fs::path above = fs::path(move.to).parent_path(); !above.empty(); above = above.parent_path())
        changed.insert(destination / above.parent_path());
    }
    io::rename_over(from, to);
    changed.insert(to.parent_path());
  }
  for (const fs::path& folder : changed) io::sync_folder(folder);
}

}  // namespace sluice::streaming
