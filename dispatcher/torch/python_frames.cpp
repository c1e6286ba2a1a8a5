#include "dispatcher/torch/python_frames.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <mutex>
#include <set>
#include <string_view>
#include <unordered_map>

#include "dispatcher/torch/python_api.h"
#include "support/forks.h"

namespace dropcast::internals {
namespace {

std::string text_of(const Object& string) {
  const Object bytes(string ? python().encoded(string.get()) : nullptr);
  if (!bytes) python().clear_error();
  return bytes ? python().bytes(bytes.get()) : "";
}

struct Code {
  const SourceFile* file;
  Caller caller;
  bool calls_module;
};

bool is_framework(std::string_view module) {
  constexpr auto kPackages =
      std::to_array<std::string_view>({"torch", "dropcast", "_dropcast_autoload", "_dropcast_trial",
                                       "contextlib", "threading", "concurrent", "runpy"});
  const std::string_view package = module.substr(0, module.find('.'));
  return std::find(kPackages.begin(), kPackages.end(), package) != kPackages.end();
}

// A function that takes nothing but `*args, **kwargs`, and is a decorator's or a library's, passes
// calls on. accelerate puts one round every layer, so its line says nothing of which layer ran.
bool is_wrapper(void* code, std::string_view path) {
  constexpr uintptr_t kTakesAnything = 0x04 | 0x08;  // CO_VARARGS and CO_VARKEYWORDS
  constexpr uintptr_t kNested = 0x10;
  const auto number = [&](const char* name) {
    return reinterpret_cast<uintptr_t>(
        python().address(Object(python().attribute(code, name)).get()));
  };
  const uintptr_t flags = number("co_flags");
  return (flags & kTakesAnything) == kTakesAnything && number("co_argcount") <= 1 &&
         ((flags & kNested) != 0 || path.find("-packages/") != std::string_view::npos);
}

// No Python runs under it: a garbage collection could call an operator.
ForkSafeMutex& mutex_of_codes() {
  static auto* const mutex = new ForkSafeMutex;
  return *mutex;
}

// Its caller has the mutex.
const SourceFile& lasting(const SourceFile& file) {
  static auto& files = *new std::map<std::pair<std::string, bool>, SourceFile>;
  return files.try_emplace({file.path, file.is_framework}, file).first->second;
}

Code code_of(void* frame) {
  static auto& codes = *new std::unordered_map<const void*, Code>;
  static auto& names = *new std::set<std::string>;
  Object code(python().code(frame));
  std::unique_lock lock(mutex_of_codes());
  if (const auto known = codes.find(code.get()); known != codes.end()) return known->second;
  lock.unlock();

  const Object globals(python().attribute(frame, "f_globals"));
  const std::string module =
      text_of(Object(globals ? python().item(globals.get(), "__name__") : nullptr));
  const std::string path =
      std::filesystem::path(text_of(Object(python().attribute(code.get(), "co_filename"))))
          .lexically_normal();
  const std::string function = text_of(Object(python().attribute(code.get(), "co_name")));
  const bool calls_module = module == "torch.nn.modules.module" && function == "_call_impl";
  const SourceFile found{path, is_framework(module) || is_wrapper(code.get(), path)};
  lock.lock();
  const SourceFile& file = lasting(found);
  // The reference is kept, so that the address is not used again.
  return codes[code.release()] = {
             &file, {*names.insert(module).first, *names.insert(function).first}, calls_module};
}

template <typename Visitor>
void visit_codes(const Visitor& visit) {
  void* const innermost = python().innermost_frame();
  python().keep(innermost);
  for (Object frame(innermost); frame; frame.reset(python().caller(frame.get()))) {
    if (visit(frame.get(), code_of(frame.get()))) return;
  }
}

Object item_of(void* mapping, const char* key) {
  Object item(mapping == nullptr ? nullptr : python().item(mapping, key));
  if (!item) python().clear_error();
  return item;
}

bool is_python_thread() {
  return python().is_running() && python().thread_state() != nullptr;
}

}  // namespace

const SourceFile& source_file_of_job(const std::string& path) {
  const std::lock_guard lock(mutex_of_codes());
  return lasting({path, /*is_framework=*/false});
}

void visit_python_frames(FrameVisitor visit) {
  if (!is_python_thread()) return;
  const PythonLock lock;
  visit_codes([&](void* frame, const Code& code) {
    return code.caller.module == "torch.utils.checkpoint" ||
           visit(*code.file, [&] { return python().line(frame); });
  });
}

Caller python_caller(bool (*skips)(Caller)) {
  if (!is_python_thread()) return {};
  const PythonLock lock;
  Caller found;
  visit_codes([&](void* /*frame*/, const Code& code) {
    if (skips == nullptr || !skips(code.caller)) found = code.caller;
    return !found.module.empty();
  });
  return found;
}

std::string running_module() {
  if (!is_python_thread()) return {};
  const PythonLock lock;
  const Object tree = item_of(python().of_sys("modules"), "_dropcast_autoload.module_tree");
  const Object names(tree ? python().attribute(tree.get(), "NAMES") : nullptr);
  if (!names) {
    python().clear_error();
    return {};
  }
  Object name;
  visit_codes([&](void* frame, const Code& code) {
    if (!code.calls_module) return false;
    const Object module = item_of(Object(python().attribute(frame, "f_locals")).get(), "self");
    name.reset(python().find(names.get(), Object(python().identity(module.get())).get()));
    python().keep(name.get());
    return name != nullptr;
  });
  return text_of(name);
}

bool at_python_exit(void (*action)()) {
  return python().is_running() && python().at_exit(action) == 0;
}

}  // namespace dropcast::internals
