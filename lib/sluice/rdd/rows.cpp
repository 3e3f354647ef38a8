#include "sluice/rdd/rows.hpp"

namespace sluice::rdd {

Puller::Puller(Call& call, std::size_t input)
    : call_(call), fiber_(call.stack_bytes(input), [this, input] {
        call_.read_raw(input, call_.partition(), [this](const void* rows, std::size_t count) {
          batch_ = {rows, count};
          fiber_.yield();
        });
      }) {}

Puller::Batch Puller::next() {
  call_.rethrow_held_exception();
  try {
    ended_ = !fiber_.resume();
  } catch (...) {
    call_.hold_current_exception();
    throw;
  }
  had_rows_ = had_rows_ || !ended_;
  return ended_ ? Batch() : batch_;
}

void Puller::refuse_second_pass() const {
  if (ended_ && had_rows_)
    throw UsageError("a partition's rows can be read only once; to pass over them again, copy them or use glom()");
}

}  // namespace sluice::rdd
