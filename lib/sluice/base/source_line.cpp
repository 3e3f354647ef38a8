#include "sluice/base/source_line.hpp"

#include <fmt/format.h>

#include <string_view>

namespace sluice {
namespace {

thread_local SourceLine current_line;

/// Operations call each other, and that is of no interest.
bool is_in_api(std::string_view file) { return file.contains("sluice/rdd/"); }

}  // namespace

std::string SourceLine::text() const {
  if (file == nullptr) return {};
  const std::string_view path = file;
  return fmt::format("{}:{}", path.substr(path.rfind('/') + 1), number);
}

CallScope::CallScope(const Caller& caller) noexcept
    : outermost_(current_line.file == nullptr && !is_in_api(caller.line_.file)) {
  if (outermost_) current_line = caller.line_;
}

CallScope::~CallScope() {
  if (outermost_) current_line = {};
}

SourceLine CallScope::current() { return current_line; }

}  // namespace sluice
