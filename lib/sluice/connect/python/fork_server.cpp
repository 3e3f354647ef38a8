#include "sluice/connect/python/fork_server.hpp"

#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <fstream>
#include <system_error>

#include "sluice/base/clock.hpp"
#include "sluice/base/units.hpp"
#include "sluice/base/variables.hpp"
#include "sluice/sql/types/error.hpp"

extern "C" const unsigned char sluice_worker_archive[];
extern "C" const std::size_t sluice_worker_archive_size;

namespace sluice::connect::python {
namespace {

/// The archive takes the place of the working folder on the path.
constexpr std::string_view kBootstrap =
    "import os, socket, sys; rank = socket.socket(fileno=os.dup(0)); "
    "sys.path[:] = ['/proc/self/fd/%d' % socket.recv_fds(rank, 1, 1)[1][0], *filter(None, sys.path)]; "
    "from sluice_worker.fork_server import serve; serve(rank)";

io::Descriptor archive_in_memory() {
  io::Descriptor file(::memfd_create("sluice_worker.zip", MFD_CLOEXEC));
  if (!file.is_open() || ::write(file.number(), sluice_worker_archive, sluice_worker_archive_size) !=
                             static_cast<ssize_t>(sluice_worker_archive_size))
    throw std::system_error(errno, std::generic_category(), "cannot hand Python its worker's code");
  return file;
}

io::Command command_for(const std::string& interpreter) {
  io::Command command{{interpreter, "-c", std::string(kBootstrap)}};
  for (const char* name : {"OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "BLIS_NUM_THREADS",
                           "NUMEXPR_NUM_THREADS", "NUMBA_NUM_THREADS"})
    command.environment.emplace_back(name, "1");
  // A task that runs again, anywhere, then walks its sets in the same order.
  command.environment.emplace_back("PYTHONHASHSEED", variable("PYTHONHASHSEED").value_or("0"));
  return command;
}

}  // namespace

ForkServer::ForkServer() : interpreter_(variable("PYSPARK_PYTHON").value_or("python3")) {
  io::Descriptor theirs;
  channel_.emplace(theirs);
  channel_->send(archive_in_memory());
  try {
    id_ = process_.emplace(command_for(interpreter_), theirs).id();
  } catch (const Error& error) {
    throw UsageError(fmt::format("{}; set PYSPARK_PYTHON to a Python that every node has", error.what()));
  }
}

ForkServer::~ForkServer() {
  if (!started_) return;
  // It has workers to kill and files to remove, and then closes its socket.
  constexpr double kPatience = 5;
  channel_->finish_sending();
  try {
    (void)channel_->receive([start = Clock::now()] {
      if (seconds_since(start) > kPatience) throw ChannelClosed();
    });
  } catch (const std::exception&) {
    // as expected
  }
}

void ForkServer::await_start(WhileWaiting waiting) {
  const std::scoped_lock lock(mutex_);
  if (started_) return;
  try {
    if (channel_->receive(waiting) == Packet::failed) fail_with_traceback(channel_->payload());
  } catch (const ChannelClosed&) {
    throw Error(
        fmt::format("`{}` ended before it could start Python workers; PYSPARK_PYTHON must name a Python that "
                    "has pyspark, pandas and pyarrow",
                    interpreter_));
  }
  started_ = true;
}

bool ForkServer::is_alive() {
  const std::scoped_lock lock(mutex_);
  return started_ ? channel_->is_silent() : !has_ended(id_);
}

std::string ForkServer::request(Packet kind, std::string_view payload, const io::Descriptor* attached) {
  const std::scoped_lock lock(mutex_);
  channel_->send(kind, payload, [] {});
  if (attached != nullptr) channel_->send(*attached);
  if (channel_->receive([] {}) == Packet::failed) fail_with_traceback(channel_->payload());
  return std::string(channel_->payload());
}

pid_t ForkServer::fork(const io::Descriptor& socket) { return std::stoi(request(Packet::fork, {}, &socket)); }

std::string ForkServer::reap(pid_t worker) {
  try {
    return request(Packet::reap, std::to_string(worker));
  } catch (const std::exception&) {
    return "ended with the process that had started it";
  }
}

void ForkServer::install(std::string_view name, std::string_view content) {
  (void)request(Packet::install, joined_parts(std::array{name, content}));
}

void fail_with_traceback(std::string_view traceback) { sql::fail("PYTHON_EXCEPTION", std::string(traceback)); }

std::optional<std::size_t> private_memory_of(pid_t process) {
  std::ifstream totals(fmt::format("/proc/{}/smaps_rollup", process));
  for (std::string word; totals >> word;)
    if (std::size_t kibibytes = 0; word == "Private_Dirty:" && totals >> kibibytes) return kibibytes * kKiB;
  return std::nullopt;
}

bool has_ended(pid_t process) {
  std::ifstream status(fmt::format("/proc/{}/status", process));
  for (std::string line; std::getline(status, line);)
    if (line.starts_with("State:")) return line.contains("zombie");
  return !status.is_open() && errno == ENOENT;
}

}  // namespace sluice::connect::python
