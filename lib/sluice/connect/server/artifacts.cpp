#include "sluice/connect/server/artifacts.hpp"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <ranges>

#include "sluice/base/units.hpp"
#include "sluice/connect/python/functions.hpp"
#include "sluice/connect/translate/recollection.hpp"
#include "sluice/connect/translate/uploaded_rows.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::connect {
namespace {

/// Workers make files of these names.
void check_artifact_name(const std::string& name) {
  const auto leads_elsewhere = [](auto part) {
    const std::string_view text(part);
    return text.empty() || text == "." || text == ".." || text.contains('\0');
  };
  if (!name.contains('/') || std::ranges::any_of(std::views::split(name, '/'), leads_elsewhere))
    sql::fail("INVALID_ARTIFACT_PATH", fmt::format("'{}' is not a plain relative path in a folder", name));
  const std::string folder = name.substr(0, name.find('/'));
  if (folder == "jars" || folder == "classes")
    sql::refuse(fmt::format("jars and classes, such as '{}', as it has no JVM", name));
  if (folder == "forward_to_fs") sql::refuse("copyFromLocalToFs; copy the file to a folder that the ranks share");
  if (folder != "cache" && folder != "pyfiles" && folder != "files" && folder != "archives")
    sql::refuse(fmt::format("artifacts of the kind '{}'", folder));
}

class Upload {
 public:
  explicit Upload(std::uint64_t room) : room_(room) {}

  void read(Message request) {
    const std::string_view kind = request.which("payload");
    if ((kind == "chunk") != (chunks_left_ > 0)) throw UsageError("an artifact has more or fewer chunks than it said");
    if (kind == "chunk") {
      append(request["chunk"]);
    } else if (kind == "begin_chunk") {
      const Message beginning = request["begin_chunk"];
      begin(beginning.text("name"), beginning.integer("total_bytes"), beginning.integer("num_chunks"));
      append(beginning["initial_chunk"]);
    }
    for (const Message whole : request["batch"].list("artifacts")) {
      begin(whole.text("name"), std::ssize(whole["data"].text("data")), 1);
      append(whole["data"]);
    }
  }

  void commit(ClientSession& session, Draft response) {
    Artifacts& artifacts = session.artifacts;
    if (chunks_left_ > 0) throw UsageError(fmt::format("the artifact '{}' is cut short", items_.back().name));
    Artifacts added;
    for (Item& item : items_) {
      if (item.bytes.size() != item.size || !item.is_intact)
        throw UsageError(fmt::format("the artifact '{}' does not match its size or checksum", item.name));
      const auto earlier = artifacts.find(item.name);
      if (earlier != artifacts.end() && *earlier->second != item.bytes)
        sql::fail("ARTIFACT_ALREADY_EXISTS", fmt::format("the session has another '{}' already", item.name));
      response["artifacts"].set("name", item.name).set("is_crc_successful", true);
      if (!item.name.starts_with(UploadedRows::kFolder))
        added.emplace(item.name, std::make_shared<const std::string>(std::move(item.bytes)));
    }
    for (const Item& item : items_)
      if (item.name.starts_with(UploadedRows::kFolder))
        session.part<UploadedRows>().add(session, item.name, item.bytes);
    artifacts.merge(added);
  }

 private:
  struct Item {
    std::string name;
    std::size_t size;
    std::string bytes = {};
    bool is_intact = true;
  };

  void begin(const std::string& name, std::int64_t size, std::int64_t chunks) {
    check_artifact_name(name);
    if (size < 0 || std::cmp_greater(size, room_))
      throw UsageError(fmt::format(
          "the artifact '{}' takes {}, and the session has room for {}; put it in a file that the ranks can read, or "
          "raise --memory",
          name, format_size(static_cast<std::uint64_t>(size)), format_size(room_)));
    room_ -= size;
    items_.push_back({name, static_cast<std::size_t>(size)});
    items_.back().bytes.reserve(items_.back().size);
    chunks_left_ = std::max<std::int64_t>(chunks, 1);
  }

  void append(Message chunk) {
    Item& item = items_.back();
    const std::string& data = chunk.text("data");
    if (data.size() > item.size - item.bytes.size())
      throw UsageError(fmt::format("the artifact '{}' is larger than it said", item.name));
    item.is_intact &=
        std::cmp_equal(::crc32_z(0, reinterpret_cast<const Bytef*>(data.data()), data.size()), chunk.integer("crc"));
    item.bytes += data;
    --chunks_left_;
  }

  std::uint64_t room_;
  std::vector<Item> items_;
  std::int64_t chunks_left_ = 0;
};

std::uint64_t room_for_artifacts(ClientSession& session) {
  std::uint64_t room = room_for_uploads(session);
  const std::scoped_lock lock(session.sql->mutex);
  for (const auto& bytes : session.artifacts | std::views::values) room -= std::min<std::uint64_t>(room, bytes->size());
  return room;
}

}  // namespace

void add_artifacts(ClientSession& session, Call& call, const OwnedMessage& first, Draft response) {
  Upload upload(room_for_artifacts(session));
  upload.read(first.view());
  while (const std::optional<std::string> bytes = call.read())
    upload.read(OwnedMessage("AddArtifactsRequest", *bytes).view());
  if (!call.is_open()) return;
  const std::scoped_lock lock(session.sql->mutex);
  const std::size_t files_before = session.artifacts.size();
  upload.commit(session, response);
  if (session.artifacts.size() == files_before) return;
  // The Python functions in analyzed plans know only the files that there were then.
  session.part<Recollection>().forget();
  show_artifacts_to_python(session);
}

}  // namespace sluice::connect
