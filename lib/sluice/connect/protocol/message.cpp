#include "sluice/connect/protocol/message.hpp"

#include <fmt/format.h>
#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/dynamic_message.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <algorithm>
#include <climits>
#include <ranges>

#include "sluice/base/error.hpp"

extern "C" const unsigned char sluice_connect_descriptors[];
extern "C" const std::size_t sluice_connect_descriptors_size;

namespace sluice::connect {
namespace {

namespace pb = google::protobuf;
using FieldKind = pb::FieldDescriptor::CppType;
using enum pb::FieldDescriptor::CppType;

class Protocol {
 public:
  Protocol() {
    pb::FileDescriptorSet files;
    if (!files.ParseFromArray(sluice_connect_descriptors, static_cast<int>(sluice_connect_descriptors_size)))
      throw InternalError("Spark Connect's descriptors cannot be read");
    for (const pb::FileDescriptorProto& file : files.file()) pool_.BuildFile(file);
  }

  pb::Message* make(std::string_view type, pb::Arena& arena) {
    const pb::Descriptor* found = pool_.FindMessageTypeByName(fmt::format("spark.connect.{}", type));
    if (found == nullptr) found = pool_.FindMessageTypeByName(type);
    if (found == nullptr) throw InternalError(fmt::format("Spark Connect has no message {}", type));
    return factory_.GetPrototype(found)->New(&arena);
  }

