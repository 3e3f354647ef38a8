// The driver's way in: it makes datasets and shared variables, and tells about the ranks and the last job.
#pragma once
#include <initializer_list>
#include <string>
#include <vector>

#include "sluice/base/settings.hpp"
#include "sluice/monitor/job_info.hpp"
#include "sluice/rdd/local_array.hpp"
#include "sluice/rdd/ops/hdf5_source.hpp"
#include "sluice/rdd/ops/sources.hpp"
#include "sluice/rdd/rdd.hpp"
#include "sluice/rdd/shared_variables.hpp"

namespace sluice {

/// Any thread of the driver may use it and its datasets; their jobs run one after another. With no partition count
/// given, a source picks one from its size, and never from the number of ranks.
class Context {
 public:
  using Count = std::optional<Partitions>;

  /// sluice::run makes it.
  Context(std::shared_ptr<scheduler::Driver> driver, Settings settings);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context() = default;

  /// Copies the rows, and cuts them into consecutive runs.
  template <std::ranges::forward_range Range>
  [[nodiscard]] auto parallelize(Range&& rows, Count partitions = {}, Caller caller = {}) const {
    const CallScope scope(caller);
    using T = typename Storable<std::ranges::range_value_t<Range>>::Type;
    return source<T>(rdd::local_source<T>(rows, cut(partitions)));
  }
  template <class T>
  [[nodiscard]] auto parallelize(std::initializer_list<T> rows, Count partitions = {}, Caller caller = {}) const {
    const CallScope scope(caller);
    return parallelize(std::views::all(rows), partitions);
  }

  /// From `start` up to, but not including, `end`.
  [[nodiscard]] Rdd<std::int64_t> range(std::int64_t start, std::int64_t end, Count partitions = {},
                                        Caller caller = {}) const {
    const CallScope scope(caller);
    return range(start, end, 1, partitions);
  }
  [[nodiscard]] Rdd<std::int64_t> range(std::int64_t start, std::int64_t end, std::int64_t step, Count partitions = {},
                                        Caller caller = {}) const {
    const CallScope scope(caller);
    return source<std::int64_t>(rdd::range_source(start, end, step, cut(partitions)));
  }

  /// The lines of a file, a folder or a glob, which may be compressed with gzip or zstd. Throws FileError.
  [[nodiscard]] Rdd<std::string> text_file(const std::string& pattern, Count partitions = {},
                                           Caller caller = {}) const {
    const CallScope scope(caller);
    return text_files({pattern}, partitions);
  }
  [[nodiscard]] Rdd<std::string> text_files(const std::vector<std::string>& patterns, Count partitions = {},
                                            Caller caller = {}) const {
    const CallScope scope(caller);
    return source<std::string>(rdd::text_source(patterns, cut(partitions)));
  }

  /// Files of records that are sizeof(T) bytes each, laid out as T is.
  template <class T>
  [[nodiscard]] Rdd<T> binary_records(const std::string& pattern, Count partitions = {}, Caller caller = {}) const {
    const CallScope scope(caller);
    return source<T>(rdd::record_source({pattern}, sizeof(T), rdd::recipe<rdd::ReadRecords<T>>(), cut(partitions)));
  }

  /// The rows of a dataset along its first axis, over a file, a folder or a glob. If `object` is a group, each member
  /// of the struct T comes from the dataset of its name. A value that T cannot hold exactly is an error. Throws
  /// FileError.
  template <class T>
  [[nodiscard]] Rdd<T> hdf5(const std::string& pattern, const std::string& object, const Hdf5Input& input = {},
                            Caller caller = {}) const {
    const CallScope scope(caller);
    return hdf5_files<T>({pattern}, object, input);
  }
  template <class T>
  [[nodiscard]] Rdd<T> hdf5(const std::string& pattern, const std::string& object, Partitions partitions,
                            Caller caller = {}) const {
    const CallScope scope(caller);
    return hdf5<T>(pattern, object, Hdf5Input{.partitions = partitions});
  }
  template <class T>
  [[nodiscard]] Rdd<T> hdf5_files(const std::vector<std::string>& patterns, const std::string& object,
                                  const Hdf5Input& input = {}, Caller caller = {}) const {
    const CallScope scope(caller);
    return source<T>(rdd::hdf5_source<T, false>(*driver_, patterns, object, input, settings_.partitions));
  }
  /// Each row with its index along the first axis, counted through all files, whatever is selected.
  template <class T>
  [[nodiscard]] auto hdf5_indexed(const std::string& pattern, const std::string& object, const Hdf5Input& input = {},
                                  Caller caller = {}) const {
    const CallScope scope(caller);
    return source<std::pair<std::int64_t, T>>(
        rdd::hdf5_source<T, true>(*driver_, {pattern}, object, input, settings_.partitions));
  }
  /// A NetCDF-4 variable, unpacked. A missing value is a NaN, or an empty std::optional.
  template <class T>
  [[nodiscard]] Rdd<T> netcdf(const std::string& pattern, const std::string& variable, Hdf5Input input = {},
                              Caller caller = {}) const {
    const CallScope scope(caller);
    input.netcdf = true;
    return hdf5<T>(pattern, variable, input);
  }
  /// One file's dataset as blocks, in row-major order. T is the type of one value.
  template <class T>
  [[nodiscard]] Rdd<Hdf5Block<T>> hdf5_blocks(const std::string& path, const std::string& dataset,
                                              const Hdf5Blocks& blocks = {}, const Hdf5Input& input = {},
                                              Caller caller = {}) const {
    const CallScope scope(caller);
    return source<Hdf5Block<T>>(rdd::hdf5_block_source(path, dataset, blocks, input, io::record_type<T>(),
                                                       &rdd::ReadHdf5Blocks<T>::recipe_for, settings_.partitions));
  }

