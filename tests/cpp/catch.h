// Catch2 2 or 3. Include it after libtorch's headers, which define a CHECK of their own.
#pragma once

#undef CHECK
#if __has_include(<catch2/catch_test_macros.hpp>)
#include <catch2/catch_test_macros.hpp>
#else
#include <catch2/catch.hpp>
#endif

#include <stdexcept>
#include <string>

// The message of the std::invalid_argument that `action` throws; empty if it throws none.
template <typename Action>
std::string complaint(Action action) {
  try {
    action();
  } catch (const std::invalid_argument& error) {
    return error.what();
  }
  return "";
}

inline bool mentions(const std::string& text, const char* part) {
  return text.find(part) != std::string::npos;
}
