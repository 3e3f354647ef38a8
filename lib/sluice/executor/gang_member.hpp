// One task's part in its gang, with values as bytes. sluice::Gang gives the contracts.
#pragma once
#include <exception>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sluice/base/function_ref.hpp"
#include "sluice/base/reduction.hpp"
#include "sluice/comm/handle.hpp"
#include "sluice/executor/gang_plan.hpp"
#include "sluice/storage/memory_budget.hpp"

namespace sluice::executor {

class GangSite;
class Task;
struct Ballot;
struct Request;

class GangMember {
 public:
  explicit GangMember(Task& task);

  /// Calls `body` once all members have got this far, and returns once all have finished theirs.
  void run(FunctionRef<void()> body);

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return static_cast<int>(plan_.ranks.size()); }
  [[nodiscard]] std::vector<std::string> hosts() const;
  [[nodiscard]] unsigned cores() const;

  // `type` is the values' serial::type_tag.
  void barrier();
  void all_reduce(std::span<std::byte> values, Reduction reduction);
  [[nodiscard]] SharedBytes broadcast(SharedBytes value, int root, std::uint64_t type);
  [[nodiscard]] std::vector<SharedBytes> all_gather(SharedBytes value, std::uint64_t type);
  [[nodiscard]] std::vector<SharedBytes> all_to_all(std::vector<SharedBytes> outgoing, std::uint64_t type);
  void all_to_all(std::span<const ByteSpan> outgoing, std::span<const std::span<std::byte>> incoming,
                  std::uint64_t type);
  void send(int to, int tag, std::uint64_t type, const SharedBytes& value);
  [[nodiscard]] SharedBytes receive(int from, int tag, std::uint64_t type);

  /// `state` starts with its type's tag.
  void save(SharedBytes state);
  [[nodiscard]] std::optional<SharedBytes> restore(std::uint64_t type) const;
  [[nodiscard]] bool save_is_due();
  [[nodiscard]] bool saves_are_durable() const { return plan_.durable; }
  void tell_driver(SharedBytes message);

  [[nodiscard]] comm::Handle communicator();
  [[nodiscard]] storage::Charge reserve(std::size_t bytes, std::string_view what) const;
  [[noreturn]] void refuse_for_memory(std::string_view what) const;

 private:
  /// What `call` throws sticks, even if the user's code catches it: the gang cannot go on.
  void guarded(FunctionRef<void()> call);
  void meet(Request& request, FunctionRef<void(const Ballot&)> lead);
  void reduce_in_slices(std::span<std::byte> values, Reduction reduction);
  void route_blocks();
  void check_member(int member, const char* call) const;
  void say(SharedBytes bytes, bool is_state);
  void release_peers();

  Task& task_;
  const GangPlan& plan_;
  GangSite& site_;
  const int rank_;
  std::exception_ptr failure_;
  bool all_know_of_failure_ = false;
};

}  // namespace sluice::executor
