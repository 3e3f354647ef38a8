#include "sluice/connect/server/presence.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <sstream>

namespace sluice::connect {
namespace {

/// For another process to take the session over.
constexpr auto kGraceAfterExit = std::chrono::seconds(2);
/// For a tunnel to be opened again.
constexpr auto kGraceAfterCut = std::chrono::minutes(5);
/// A connection that closes after this long without a request may have been dropped for that reason.
constexpr auto kIdleChannel = std::chrono::minutes(25);
constexpr auto kGraceAfterIdling = std::chrono::days(7);

std::atomic<pid_t> script_process{0};

std::vector<std::string> fields_in(const std::string& line) {
  std::istringstream stream(line);
  return {std::istream_iterator<std::string>(stream), {}};
}

struct ProcessState {
  pid_t parent;
  std::string start;
};

/// Nothing if it has ended.
std::optional<ProcessState> state_of_process(pid_t id) {
  std::string line;
  std::getline(std::ifstream(fmt::format("/proc/{}/stat", id)), line, '\0');
  const std::vector<std::string> fields = fields_in(line.substr(line.rfind(')') + 1));
  constexpr std::size_t kStart = 19;
  if (fields.size() <= kStart || fields[0] == "Z") return std::nullopt;
  return ProcessState{std::stoi(fields[1]), fields[kStart]};
}

/// What the links in /proc/PID/fd call the client's end.
std::optional<std::string> client_socket(const Connection& connection) {
  const std::string local = fmt::format(":{:04X}", connection.client_port);
  const std::string remote = fmt::format(":{:04X}", connection.server_port);
  constexpr std::size_t kInode = 9;
  for (const char* table : {"/proc/net/tcp6", "/proc/net/tcp"}) {
    std::ifstream file(table);
    for (std::string line; std::getline(file, line);) {
      if (!line.contains(local)) continue;
      const std::vector<std::string> fields = fields_in(line);
      if (fields.size() > kInode && fields[1].ends_with(local) && fields[2].ends_with(remote) && fields[kInode] != "0")
        return fmt::format("socket:[{}]", fields[kInode]);
    }
  }
  return std::nullopt;
}

/// Of those that this user may look into.
std::vector<pid_t> holders_of(const std::string& socket) {
  namespace fs = std::filesystem;
  std::vector<pid_t> holders;
  std::error_code gone;
  for (fs::directory_iterator process("/proc", gone), end; process != end; process.increment(gone)) {
    const std::string name = process->path().filename();
    if (!name.empty() && (name[0] < '1' || name[0] > '9')) continue;
    for (fs::directory_iterator file(process->path() / "fd", gone); file != end; file.increment(gone))
      if (fs::read_symlink(file->path(), gone).native() == socket) holders.push_back(std::stoi(name));
  }
  return holders;
}

/// A process that only relays bytes has not.
bool has_loaded_grpc(pid_t id) {
  std::ifstream maps(fmt::format("/proc/{}/maps", id));
  for (std::string line; std::getline(maps, line);)
    if (line.contains("grpc")) return true;
  return false;
}

/// Whether it descends from this process, other than through the script.
bool is_worker_of_server(pid_t id) {
  for (auto state = state_of_process(id); state && id != script_process; state = state_of_process(id)) {
    if (state->parent == ::getpid()) return true;
    id = state->parent;
  }
  return false;
}

}  // namespace

void count_as_client(pid_t child) { script_process = child; }

bool Presence::note(const std::shared_ptr<const Connection>& connection) {
  if (!connection) return false;
  const std::scoped_lock lock(mutex_);
  return last_requests_.insert_or_assign(connection, Clock::now()).second;
}

Presence::Origin Presence::examine(const Connection& connection) {
  const std::optional<std::string> socket = client_socket(connection);
  Origin origin = Origin::tunnel;
  for (const pid_t id : socket ? holders_of(*socket) : std::vector<pid_t>()) {
    // A stream's Python worker lives as long as the session does, so it must not be what keeps that alive.
    if (is_worker_of_server(id)) return Origin::server;
    const auto state = state_of_process(id);
    if (!state || !has_loaded_grpc(id)) continue;
    origin = Origin::process;
    if (Process process{id, state->start}; !std::ranges::contains(processes_, process))
      processes_.push_back(std::move(process));
  }
  return connection.is_open ? origin : Origin::process;
}

bool Presence::check(Clock::time_point now) {
  const auto requests = [this] {
    const std::scoped_lock lock(mutex_);
    return last_requests_;
  }();
  const auto wait_for = [&](Clock::duration grace) { deadline_ = std::max(deadline_.value_or(now), now + grace); };
  bool present = false;
  for (const auto& [connection, last_request] : requests) {
    if (!origins_.contains(connection)) origins_.emplace(connection, examine(*connection));
    const Origin origin = origins_.at(connection);
    if (connection->is_open) {
      present |= origin != Origin::server;
      continue;
    }
    if (origin == Origin::tunnel)
      wait_for(now - last_request < kIdleChannel ? kGraceAfterCut : Clock::duration(kGraceAfterIdling));
    origins_.erase(connection);
    const std::scoped_lock lock(mutex_);
    last_requests_.erase(connection);
  }
  if (!present)
    std::erase_if(processes_, [](const Process& process) {
      const auto state = state_of_process(process.id);
      return !state || state->start != process.start;
    });
  if (present || !processes_.empty() || !deadline_) wait_for(kGraceAfterExit);
  return now < *deadline_;
}

}  // namespace sluice::connect
