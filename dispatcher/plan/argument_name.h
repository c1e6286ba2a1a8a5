// The name of an operator's argument, as a number that is quick to compare.
#pragma once

#include <cstdint>
#include <string_view>

namespace dropcast {

class ArgumentName {
 public:
  // A name in the source is hashed as it is compiled.
  consteval ArgumentName(const char* name) : ArgumentName(std::string_view(name)) {}  // NOLINT

  // This is FNV-1a, since the standard's hash cannot run at compile time.
  constexpr explicit ArgumentName(std::string_view name) {
    for (const char letter : name) hash_ = (hash_ ^ static_cast<uint8_t>(letter)) * 0x100000001B3;
  }

  bool operator==(const ArgumentName&) const = default;

 private:
  uint64_t hash_ = 0xCBF29CE484222325;
};

}  // namespace dropcast
