#include "sluice/connect/translate/uploaded_rows.hpp"

#include <fmt/format.h>

#include "sluice/base/error.hpp"
#include "sluice/connect/translate/recollection.hpp"
#include "sluice/rdd/context.hpp"
#include "sluice/scheduler/driver.hpp"

namespace sluice::connect {

struct UploadedRows::Chunk {
  Chunk(std::shared_ptr<storage::Scratch> space, std::string_view bytes)
      : scratch(std::move(space)), size(bytes.size()), spill(*scratch, size) {
    spill.append(std::as_bytes(std::span(bytes)));
  }

  std::shared_ptr<storage::Scratch> scratch;
  std::uint64_t size;
  storage::Spill spill;
};

void UploadedRows::add(ClientSession& session, const std::string& name, std::string_view bytes) {
  if (contains(name)) return;
  if (!scratch_) scratch_ = std::make_shared<storage::Scratch>(session.sql->context().settings().scratch);
  chunks_.emplace(name, std::make_shared<const Chunk>(scratch_, bytes));
  recent_bytes_ += bytes.size();
  if (recent_bytes_ <= room_for_uploads(session)) return;
  session.part<Recollection>().forget();
  recent_bytes_ = bytes.size();
}

const UploadedRows::Chunk& UploadedRows::chunk_of(const std::string& hash) const {
  const auto found = chunks_.find(std::string(kFolder) + hash);
  if (found == chunks_.end()) throw UsageError(fmt::format("the session has no cached rows with the hash {}", hash));
  return *found->second;
}

std::uint64_t UploadedRows::size_of(const std::string& hash) const { return chunk_of(hash).size; }

std::string UploadedRows::read(const std::string& hash) const {
  const Chunk& chunk = chunk_of(hash);
  std::string bytes(chunk.size, '\0');
  chunk.spill.read(0, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

std::uint64_t room_for_uploads(const ClientSession& session) {
  return session.sql->context().driver()->options().least_memory / 2;
}

}  // namespace sluice::connect
