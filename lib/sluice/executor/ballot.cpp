#include "sluice/executor/ballot.hpp"

#include <fmt/format.h>

namespace sluice::executor {

std::string Signature::describe() const {
  constexpr std::array kHows{"sum", "product", "min", "max"};
  constexpr std::array kKinds{"int", "uint", "float"};
  switch (call) {
    case Call::barrier:
      return "called barrier";
    case Call::all_reduce:
      return fmt::format("called all_reduce for the {} of {} {}{} value(s)",
                         kHows.at(static_cast<std::size_t>(reduction.how)), shape / reduction.width,
                         kKinds.at(static_cast<std::size_t>(reduction.kind)), 8 * reduction.width);
    case Call::broadcast:
      return fmt::format("called broadcast from member {}", root);
    case Call::all_gather:
      return "called all_gather";
    case Call::all_to_all:
      return "called all_to_all";
    case Call::all_to_all_in_place:
      return "called all_to_all on spans";
    case Call::save:
      return "called save";
    case Call::end:
      break;
  }
  return "returned";
}

void Ballot::merge(const Header& other, const std::byte* other_values) {
  header.sum += other.sum;
  header.withdrawn |= other.withdrawn;
  header.save_is_due |= other.save_is_due;
  header.stop_wanted |= other.stop_wanted;
  if (header.withdrawn || header.dissenter.member >= 0) return;
  if (other.first.signature != header.first.signature)
    header.dissenter = other.first;
  else if (other.dissenter.member >= 0)
    header.dissenter = other.dissenter;
  else
    header.first.signature.reduction.apply(values.data(), other_values, header.value_bytes);
}

}  // namespace sluice::executor
