// The ranks of the program.
#pragma once
#include <memory>
#include <vector>

#include "sluice/base/error.hpp"
#include "sluice/comm/handle.hpp"

namespace sluice::comm {

class Communicator;

/// Another rank has died. Every survivor gets this sooner or later, and must then call World::repair().
class PeerLost : public Error {
 public:
  PeerLost() : Error("a rank was lost") {}
};

/// Ranks keep their numbers for good, also after others are lost.
class World {
 public:
  /// Starts MPI, unless the program already has. A process that no launcher started is a world of one, and leaves
  /// MPI alone: starting it would take longer than a small job.
  World(int argc, char** argv);
  /// The ranks of an application's own communicator, which is duplicated.
  explicit World(Handle parent);
  World(const World&) = delete;
  World& operator=(const World&) = delete;
  ~World();

  [[nodiscard]] int rank() const { return rank_; }
  /// The number of ranks at the start.
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] bool launched() const { return communicator_ != nullptr; }
  /// Whether MPI lets the other ranks go on when one dies.
  [[nodiscard]] bool recoverable() const;

  /// The ranks not known to be lost, in order. The world must be launched().
  [[nodiscard]] const std::vector<int>& survivors() const;

  /// Forms a new communicator of the survivors, and returns the ranks newly lost. Collective. Messages that were
  /// under way may or may not have arrived.
  [[nodiscard]] std::vector<int> repair();

  /// Starts MPI after all, in a world that is not launched().
  void start_alone();

  /// Ends MPI, if this world started it. Collective.
  void finish();

  /// Ends this process at once, in a way that the other ranks notice.
  [[noreturn]] void abort() const;
  [[noreturn]] void abort_because(const std::string& error) const;

  /// For this folder alone. There is none unless launched().
  [[nodiscard]] Communicator& communicator() const { return *communicator_; }

 private:
  void start_mpi(int* argc, char*** argv);
  void join(Handle parent);

  int rank_ = 0;
  int size_ = 1;
  bool started_mpi_ = false;
  std::unique_ptr<Communicator> communicator_;
};

}  // namespace sluice::comm
