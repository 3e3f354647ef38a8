#include "snapshot.hpp"

#include <fmt/format.h>

#include <boost/interprocess/file_mapping.hpp>
#include <boost/interprocess/mapped_region.hpp>
#include <sstream>
#include <utility>

#include "sluice/base/job_status.hpp"
#include "sluice/base/log.hpp"
#include "sluice/base/process.hpp"
#include "system.hpp"

namespace sluice::command {
namespace {
namespace fs = std::filesystem;
namespace ipc = boost::interprocess;

enum class Kind : std::uint8_t { script, sluice_program, other };

Kind kind_of(const fs::path& program) {
  try {
    const ipc::mapped_region mapped(ipc::file_mapping(program.c_str(), ipc::read_only), ipc::read_only);
    const std::string_view bytes(static_cast<const char*>(mapped.get_address()), mapped.get_size());
    if (bytes.starts_with("#!")) return Kind::script;
    return bytes.contains(kStatusFileVariable) ? Kind::sluice_program : Kind::other;
  } catch (const ipc::interprocess_exception&) {
    return Kind::other;  // it is empty, or may be run but not read
  }
}

std::set<fs::path> libraries_of(const fs::path& program) {
  std::set<fs::path> libraries;
  std::istringstream lines(ask({"ldd", program}).output);
  for (std::string line; std::getline(lines, line);) {  // "NAME => PATH (ADDRESS)"
    const std::size_t arrow = line.find(" => /");
    if (arrow == std::string::npos) continue;
    const fs::path library = line.substr(arrow + 4, line.rfind(" (") - arrow - 4);
    libraries.insert(weakly_canonical(library.parent_path()) / library.filename());
  }
  return libraries;
}

}  // namespace

Snapshot::Snapshot(fs::path folder) : folder_(std::move(folder)) {}

fs::path Snapshot::add(const fs::path& program) {
  const Kind kind = kind_of(program);
  if (kind == Kind::other) {
    notify(fmt::format("{} is neither a script nor a Sluice program, so the job runs it in place, not a copy",
                       program.native()));
    return program;
  }
  fs::path copy = folder_ / program.filename();
  while (exists(copy)) copy = folder_ / random_hex() / program.filename();
  create_directories(copy.parent_path());
  copy_file(program, copy);
  if (kind == Kind::sluice_program) {
    const std::set<fs::path> still_found = libraries_of(copy);
    for (const fs::path& library : libraries_of(canonical(program)))
      if (!still_found.contains(library)) library_folders_.insert(library.parent_path());
  }
  return copy;
}

}  // namespace sluice::command
