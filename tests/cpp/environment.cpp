#include "core/cpu.hpp"

#include <gtest/gtest.h>

#include <cstdlib>

namespace sprat {
namespace {

/// The tests run once for each instruction set. One that the CPU lacks would only repeat another.
class OnlyOnTheNamedIsa : public ::testing::Environment {
  void SetUp() override {
    const char* name = std::getenv("SPRAT_ISA");
    if (name && *name && active_isa() < parse_isa(name)) GTEST_SKIP() << "this CPU has no " << name;
  }
};

[[maybe_unused]] const auto* const environment =
    ::testing::AddGlobalTestEnvironment(new OnlyOnTheNamedIsa);

}  // namespace
}  // namespace sprat
