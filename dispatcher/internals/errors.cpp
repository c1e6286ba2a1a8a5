#include "dispatcher/internals/errors.h"

#include <c10/util/Exception.h>

#include <algorithm>
#include <array>
#include <stdexcept>
#include <string_view>
#include <typeinfo>

namespace dropcast::internals {
namespace {

// An exception from a kernel that is written in Python. Its text starts with its class.
bool is_python_argument_error(const std::exception& error) {
  constexpr std::array<std::string_view, 5> kClasses{"TypeError", "ValueError", "RuntimeError",
                                                     "AssertionError", "NotImplementedError"};
  if (!std::string_view(typeid(error).name()).ends_with("error_already_setE")) return false;
  const std::string_view text = error.what();
  return std::any_of(kClasses.begin(), kClasses.end(),
                     [&](std::string_view name) { return text.starts_with(name); });
}

}  // namespace

bool may_be_about_dtypes(const std::exception& error) {
  const std::type_info& type = typeid(error);
  return type == typeid(c10::NotImplementedError) || type == typeid(c10::Error) ||
         type == typeid(c10::TypeError) || type == typeid(c10::ValueError) ||
         type == typeid(std::runtime_error) || is_python_argument_error(error);
}

}  // namespace dropcast::internals
