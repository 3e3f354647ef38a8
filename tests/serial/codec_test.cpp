#include <boost/serialization/string.hpp>
#include <map>
#include <set>
#include <unordered_map>
#include <vector>

#include "sluice/serial/closure.hpp"
#include "sluice/serial/footprint.hpp"
#include "support/catch.hpp"

namespace sluice::test {
namespace {
using namespace std::string_literals;

struct Tree {
  std::string label;
  std::vector<Tree> children;
  bool operator==(const Tree&) const = default;
};

class Note {
 public:
  Note() = default;
  explicit Note(std::string text) : text_(std::move(text)) {}
  bool operator==(const Note&) const = default;
  void serialize(auto& archive, unsigned /*version*/) { archive & text_; }

 private:
  std::string text_;
};

static_assert(serial::Flat<std::pair<long, std::optional<std::array<double, 2>>>>);
static_assert(!serial::Flat<Tree> && serial::Opaque<std::vector<Note>>);
static_assert(serial::Borrowed<std::pair<int, std::string_view>> && serial::Borrowed<std::vector<const char*>>);

/// Whether `value` comes back, both as a new object and over `used`, from exactly the bytes written.
template <class T>
bool survives(const T& value, T used = {}) {
  const SharedBytes bytes = serial::to_bytes(value, value);
  serial::Reader reader(bytes);
  const T fresh = serial::decode<T>(reader);
  serial::decode(reader, used);
  return fresh == value && used == value && reader.done();
}

TEST_CASE("values come back from their bytes, and leave nothing of what they overwrite") {
  for (const std::size_t size : {0U, 127U, 128U, 16'384U}) CHECK(survives(std::string(size, '\0'), "old"s));
  CHECK(survives<std::vector<bool>>({true, false, true}, {false}));
  CHECK(survives<std::vector<std::string>>({"a", ""}, {"x", "y", "z"}));
  CHECK(survives<std::multiset<int>>({2, 2, 1}, {7}));
  CHECK(survives<std::map<std::string, std::vector<int>>>({{"a", {1, 2}}, {"b", {}}}, {{"c", {3}}}));
  CHECK(survives<std::unordered_map<int, double>>({{1, 0.5}, {2, -1}}, {{3, 3}}));
  CHECK(survives<std::tuple<char, std::string, std::array<std::string, 2>>>({'a', "b", {"c", "d"}}));
  CHECK(survives<std::optional<std::string>>(std::nullopt, "old"));
  CHECK(survives<std::vector<std::variant<std::monostate, int, std::string>>>({{}, 4, "five"}, {"a", "b", 3}));
  CHECK(survives(Tree{"root", {{"left", {{"leaf", {}}}}, {"right", {}}}}, Tree{"old", {{"older", {}}}}));
  CHECK(survives<std::vector<std::pair<Note, int>>>({{Note("a"), 1}, {Note("b"), 2}}));
}

TEST_CASE("strings of every short length come back, over shorter and longer ones") {
  const std::string letters = "abcdefghijklmnopqrstuvwxyz";
  for (std::size_t size = 0; size <= 20; ++size)
    for (const std::size_t old : {0U, 15U, 40U}) CHECK(survives(letters.substr(0, size), std::string(old, '#')));
}

TEST_CASE("padding is written as zeros within a variant and in a large row") {
  struct Padded {
    char tag;
    long number;
  };
  const auto bytes_over = []<class Row>(int fill, auto padded_in) {
    const auto row = std::make_unique<Row>();
    Padded& padded = padded_in(*row);
    std::memset(&padded, fill, sizeof padded);
    padded.tag = 'a';
    padded.number = 7;
    return serial::to_bytes(*row);
  };
  using Either = std::variant<Padded, std::array<long, 2>>;
  using Large = std::array<Padded, 300>;
  const auto held = [](Either& either) -> Padded& { return std::get<Padded>(either); };
  const auto last = [](Large& large) -> Padded& { return large.back(); };
  CHECK((bytes_over.operator()<Either>(0, held) == bytes_over.operator()<Either>(0xFF, held)));
  CHECK((bytes_over.operator()<Large>(0, last) == bytes_over.operator()<Large>(0xFF, last)));
}

TEST_CASE("equal values give equal bytes, whatever their optionals and variants held before") {
  struct Reading {
    std::array<std::optional<double>, 2> values;
    std::variant<std::monostate, char, std::optional<long>> note;
  };
  const auto bytes_after_holding = [](long old, auto note) {
    const auto reading = std::make_unique<Reading>(Reading{{static_cast<double>(old), 1.5}, old});
    const SharedBytes before = serial::to_bytes(*reading);
    reading->values[0].reset();
    reading->note = note;
    SharedBytes after = serial::to_bytes(*reading);
    const auto decoded = serial::from_bytes<Reading>(after);
    CHECK((before != after && decoded.values == reading->values && decoded.note == reading->note));
    return after;
  };
  const auto check = [&](auto note) { CHECK(bytes_after_holding(-1, note) == bytes_after_holding(12'345, note)); };
  check(std::monostate());
  check('x');
  check(std::optional<long>());
}

TEST_CASE("a block that is cut short is refused") {
  const SharedBytes whole = serial::to_bytes(Tree{"root", {{"leaf", {}}}});
  for (std::size_t size = 0; size < whole.size(); ++size)
    CHECK_THROWS(serial::from_bytes<Tree>(whole.slice(whole.bytes().first(size))));
}

TEST_CASE("heap_bytes counts what lies behind a value, at any depth") {
  const std::string text(10'000, 'x');
  const auto about = [](double bytes) { return Catch::Approx(bytes).epsilon(0.03); };
  CHECK(serial::heap_bytes(std::pair(1, "short"s)) == 0);
  CHECK(serial::heap_bytes(std::vector<double>(1000)) == about(8000));
  CHECK(serial::heap_bytes(Tree{text, {{text, {{text, {}}}}}}) == about(30'000));
  CHECK(serial::heap_bytes(std::map<int, std::optional<std::string>>{{1, text}, {2, {}}}) == about(10'000));
  CHECK(serial::heap_bytes_of_rows<Note>(std::vector(200, Note(text))) == about(2'000'000));
}

TEST_CASE("a lambda travels with its plain captures and its arguments, and never with an address") {
  int factor = 3;
  const auto by_reference = [&factor] { return factor; };
  const auto by_pointer = [pointer = &factor] { return *pointer; };
  const auto with_string = [text = "a"s] { return text; };
  STATIC_REQUIRE_FALSE(Shippable<decltype(by_reference)>);
  STATIC_REQUIRE_FALSE(Shippable<decltype(by_pointer)>);
  STATIC_REQUIRE_FALSE(Shippable<decltype(with_string)>);
  STATIC_REQUIRE_FALSE(Shippable<int (*)()>);

  auto closure = with([factor](int x, const std::string& unit) { return std::to_string(x * factor) + unit; }, " m");
  CHECK(serial::from_bytes<decltype(closure)>(serial::to_bytes(closure))(5) == "15 m");
}

}  // namespace
}  // namespace sluice::test
