// Adds each batch to a folder as ordinary files, which any reader can take as they are.
#include <fmt/format.h>

#include <filesystem>

#include "sluice/io/file_writer.hpp"
#include "sluice/io/output.hpp"
#include "sluice/io/staging_folder.hpp"
#include "sluice/sql/sources/table_folder.hpp"
#include "sluice/streaming/output/sink.hpp"

namespace sluice::streaming {
namespace {
namespace fs = std::filesystem;

class FolderSink final : public Sink {
 public:
  explicit FolderSink(sql::WriteSpec spec) : spec_(std::move(spec)) {
    spec_.path = io::StagedOutput::resolve(sql::local_path(spec_.path), io::StagedOutput::Kind::folder);
  }
  FolderSink(const FolderSink&) = delete;
  FolderSink& operator=(const FolderSink&) = delete;
  ~FolderSink() override {
    // Files that were handed over may belong to a commit, and then the next run moves them.
    std::error_code ignored;
    if (!staging_.empty() && (last_staged_.empty() || !fs::exists(staging_ / last_staged_, ignored)))
      fs::remove_all(staging_, ignored);
  }

  [[nodiscard]] std::string description() const override { return fmt::format("FileSink[{}]", spec_.path); }

  void open(const std::string& query_id) override {
    fs::create_directories(spec_.path);
    staging_ = io::StagingFolder::path_for(spec_.path, query_id);
    fs::remove_all(staging_);
    fs::create_directory(staging_);
    io::sync_folder(staging_.parent_path());
  }

  [[nodiscard]] Receipt write(const Delivery& delivery) override {
    // The batch is the longest number in the name, which is what a stream that reads these files keeps short.
    const std::string id = fmt::format("{}_{:010}", delivery.query_id.substr(0, 8), delivery.batch);
    Receipt receipt{0, {staging_, spec_.path}};
    for (sql::StagedFile& file : sql::stage_table(delivery.context, delivery.rows, spec_, delivery.options, staging_,
                                                  id, delivery.batch == 0)) {
      *receipt.rows += file.rows;
      last_staged_ = file.attempt;
      receipt.files.moves.push_back({std::move(file.attempt), std::move(file.name)});
    }
    if (!receipt.files.moves.empty()) io::sync_folder(staging_);
    return receipt;
  }

 private:
  sql::WriteSpec spec_;
  fs::path staging_;
  std::string last_staged_;
};

}  // namespace

std::unique_ptr<Sink> file_sink(sql::WriteSpec spec, const sql::PlanPtr& plan, const sql::Environment& environment) {
  sql::check_writable(plan, spec, environment);
  return std::make_unique<FolderSink>(std::move(spec));
}

}  // namespace sluice::streaming
