#include "sluice/streaming/input/seen_files.hpp"

#include <algorithm>
#include <charconv>

#include "sluice/base/hash.hpp"

namespace sluice::streaming {
namespace {

using Progression = SeenFiles::Progression;

constexpr std::size_t kMostStamps = 64;
constexpr std::size_t kMostCounterDigits = 18;

std::uint64_t hash_name(std::string_view name) { return hash_bytes(name.data(), name.size()); }

struct NumberedName {
  std::uint64_t rest;
  std::uint64_t number = 0;
};

NumberedName split_name(std::string_view path) {
  constexpr std::string_view kDigits = "0123456789";
  std::size_t first = 0;
  std::size_t digits = 0;
  for (std::size_t at = path.find_first_of(kDigits); at != std::string_view::npos;) {
    const std::size_t end = std::min(path.find_first_not_of(kDigits, at), path.size());
    if (const std::size_t length = std::min(end - at, kMostCounterDigits); length >= digits) {
      digits = length;
      first = end - length;
    }
    at = path.find_first_of(kDigits, end);
  }
  NumberedName name{mix(mix(hash_name(path.substr(0, first)), digits), hash_name(path.substr(first + digits)))};
  std::from_chars(path.data() + first, path.data() + first + digits, name.number);
  return name;
}

/// Makes `a` both of them, if they are one progression.
bool try_extend(Progression& a, const Progression& b) {
  const std::uint64_t gap = b.first - a.last;
  if ((a.first != a.last && a.step != gap) || (b.first != b.last && b.step != gap)) return false;
  a = {a.first, b.last, gap};
  return true;
}

void insert_number(std::vector<Progression>& all, std::uint64_t number) {
  auto at = std::ranges::lower_bound(all, number, {}, &Progression::last);
  if (at != all.end() && at->first < number) {
    const Progression below{at->first, number - (number - at->first) % at->step, at->step};
    at->first = below.last + at->step;
    at = all.insert(at, below) + 1;
  }
  const auto place = static_cast<std::size_t>(at - all.begin());
  all.insert(at, {number, number, 1});
  for (std::size_t index = place - std::min<std::size_t>(place, 2); index <= place + 1 && index + 1 < all.size();) {
    if (try_extend(all[index], all[index + 1]))
      all.erase(all.begin() + static_cast<std::ptrdiff_t>(index) + 1);
    else
      ++index;
  }
}

}  // namespace

bool SeenFiles::contains(std::string_view path) const {
  const auto [rest, number] = split_name(path);
  const auto found = numbers.find(rest);
  if (found == numbers.end()) return false;
  const auto at = std::ranges::lower_bound(found->second, number, {}, &Progression::last);
  return at != found->second.end() && at->first <= number && (number - at->first) % at->step == 0;
}

void SeenFiles::add(const io::InputFile& file) {
  const auto [rest, number] = split_name(file.path);
  insert_number(numbers[rest], number);
  ++count;
  latest.push_back({hash_name(file.path), file.size, file.modified_ns});
  if (latest.size() <= kMostStamps) return;
  newest_modified_ns = std::max(newest_modified_ns, latest.front().modified_ns);
  latest.erase(latest.begin());
}

bool SeenFiles::has_changed(const io::InputFile& file) const {
  const auto stamp = std::ranges::find(latest, hash_name(file.path), &Stamp::name);
  if (stamp == latest.end()) return file.modified_ns > newest_modified_ns;
  return stamp->size != file.size || stamp->modified_ns != file.modified_ns;
}

}  // namespace sluice::streaming
