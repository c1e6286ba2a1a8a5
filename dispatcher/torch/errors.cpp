#include "dispatcher/torch/errors.h"

#include <c10/util/Exception.h>

#include <algorithm>
#include <cctype>
#include <initializer_list>
#include <stdexcept>
#include <string>
#include <string_view>
#include <typeinfo>

namespace dropcast::internals {
namespace {

bool has_any(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(
      words, [&](std::string_view word) { return text.find(word) != std::string_view::npos; });
}

// In lower case, and without the stack, whose names of files and functions could say anything.
std::string message_of(const std::exception& error) {
  const auto* const of_torch = dynamic_cast<const c10::Error*>(&error);
  const std::string_view text =
      of_torch != nullptr ? of_torch->what_without_backtrace() : error.what();
  std::string message(text.substr(0, text.find("\n\nAt:")));
  std::ranges::transform(message, message.begin(),
                         [](unsigned char each) { return std::tolower(each); });
  return message;
}

bool is_argument_error(const std::type_info& type) {
  return type == typeid(c10::NotImplementedError) || type == typeid(c10::Error) ||
         type == typeid(c10::TypeError) || type == typeid(c10::ValueError) ||
         type == typeid(std::runtime_error);
}

// The text of an exception from Python code starts with its class.
bool is_python_argument_error(const std::type_info& type, std::string_view message) {
  return std::string_view(type.name()).ends_with("error_already_setE") &&
         has_any(message.substr(0, message.find(':')), {"typeerror", "valueerror", "runtimeerror",
                                                        "assertionerror", "notimplementederror"});
}

bool is_device_fault(std::string_view message) {
  return has_any(message, {"cuda error", "cuda driver error", "cuda_error", "_status_", "launch",
                           "out of memory", "can't allocate"}) &&
         !has_any(message, {"not_supported", "arch_mismatch"});
}

bool names_a_dtype(std::string_view message) {
  return has_any(message, {"dtype", "scalar type", "scalartype", "scalar_type", "same type", "half",
                           "float", "double", "bf16", "fp16", "fp32"});
}

}  // namespace

bool may_be_about_dtypes(const std::exception& error, bool is_repeatable) {
  const std::string message = message_of(error);
  if (is_device_fault(message)) return false;
  if (is_argument_error(typeid(error))) return is_repeatable || names_a_dtype(message);
  return is_python_argument_error(typeid(error), message) && names_a_dtype(message);
}

}  // namespace dropcast::internals
