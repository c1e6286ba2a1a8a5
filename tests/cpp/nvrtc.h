#pragma once

#include <array>
#include <stdexcept>
#include <string>

#include "kernels/runtime/compiler.h"
#include "tests/cpp/catch.h"

// Turing has neither bf16 nor FP8 in hardware, Ada is the first with both, and then come Hopper and
// the newest.
constexpr std::array kTestedArchitectures{75, 89, 90, 120};

inline bool has_nvrtc() {
  try {
    dropcast::runtime::recipe_of({"", "", "", dropcast::Rounding::fused}, 0);
    return true;
  } catch (const std::runtime_error& error) {
    WARN(std::string("skipped: ") + error.what());
    return false;
  }
}

inline dropcast::runtime::MachineCode compiled(const dropcast::Kernel& kernel, int architecture) {
  INFO(kernel.name << " for sm_" << architecture);
  dropcast::runtime::MachineCode code = dropcast::runtime::compile(kernel, architecture);
  REQUIRE(code.cubin.starts_with("\177ELF"));
  REQUIRE(mentions(code.cubin, code.symbol.c_str()));
  // Profiles and compute-sanitizer find our kernels by this.
  REQUIRE(mentions(code.symbol, "dropcast"));
  return code;
}
