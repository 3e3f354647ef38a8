#include "sluice/connect/translate/fingerprints.hpp"

#include <google/protobuf/message.h>

#include <algorithm>
#include <limits>
#include <ranges>
#include <utility>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace sluice::connect {
namespace {

using Proto = google::protobuf::Message;
using ProtoField = google::protobuf::FieldDescriptor;

Digest digest_of(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.low64, hash.high64};
}

template <class Plain>
void append_bytes(std::string& bytes, const Plain& value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

/// Relations are numbered in the order in which their walks end, so those within one are the run that ends with it.
class Fingerprinter {
 public:
  explicit Fingerprinter(const Proto& root) : relation_type_(root.GetDescriptor()) {
    Walk outside;
    add_relation(root, outside);
  }

  Fingerprints prints;

 private:
  /// Of one relation.
  struct Walk {
    std::size_t first = 0;
    std::string meaning = {};
    std::string identity = {};
    /// The earliest relation whose column it names, or -1 if there is no such relation.
    std::ptrdiff_t reach = std::numeric_limits<std::ptrdiff_t>::max();
    std::vector<Message> parts = {};
  };

  void add_relation(const Proto& relation, Walk& outer) {
    Walk walk{ended_};
    add_message(relation, walk);
    const std::int64_t id = Message(relation)["common"].integer("plan_id");
    const Digest meaning = digest_of(walk.meaning);
    append_bytes(walk.identity, id);
    append_bytes(walk.identity, meaning);
    const Digest identity = digest_of(walk.identity);
    prints[&relation] = {meaning, identity, std::cmp_less(walk.reach, walk.first), std::move(walk.parts)};
    places_[id].push_back(ended_++);
    append_bytes(outer.meaning, meaning);
    append_bytes(outer.identity, identity);
    outer.reach = std::min(outer.reach, walk.reach);
    outer.parts.emplace_back(relation);
  }

  /// A plan id means the places within this relation at which that DataFrame stands.
  void add_plan_id(std::int64_t id, bool of_column, Walk& walk) {
    const std::vector<std::size_t>& places = places_[id];
    append_bytes(walk.identity, id);
    if (places.empty() || places.back() < walk.first) append_bytes(walk.meaning, ~id);
    for (const std::size_t place : places | std::views::reverse) {
      if (place < walk.first) break;
      append_bytes(walk.meaning, place - walk.first);
    }
    if (of_column) walk.reach = std::min(walk.reach, places.empty() ? -1 : static_cast<std::ptrdiff_t>(places.back()));
  }

  void add_message(const Proto& message, Walk& walk) {
    const google::protobuf::Reflection& reflection = *message.GetReflection();
    std::vector<const ProtoField*> fields;
    reflection.ListFields(message, &fields);
    for (const ProtoField* field : fields) {
      if (field->name() == "common") continue;  // the line of the script that made it
      append_bytes(walk.meaning, field->number());
      if (field->name() == "plan_id")
        add_plan_id(reflection.GetInt64(message, field), message.GetDescriptor()->name() != "SubqueryExpression", walk);
      else if (field->cpp_type() != ProtoField::CPPTYPE_MESSAGE)
        add_values(Message(message), *field, walk.meaning);
      else if (field->is_map())
        add_map(Message(message).list(field->name()), walk);
      else if (!field->is_repeated())
        add_part(reflection.GetMessage(message, field), walk);
      else
        for (int index = 0; index < reflection.FieldSize(message, field); ++index)
          add_part(reflection.GetRepeatedMessage(message, field, index), walk);
      append_bytes(walk.meaning, -field->number());
    }
    append_bytes(walk.meaning, 0);
  }

  void add_part(const Proto& message, Walk& walk) {
    if (message.GetDescriptor() == relation_type_)
      add_relation(message, walk);
    else
      add_message(message, walk);
  }

  void add_map(std::vector<Message> entries, Walk& walk) {
    std::ranges::sort(entries, {}, [](Message entry) { return std::string_view(entry.text("key")); });
    for (const Message entry : entries) add_message(entry.raw(), walk);
  }

  [[gnu::noinline]] static void add_values(Message message, const ProtoField& field, std::string& bytes) {
    const std::string_view name = field.name();
    const ProtoField::CppType type = field.cpp_type();
    if (field.is_repeated() && type == ProtoField::CPPTYPE_STRING)
      for (const std::string& text : message.texts(name)) append_bytes(bytes, digest_of(text));
    else if (field.is_repeated())  // which is rare
      append_bytes(bytes, digest_of(message.serialized()));
    else if (type == ProtoField::CPPTYPE_STRING)
      append_bytes(bytes, digest_of(message.text(name)));
    else if (type == ProtoField::CPPTYPE_FLOAT || type == ProtoField::CPPTYPE_DOUBLE)
      append_bytes(bytes, message.real(name));
    else if (type == ProtoField::CPPTYPE_ENUM)
      append_bytes(bytes, message.raw().GetReflection()->GetEnumValue(message.raw(), &field));
    else
      append_bytes(bytes, type == ProtoField::CPPTYPE_BOOL ? message.flag(name) : message.integer(name));
  }

  const google::protobuf::Descriptor* relation_type_;
  std::size_t ended_ = 0;
  std::unordered_map<std::int64_t, std::vector<std::size_t>> places_;  // by plan id
};

}  // namespace

Fingerprints fingerprints_of(Message relation) { return Fingerprinter(relation.raw()).prints; }

}  // namespace sluice::connect