 private:
  pb::DescriptorPool pool_;
  pb::DynamicMessageFactory factory_;
};

const pb::FieldDescriptor* field_of(const pb::Message& message, std::string_view name) {
  const pb::FieldDescriptor* const field = message.GetDescriptor()->FindFieldByName(name);
  if (field == nullptr) throw InternalError(fmt::format("{} has no field {}", message.GetTypeName(), name));
  return field;
}

/// Protobuf would abort the process instead.
const pb::FieldDescriptor* field_of(const pb::Message& message, std::string_view name,
                                    std::initializer_list<FieldKind> kinds, std::optional<bool> repeated) {
  const pb::FieldDescriptor* const field = field_of(message, name);
  if (!std::ranges::contains(kinds, field->cpp_type()) || (repeated && field->is_repeated() != *repeated))
    throw InternalError(fmt::format("{} is used as another kind of field than it is", field->full_name()));
  return field;
}

template <class Get>
auto elements(const pb::Message& message, const pb::FieldDescriptor* field, Get get) {
  return std::views::iota(0, message.GetReflection()->FieldSize(message, field)) | std::views::transform(get) |
         std::ranges::to<std::vector>();
}

}  // namespace

std::string_view Message::type() const { return message_->GetDescriptor()->name(); }

bool Message::has(std::string_view field) const {
  const pb::FieldDescriptor* const found = field_of(*message_, field);
  const pb::Reflection& reflection = *message_->GetReflection();
  return found->is_repeated() ? reflection.FieldSize(*message_, found) > 0 : reflection.HasField(*message_, found);
}

std::string_view Message::which(std::string_view oneof) const {
  const pb::OneofDescriptor* const found = message_->GetDescriptor()->FindOneofByName(oneof);
  if (found == nullptr) throw InternalError(fmt::format("{} has no oneof {}", type(), oneof));
  const pb::FieldDescriptor* const field = message_->GetReflection()->GetOneofFieldDescriptor(*message_, found);
  return field != nullptr ? field->name() : std::string_view();
}

std::vector<std::string_view> Message::fields() const {
  std::vector<const pb::FieldDescriptor*> present;
  message_->GetReflection()->ListFields(*message_, &present);
  return present | std::views::transform(&pb::FieldDescriptor::name) | std::ranges::to<std::vector>();
}

Message Message::operator[](std::string_view field) const {
  return Message(
      message_->GetReflection()->GetMessage(*message_, field_of(*message_, field, {CPPTYPE_MESSAGE}, false)));
}

const std::string& Message::text(std::string_view field) const {
  thread_local std::string for_cords;  // which this protocol has none of
  return message_->GetReflection()->GetStringReference(*message_, field_of(*message_, field, {CPPTYPE_STRING}, false),
                                                       &for_cords);
}

std::int64_t Message::integer(std::string_view field) const {
  const auto* found = field_of(*message_, field, {CPPTYPE_INT32, CPPTYPE_UINT32, CPPTYPE_INT64, CPPTYPE_UINT64}, false);
  const pb::Reflection& reflection = *message_->GetReflection();
  switch (found->cpp_type()) {
    case CPPTYPE_INT32:
      return reflection.GetInt32(*message_, found);
    case CPPTYPE_UINT32:
      return reflection.GetUInt32(*message_, found);
    case CPPTYPE_INT64:
      return reflection.GetInt64(*message_, found);
    default:
      return static_cast<std::int64_t>(reflection.GetUInt64(*message_, found));
  }
}

double Message::real(std::string_view field) const {
  const auto* found = field_of(*message_, field, {CPPTYPE_FLOAT, CPPTYPE_DOUBLE}, false);
  const pb::Reflection& reflection = *message_->GetReflection();
  return found->cpp_type() == CPPTYPE_FLOAT ? reflection.GetFloat(*message_, found)
                                            : reflection.GetDouble(*message_, found);
}

bool Message::flag(std::string_view field) const {
  return message_->GetReflection()->GetBool(*message_, field_of(*message_, field, {CPPTYPE_BOOL}, false));
}

std::string_view Message::choice(std::string_view field) const {
  return message_->GetReflection()->GetEnum(*message_, field_of(*message_, field, {CPPTYPE_ENUM}, false))->name();
}

std::vector<Message> Message::list(std::string_view field) const {
  const auto* found = field_of(*message_, field, {CPPTYPE_MESSAGE}, true);
  return elements(*message_, found,
                  [&](int i) { return Message(message_->GetReflection()->GetRepeatedMessage(*message_, found, i)); });
}

std::vector<std::string> Message::texts(std::string_view field) const {
  const auto* found = field_of(*message_, field, {CPPTYPE_STRING}, true);
  return elements(*message_, found,
                  [&](int i) { return message_->GetReflection()->GetRepeatedString(*message_, found, i); });
}

std::vector<std::int64_t> Message::integers(std::string_view field) const {
  const auto* found = field_of(*message_, field, {CPPTYPE_INT32, CPPTYPE_INT64}, true);
  const pb::Reflection& reflection = *message_->GetReflection();
  return elements(*message_, found, [&](int i) -> std::int64_t {
    return found->cpp_type() == CPPTYPE_INT32 ? reflection.GetRepeatedInt32(*message_, found, i)
                                              : reflection.GetRepeatedInt64(*message_, found, i);
  });
}

std::vector<double> Message::reals(std::string_view field) const {
  const auto* found = field_of(*message_, field, {CPPTYPE_DOUBLE}, true);
  return elements(*message_, found,
                  [&](int i) { return message_->GetReflection()->GetRepeatedDouble(*message_, found, i); });
}

std::map<std::string, std::string> Message::text_map(std::string_view field) const {
  std::map<std::string, std::string> entries;
  for (const Message entry : list(field)) entries.insert_or_assign(entry.text("key"), entry.text("value"));
  return entries;
}

std::string Message::serialized() const {
  std::string bytes;
  bytes.reserve(message_->ByteSizeLong());
  pb::io::StringOutputStream stream(&bytes);
  {
    pb::io::CodedOutputStream output(&stream);
    output.SetSerializationDeterministic(true);
    message_->SerializeWithCachedSizes(&output);
  }
  return bytes;
}

Draft Draft::operator[](std::string_view field) const {
  const auto* found = field_of(*message_, field, {CPPTYPE_MESSAGE}, {});
  const pb::Reflection& reflection = *message_->GetReflection();
  return Draft(
      *(found->is_repeated() ? reflection.AddMessage(message_, found) : reflection.MutableMessage(message_, found)));
}

Draft Draft::set(std::string_view field, std::string value) const {
  const auto* found = field_of(*message_, field, {CPPTYPE_STRING, CPPTYPE_ENUM}, {});
  const pb::Reflection& reflection = *message_->GetReflection();
  if (found->cpp_type() == CPPTYPE_ENUM) {
    const pb::EnumValueDescriptor* const choice = found->enum_type()->FindValueByName(value);
    if (choice == nullptr) throw InternalError(fmt::format("{} cannot be {}", found->full_name(), value));
    (reflection.*(found->is_repeated() ? &pb::Reflection::AddEnum : &pb::Reflection::SetEnum))(message_, found, choice);
  } else if (found->is_repeated()) {
    reflection.AddString(message_, found, std::move(value));
  } else {
    reflection.SetString(message_, found, std::move(value));
  }
  return *this;
}

Draft Draft::set_integer(std::string_view field, std::int64_t value) const {
  const auto* found =
      field_of(*message_, field, {CPPTYPE_BOOL, CPPTYPE_INT32, CPPTYPE_UINT32, CPPTYPE_INT64, CPPTYPE_UINT64}, {});
  using Reflection = pb::Reflection;
  const auto store = [&]<class T>(void (Reflection::*set)(pb::Message*, const pb::FieldDescriptor*, T) const,
                                  auto add) {
    (message_->GetReflection()->*(found->is_repeated() ? add : set))(message_, found, static_cast<T>(value));
    return *this;
  };
  switch (found->cpp_type()) {
    case CPPTYPE_BOOL:
      return store(&Reflection::SetBool, &Reflection::AddBool);
    case CPPTYPE_INT32:
      return store(&Reflection::SetInt32, &Reflection::AddInt32);
    case CPPTYPE_UINT32:
      return store(&Reflection::SetUInt32, &Reflection::AddUInt32);
    case CPPTYPE_INT64:
      return store(&Reflection::SetInt64, &Reflection::AddInt64);
    default:
      return store(&Reflection::SetUInt64, &Reflection::AddUInt64);
  }
}

Draft Draft::set(std::string_view field, double value) const {
  const auto* found = field_of(*message_, field, {CPPTYPE_FLOAT, CPPTYPE_DOUBLE}, false);
  if (found->cpp_type() == CPPTYPE_FLOAT)
    message_->GetReflection()->SetFloat(message_, found, static_cast<float>(value));
  else
    message_->GetReflection()->SetDouble(message_, found, value);
  return *this;
}

Draft Draft::set(std::string_view field, Message value) const {
  (*this)[field].message_->CopyFrom(value.raw());
  return *this;
}

OwnedMessage::OwnedMessage(std::string_view type) {
  static Protocol& protocol = *new Protocol;  // a server's threads may outlive main
  // An arena frees a deep message without recursing.
  const auto arena = std::make_shared<pb::Arena>();
  message_ = {arena, protocol.make(type, *arena)};
}

OwnedMessage::OwnedMessage(std::string_view type, std::string_view bytes) : OwnedMessage(type) {
  pb::io::CodedInputStream input(reinterpret_cast<const std::uint8_t*>(bytes.data()),
                                 static_cast<int>(std::min<std::size_t>(bytes.size(), INT_MAX)));
  input.SetRecursionLimit(kMostNesting);
  if (bytes.size() > INT_MAX || !message_->ParseFromCodedStream(&input))
    throw UsageError(fmt::format("the client's {} is malformed, or nests over {} levels deep", type, kMostNesting));
}

}  // namespace sluice::connect
