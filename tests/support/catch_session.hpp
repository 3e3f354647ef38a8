// Gives Catch::Session. With Catch2 2.13 this is Catch's whole implementation, so only the file that holds main
// includes it, and does so instead of catch.hpp or before it.
#pragma once
#if __has_include(<catch2/catch_session.hpp>)
#include "support/catch.hpp"
// After catch.hpp, which configures Catch.
#include <catch2/catch_session.hpp>
#else
#define CATCH_CONFIG_RUNNER
#include "support/catch.hpp"
#endif
