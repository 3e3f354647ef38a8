// The part of the checkpoint folder that belongs to one program with one list of arguments.
#pragma once
#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "sluice/base/buffer.hpp"
#include "sluice/io/descriptor.hpp"
#include "sluice/io/file_list.hpp"

namespace sluice::scheduler {

/// What stored work was made by and from. It is of use only to a run with the same.
struct Identity {
  std::string program;
  std::vector<std::string> arguments;
  std::uint64_t build = 0;
  /// All that the program had opened, as data may flow from any of them through the driver. In order of path.
  std::vector<io::InputFile> inputs;
};

/// A file of the run's folder, as one record.
struct Entry {
  Identity identity;
  SharedBytes body;
};

/// Thread-safe.
class RunFolder {
 public:
  /// The subfolder for what is of use only until the program has finished.
  static constexpr const char* kUntilFinished = "progress";

  /// Makes the folder, private to the user, and keeps other runs out of it. `own` has no inputs yet.
  RunFolder(const std::string& checkpoint_folder, Identity own);
  RunFolder(const RunFolder&) = delete;
  RunFolder& operator=(const RunFolder&) = delete;
  ~RunFolder() = default;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  /// Whether an earlier run had made it.
  [[nodiscard]] bool existed() const { return existed_; }

  /// True the first time that this run asks for `name`.
  [[nodiscard]] bool claim(const std::filesystem::path& name);
  void unclaim(const std::filesystem::path& name);

  void add_inputs(std::span<const io::InputFile> files);
  /// Those of reused work. Whatever is stored from now on depends on them too.
  void inherit_inputs(std::span<const io::InputFile> files);
  [[nodiscard]] Identity identity() const;
  /// Changes whenever the inputs do.
  [[nodiscard]] std::uint64_t inputs_version() const;

  /// Whether inputs that this run has opened, and an earlier one had not, count as a change.
  enum class NewInputs : std::uint8_t { count, ignore };
  /// What is no longer as it was for `earlier`, in words.
  [[nodiscard]] std::optional<std::string> change_since(const Identity& earlier, NewInputs new_inputs) const;

  /// `name` is a path within the folder. Atomic and durable.
  void store(const std::filesystem::path& name, const SharedBytes& body) const;
  /// Whatever its identity. If it is damaged, says so of `what` and gives nothing.
  [[nodiscard]] std::optional<Entry> read(const std::filesystem::path& name, const std::string& what) const;
  /// Gives the entry only if nothing has changed, and otherwise says what has.
  [[nodiscard]] std::optional<Entry> reuse(const std::filesystem::path& name, const std::string& what,
                                           NewInputs new_inputs) const;

  /// Call it when the program has succeeded. Removes the folder too if nothing is left in it.
  void finish() const;

 private:
  void refuse_grown_input(std::span<const io::InputFile> files) const;
  void mention_other_runs(const std::filesystem::path& name, const std::string& what) const;

  const Identity own_;
  std::filesystem::path path_;
  bool existed_;
  io::Descriptor lock_;
  std::vector<std::filesystem::path> other_runs_;
  mutable std::mutex mutex_;
  std::map<std::string, io::InputFile> inputs_;
  std::set<std::string> opened_;  // the inputs that are not just inherited
  std::set<std::filesystem::path> claimed_;
  std::uint64_t inputs_version_ = 1;
};

/// A user's name for something as one harmless file name. Throws UsageError if it is empty or too long.
[[nodiscard]] std::string as_file_name(std::string_view name);

void say_not_reused(const std::string& what, const std::string& why);

}  // namespace sluice::scheduler
