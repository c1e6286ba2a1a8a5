#include "dispatcher/internals/python_frames.h"

#include <c10/util/ScopeExit.h>
#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <string_view>
#include <unordered_map>

namespace dropcast::internals {
namespace {

template <typename Function>
Function* python_function(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
}

// All of these are in Python's stable ABI, but for PyFrame_GetBack.
struct PythonApi {
  int (*is_initialized)() = python_function<int()>("Py_IsInitialized");
  void* (*thread_state)() = python_function<void*()>("PyGILState_GetThisThreadState");
  int (*lock)() = python_function<int()>("PyGILState_Ensure");
  void (*unlock)(int) = python_function<void(int)>("PyGILState_Release");
  void* (*innermost_frame)() = python_function<void*()>("PyEval_GetFrame");
  void* (*caller)(void*) = python_function<void*(void*)>("PyFrame_GetBack");
  void* (*code)(void*) = python_function<void*(void*)>("PyFrame_GetCode");
  int (*line)(void*) = python_function<int(void*)>("PyFrame_GetLineNumber");
  void* (*attribute)(void*, const char*) =
      python_function<void*(void*, const char*)>("PyObject_GetAttrString");
  void* (*item)(void*, const char*) =
      python_function<void*(void*, const char*)>("PyMapping_GetItemString");
  void* (*encoded)(void*) = python_function<void*(void*)>("PyUnicode_EncodeFSDefault");
  const char* (*bytes)(void*) = python_function<const char*(void*)>("PyBytes_AsString");
  void (*clear_error)() = python_function<void()>("PyErr_Clear");
  void (*keep)(void*) = python_function<void(void*)>("Py_IncRef");
  void (*release)(void*) = python_function<void(void*)>("Py_DecRef");
  int (*at_exit)(void (*)()) = python_function<int(void (*)())>("Py_AtExit");

  bool is_running() const { return caller != nullptr && is_initialized() != 0; }
};

const PythonApi& python() {
  static const PythonApi api;
  return api;
}

struct Release {
  void operator()(void* object) const { python().release(object); }
};
using Object = std::unique_ptr<void, Release>;

std::string text_of(const Object& string) {
  const Object bytes(string ? python().encoded(string.get()) : nullptr);
  if (!bytes) python().clear_error();
  return bytes ? python().bytes(bytes.get()) : "";
}

struct Code {
  const SourceFile* file;
  bool is_checkpoint;
};

bool is_framework(std::string_view module) {
  constexpr auto kPackages =
      std::to_array<std::string_view>({"torch", "dropcast", "_dropcast_autoload", "contextlib",
                                       "threading", "concurrent", "runpy"});
  const std::string_view package = module.substr(0, module.find('.'));
  return std::find(kPackages.begin(), kPackages.end(), package) != kPackages.end();
}

// No Python runs under the mutex: a garbage collection could call an operator. Its holder has
// Python's lock, so Python cannot fork meanwhile.
Code code_of(void* frame) {
  static std::mutex mutex;
  static auto& codes = *new std::unordered_map<const void*, Code>;
  static auto& files = *new std::map<std::string, SourceFile>;
  Object code(python().code(frame));
  std::unique_lock lock(mutex);
  if (const auto known = codes.find(code.get()); known != codes.end()) return known->second;
  lock.unlock();

  const Object globals(python().attribute(frame, "f_globals"));
  const std::string module =
      text_of(Object(globals ? python().item(globals.get(), "__name__") : nullptr));
  const std::string path =
      std::filesystem::path(text_of(Object(python().attribute(code.get(), "co_filename"))))
          .lexically_normal();
  lock.lock();
  const SourceFile& file =
      files.try_emplace(path, SourceFile{path, is_framework(module)}).first->second;
  // The reference is kept, so that the address is not used again.
  return codes[code.release()] = {&file, module == "torch.utils.checkpoint"};
}

}  // namespace

void visit_python_frames(FrameVisitor visit) {
  if (!python().is_running() || python().thread_state() == nullptr) return;
  const int state = python().lock();
  const auto unlock = c10::make_scope_exit([&] { python().unlock(state); });
  void* const innermost = python().innermost_frame();
  python().keep(innermost);
  for (Object frame(innermost); frame; frame.reset(python().caller(frame.get()))) {
    const Code code = code_of(frame.get());
    if (code.is_checkpoint || visit(*code.file, [&] { return python().line(frame.get()); })) return;
  }
}

bool at_python_exit(void (*action)()) {
  return python().is_running() && python().at_exit(action) == 0;
}

}  // namespace dropcast::internals
