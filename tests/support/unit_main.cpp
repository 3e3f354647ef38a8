// The tests that need no running engine.
#include "support/catch_session.hpp"

int main(int argc, char** argv) { return Catch::Session().run(argc, argv); }