  template <class T>
  [[nodiscard]] Rdd<T> union_all(const std::vector<Rdd<T>>& datasets) const {
    if (datasets.empty()) return parallelize(std::vector<T>());
    std::vector<rdd::DatasetPtr> all;
    all.reserve(datasets.size());
    for (const Rdd<T>& each : datasets) all.push_back(each.dataset());
    return Rdd<T>(rdd::concatenate(std::move(all)));
  }

  /// Starts a lineage, for the front ends' own readers.
  [[nodiscard]] rdd::DatasetPtr adopt(rdd::DatasetSpec spec) const;
  /// For the front ends' own planners.
  [[nodiscard]] const std::shared_ptr<scheduler::Driver>& driver() const { return driver_; }

  /// Each rank's array of that name, in order of rank, with a partition for each slot. Nothing is copied.
  template <class T>
  [[nodiscard]] Rdd<T> from_ranks(const LocalArray<T>& array) const {
    return Rdd<T>(rdd::lent_source(*driver_, array.name(), rdd::recipe<rdd::ReadLent<T>>()));
  }

  /// Returns once every rank has the value.
  template <class T>
  [[nodiscard]] Broadcast<T> broadcast(T value) {
    const auto held = std::make_shared<const T>(std::move(value));
    return Broadcast<T>(publish(held, [&held] { return serial::to_bytes(*held); }));
  }
  /// Frees the value on every rank. A dataset that uses it can no longer be computed.
  template <class T>
  void destroy(Broadcast<T> variable) {
    retract(variable.id());
  }

  /// merge(total, value) captures nothing, and is associative.
  template <class T, class Merge = std::plus<>>
  [[nodiscard]] Accumulator<T, Merge> accumulator(T initial = T(), Merge /*merge*/ = {}) const {
    static_assert(std::is_empty_v<Merge>, "Sluice: an accumulator's merging function may capture nothing.");
    return Accumulator<T, Merge>::start(std::move(initial));
  }

  /// Writes a value of the driver's to the checkpoint folder, atomically, in place of the last of that name.
  template <class T>
  void save_state(const std::string& name, const T& value) {
    save_encoded(name, serial::type_tag<T>(), serial::to_bytes(value));
  }
  /// What an earlier run of this program, with the same arguments and inputs, last saved. Call it directly before the
  /// loop that saves: datasets made after it get the random streams of the rounds that are still to come.
  template <class T>
  [[nodiscard]] std::optional<T> restore_state(const std::string& name) {
    const std::optional<SharedBytes> value = restore_encoded(name, serial::type_tag<T>());
    return value ? std::optional<T>(serial::from_bytes<T>(*value)) : std::nullopt;
  }
  /// A checkpoint, without the lineage that would make it again.
  template <class T>
  [[nodiscard]] std::optional<Rdd<T>> restore_checkpoint(const std::string& name) {
    const rdd::DatasetPtr dataset = rdd::restore_checkpoint(*driver_, name, rdd::CheckpointRows::of<T>());
    return dataset ? std::optional(Rdd<T>(dataset)) : std::nullopt;
  }
  /// Deletes it from the checkpoint folder. Datasets that read it can no longer be computed.
  void remove_checkpoint(const std::string& name) { rdd::remove_checkpoint(*driver_, name); }
  /// Counts files that the program reads by itself among the inputs of its checkpoints.
  void depend_on(const std::string& pattern);

  /// Puts the jobs that the calling thread runs from now on in a group, and describes them, for progress and reports.
  void set_job_group(std::string group, std::string description = {});
  void set_job_description(std::string description);
  void clear_job_group() { set_job_group({}); }
  /// The actions of the group that are running or waiting their turn, on other threads, throw JobCancelled. Later ones
  /// run as usual.
  void cancel_job_group(const std::string& group);
  void cancel_all_jobs();

  /// The last job that ended, with or without success.
  [[nodiscard]] JobInfo last_job() const;
  void listen(EventListener listener);

  /// As at the start.
  [[nodiscard]] std::size_t ranks() const;
  /// On all ranks that are alive.
  [[nodiscard]] std::size_t slots() const;
  [[nodiscard]] const Settings& settings() const { return settings_; }

 private:
  /// A map's pairs have a const key, and a string literal is a pointer.
  template <class T>
  struct Storable {
    using Type = std::conditional_t<std::is_same_v<T, const char*>, std::string, T>;
  };
  template <class K, class V>
  struct Storable<std::pair<const K, V>> {
    using Type = std::pair<K, V>;
  };

  template <class T>
  [[nodiscard]] Rdd<T> source(rdd::DatasetSpec spec) const {
    return Rdd<T>(adopt(std::move(spec)));
  }
  [[nodiscard]] rdd::SourceCut cut(Count partitions) const { return {partitions, settings_.partitions}; }
  [[nodiscard]] std::uint64_t publish(executor::Broadcasts::Value value, FunctionRef<SharedBytes()> encode);
  void retract(std::uint64_t broadcast);
  void save_encoded(const std::string& name, std::uint64_t type, const SharedBytes& value);
  [[nodiscard]] std::optional<SharedBytes> restore_encoded(const std::string& name, std::uint64_t type);

  std::shared_ptr<scheduler::Driver> driver_;
  Settings settings_;
  std::shared_ptr<monitor::JobRecorder> recorder_;
  std::atomic<std::uint64_t> broadcasts_{0};
};

}  // namespace sluice
