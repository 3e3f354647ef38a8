#include <map>

#include "support/scenario.hpp"

namespace sluice::test {
namespace {

auto& scenarios() {
  static std::map<std::string, void (*)(Context&, const Arguments&)> all;
  return all;
}

}  // namespace

Scenario::Scenario(const char* name, void (*driver)(Context&, const Arguments&)) noexcept {
  scenarios().emplace(name, driver);
}

}  // namespace sluice::test

int main(int argc, char** argv) {
  return sluice::run(argc, argv, [&](sluice::Context& context) {
    const sluice::test::Arguments words(argv + 1, argv + argc);
    sluice::test::scenarios().at(words.at(0))(context, {words.begin() + 1, words.end()});
  });
}
