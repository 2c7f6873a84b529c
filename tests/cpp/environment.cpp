#include "platform/environment.hpp"

#include <gtest/gtest.h>

#include <string_view>

#include "platform/cpu.hpp"

namespace sprat {
namespace {

/// The tests run once for each instruction set. One that the CPU lacks would only repeat another.
class OnlyOnTheNamedIsa : public ::testing::Environment {
  void SetUp() override {
    const std::string_view name = environment("SPRAT_ISA");
    if (!name.empty() && active_isa() < parse_isa(name)) GTEST_SKIP() << "this CPU has no " << name;
  }
};

[[maybe_unused]] const auto* const registered =
    ::testing::AddGlobalTestEnvironment(new OnlyOnTheNamedIsa);

}  // namespace
}  // namespace sprat
