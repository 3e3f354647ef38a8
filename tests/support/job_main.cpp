// The tests that run jobs. The whole session is the driver's function.
#include "support/catch_session.hpp"
// After Catch's implementation.
#include "support/jobs.hpp"

namespace {
sluice::Context* running = nullptr;
}

sluice::Context& sluice::test::context() { return *running; }

int main(int argc, char** argv) {
  return sluice::run(argc, argv, [&](sluice::Context& context) {
    running = &context;
    return Catch::Session().run(argc, argv);
  });
}
