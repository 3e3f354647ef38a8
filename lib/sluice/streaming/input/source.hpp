// Where a stream's rows come from.
#pragma once
#include "sluice/sql/sources/formats.hpp"
#include "sluice/streaming/incremental.hpp"

namespace sluice::streaming {

struct Demand {
  /// The program waits for what it has just written, so a file that is closed need not stay so for a while.
  bool hurried = false;
  /// Whatever the limits on a batch.
  bool everything = false;
};

/// One query's progress through a stream. What it encodes is kept in checkpoints.
class Source {
 public:
  virtual ~Source() = default;

  [[nodiscard]] virtual SharedBytes position() const = 0;
  virtual void restore(const SharedBytes& position) = 0;
  /// The position for a person, as JSON.
  [[nodiscard]] virtual std::string offset() const = 0;

  /// Says what the next batch would read, if there is anything new.
  [[nodiscard]] virtual std::optional<SharedBytes> offer(Demand demand) = 0;
  /// What is left of an earlier run's offer.
  [[nodiscard]] virtual SharedBytes renew(const SharedBytes& offered) { return offered; }
  /// Moves past it.
  [[nodiscard]] virtual sql::TablePtr take(const SharedBytes& offered, const sql::Environment& environment) = 0;
  /// Whether the last offer held back something that only has to stay as it is for a little longer.
  [[nodiscard]] virtual bool is_settling() const { return false; }
  /// Offers nothing that arrives from now on.
  virtual void freeze() = 0;
  /// What has been passed over as unfinished, in words.
  [[nodiscard]] virtual std::optional<std::string> unfinished() const { return std::nullopt; }
};

/// Its name tells which stream it is, and is the same in every run.
class SourceTable : public StreamTable {
 public:
  [[nodiscard]] virtual std::unique_ptr<Source> follow() const = 0;
};

/// The one path is a folder or a glob. Without a schema, the files that are there give it.
[[nodiscard]] StreamTablePtr file_stream(sql::TableSpec spec, const sql::Environment& environment);
[[nodiscard]] StreamTablePtr rate_stream(const sql::SourceOptions& options);
[[nodiscard]] StreamTablePtr rate_micro_batch_stream(const sql::SourceOptions& options);

}  // namespace sluice::streaming
