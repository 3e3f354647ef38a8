// Spark Connect's messages, by the names that its .proto files give their fields.
//
// They are read through protobuf's reflection, from descriptors that protoc generates during the build. Generated
// classes would take minutes to compile, and seconds for each file that includes them. Naming a field that a message
// does not have, or as another kind than it is, throws InternalError.
#pragma once
#include <concepts>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace google::protobuf {
class Message;
}

namespace sluice::connect {

/// A view. An absent field reads as its default, and an absent message as one with no fields.
class Message {
 public:
  explicit Message(const google::protobuf::Message& message) : message_(&message) {}

  /// As "Project".
  [[nodiscard]] std::string_view type() const;
  /// For a repeated field, whether it has elements.
  [[nodiscard]] bool has(std::string_view field) const;
  /// The name of the field that is set in a oneof, or "".
  [[nodiscard]] std::string_view which(std::string_view oneof) const;
  /// The names of all that are set.
  [[nodiscard]] std::vector<std::string_view> fields() const;

  [[nodiscard]] Message operator[](std::string_view field) const;
  /// A string or bytes.
  [[nodiscard]] const std::string& text(std::string_view field) const;
  [[nodiscard]] std::int64_t integer(std::string_view field) const;
  [[nodiscard]] double real(std::string_view field) const;
  [[nodiscard]] bool flag(std::string_view field) const;
  /// The name of an enum's value, as "JOIN_TYPE_INNER".
  [[nodiscard]] std::string_view choice(std::string_view field) const;

  /// A map's are its entries, each with a "key" and a "value".
  [[nodiscard]] std::vector<Message> list(std::string_view field) const;
  [[nodiscard]] std::vector<std::string> texts(std::string_view field) const;
  [[nodiscard]] std::vector<std::int64_t> integers(std::string_view field) const;
  [[nodiscard]] std::vector<double> reals(std::string_view field) const;
  [[nodiscard]] std::map<std::string, std::string> text_map(std::string_view field) const;

  /// Equal messages give equal bytes.
  [[nodiscard]] std::string serialized() const;
  [[nodiscard]] const google::protobuf::Message& raw() const { return *message_; }

 private:
  const google::protobuf::Message* message_;
};

/// A view that fills a message in. Setting a repeated field appends to it.
class Draft {
 public:
  explicit Draft(google::protobuf::Message& message) : message_(&message) {}

  // NOLINTBEGIN(*-nodiscard): an empty message says something too
  /// The field's message, which is then present, or a new element of a repeated field.
  Draft operator[](std::string_view field) const;
  /// A string, bytes, or an enum's value by name.
  Draft set(std::string_view field, std::string value) const;
  Draft set(std::string_view field, const char* value) const { return set(field, std::string(value)); }
  /// Or a bool.
  Draft set(std::string_view field, std::integral auto value) const {
    return set_integer(field, static_cast<std::int64_t>(value));
  }
  Draft set(std::string_view field, double value) const;
  Draft set(std::string_view field, Message value) const;
  // NOLINTEND(*-nodiscard)

  [[nodiscard]] Message view() const { return Message(*message_); }

 private:
  [[nodiscard]] Draft set_integer(std::string_view field, std::int64_t value) const;

  google::protobuf::Message* message_;
};

/// No message is read that nests more deeply. Each step of a DataFrame takes two levels.
inline constexpr int kMostNesting = 8000;

/// Copies share the message.
class OwnedMessage {
 public:
  /// An empty one. `type` is a full name, or one within spark.connect, as "ExecutePlanResponse".
  explicit OwnedMessage(std::string_view type);
  /// Throws UsageError if the bytes are not such a message, or nest too deeply.
  OwnedMessage(std::string_view type, std::string_view bytes);

  [[nodiscard]] Message view() const { return Message(*message_); }
  [[nodiscard]] Draft draft() const { return Draft(*message_); }

 private:
  std::shared_ptr<google::protobuf::Message> message_;
};

}  // namespace sluice::connect
