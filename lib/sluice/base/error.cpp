#include "sluice/base/error.hpp"

#include <cxxabi.h>
#include <fmt/format.h>

#include <boost/core/demangle.hpp>
#include <new>
#include <utility>

namespace sluice {

JobError::JobError(TaskFailure failure)
    : Error(fmt::format("stage {} ({}), partition {} failed on rank {} after {} attempt{}: {}", failure.stage,
                        failure.stage_name, failure.partition, failure.rank, failure.attempts,
                        failure.attempts == 1 ? "" : "s", failure.message)),
      failure_(std::move(failure)) {}

std::string current_error_message() {
  try {
    throw;
  } catch (const std::bad_alloc&) {
    return "out of memory";
  } catch (const std::exception& error) {
    return error.what();
  } catch (const std::string& text) {
    return text;
  } catch (const char* text) {
    return text;
  } catch (...) {
    return "an exception of type " + boost::core::demangle(abi::__cxa_current_exception_type()->name());
  }
}

}  // namespace sluice
