#include "sluice/serial/registry.hpp"

#include <link.h>

#include <algorithm>
#include <atomic>
#include <fstream>
#include <span>
#include <vector>

#include "sluice/base/error.hpp"
#include "sluice/base/hash.hpp"
#include "sluice/base/units.hpp"

namespace sluice::serial {
namespace {

std::vector<ErasedFunction>& functions() {
  // Never destroyed: an abandoned task may outlive main.
  static auto* const table = new std::vector<ErasedFunction>;
  return *table;
}

constinit std::atomic<bool> frozen{false};

/// Reads the file, not the memory, which a debugger attached to one rank would have changed.
std::uint64_t hash_read_only_segments(const dl_phdr_info& binary, std::span<const ElfW(Phdr)> segments) {
  std::ifstream file(*binary.dlpi_name == '\0' ? "/proc/self/exe" : binary.dlpi_name, std::ios::binary);
  std::vector<char> piece(256 * kKiB);
  std::uint64_t hash = 0;
  for (const auto& segment : segments) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) != 0) continue;
    file.seekg(static_cast<std::streamoff>(segment.p_offset));
    for (std::size_t done = 0; done < segment.p_filesz; done += piece.size()) {
      file.read(piece.data(),
                static_cast<std::streamsize>(std::min<std::size_t>(piece.size(), segment.p_filesz - done)));
      hash = mix(hash, hash_bytes(piece.data(), static_cast<std::size_t>(file.gcount())));
    }
  }
  return hash;
}

int add_binary(dl_phdr_info* binary, std::size_t /*size*/, void* fingerprint) {
  auto& hash = *static_cast<std::uint64_t*>(fingerprint);
  const std::span segments(binary->dlpi_phdr, binary->dlpi_phnum);
  bool holds_functions = false;
  for (std::size_t index = 0; index < functions().size(); ++index) {
    const auto offset = reinterpret_cast<std::uintptr_t>(functions()[index]) - binary->dlpi_addr;
    const auto covers = [offset](const auto& s) { return s.p_type == PT_LOAD && offset - s.p_vaddr < s.p_memsz; };
    if (std::ranges::none_of(segments, covers)) continue;
    holds_functions = true;
    hash = mix(mix(hash, index), offset);
  }
  if (holds_functions) hash = mix(hash, hash_read_only_segments(*binary, segments));
  return 0;
}

}  // namespace

FunctionId register_function(ErasedFunction function) noexcept {
  if (frozen) return kNoFunction;
  functions().push_back(function);
  return static_cast<FunctionId>(functions().size());
}

ErasedFunction registered_function(FunctionId id) { return functions().at(id - 1); }

FrozenRegistry::FrozenRegistry() {
  if (frozen.exchange(true)) throw UsageError("sluice::run is already running in this process");
}

FrozenRegistry::~FrozenRegistry() { frozen = false; }

std::uint64_t program_fingerprint() {
  std::uint64_t hash = functions().size();
  dl_iterate_phdr(add_binary, &hash);
  return hash;
}

void detail::refuse_unregistered() {
  throw UsageError(
      "this function comes from a library that was loaded after sluice::run began, so the other ranks do not have it; "
      "load the library before calling sluice::run");
}

}  // namespace sluice::serial
