// Python's C API, found by name, since dropcast also runs in programs that have no Python.
#pragma once

#include <dlfcn.h>

#include <cstdint>
#include <memory>

namespace dropcast::internals {

template <typename Function>
Function* python_function(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
}

// All of these are in Python's stable ABI, but for PyFrame_GetBack and PyGILState_Check.
struct PythonApi {
  int (*is_initialized)() = python_function<int()>("Py_IsInitialized");
  const char* (*version)() = python_function<const char*()>("Py_GetVersion");
  void* (*of_sys)(const char*) = python_function<void*(const char*)>("PySys_GetObject");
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
  void* (*find)(void*, void*) = python_function<void*(void*, void*)>("PyDict_GetItem");
  void* (*identity)(void*) = python_function<void*(void*)>("PyLong_FromVoidPtr");
  void* (*encoded)(void*) = python_function<void*(void*)>("PyUnicode_EncodeFSDefault");
  const char* (*bytes)(void*) = python_function<const char*(void*)>("PyBytes_AsString");
  void* (*address)(void*) = python_function<void*(void*)>("PyLong_AsVoidPtr");
  void (*clear_error)() = python_function<void()>("PyErr_Clear");
  void (*keep)(void*) = python_function<void(void*)>("Py_IncRef");
  void (*release)(void*) = python_function<void(void*)>("Py_DecRef");
  void* (*type_slot)(void*, int) = python_function<void*(void*, int)>("PyType_GetSlot");
  int (*is_subtype)(void*, void*) = python_function<int(void*, void*)>("PyType_IsSubtype");
  void* (*call_method)(void*, const char*, const char*, ...) =
      python_function<void*(void*, const char*, const char*, ...)>("PyObject_CallMethod");
  void* (*build)(const char*, ...) = python_function<void*(const char*, ...)>("Py_BuildValue");
  intptr_t (*tuple_size)(void*) = python_function<intptr_t(void*)>("PyTuple_Size");
  void* (*tuple_item)(void*, intptr_t) = python_function<void*(void*, intptr_t)>("PyTuple_GetItem");
  void* (*tuple_slice)(void*, intptr_t, intptr_t) =
      python_function<void*(void*, intptr_t, intptr_t)>("PyTuple_GetSlice");
  void* (*concatenate)(void*, void*) = python_function<void*(void*, void*)>("PySequence_Concat");
  int (*compare_text)(void*, const char*) =
      python_function<int(void*, const char*)>("PyUnicode_CompareWithASCIIString");
  int (*has_lock)() = python_function<int()>("PyGILState_Check");
  void* (*let_others_run)() = python_function<void*()>("PyEval_SaveThread");
  void (*resume)(void*) = python_function<void(void*)>("PyEval_RestoreThread");
  int (*at_exit)(void (*)()) = python_function<int(void (*)())>("Py_AtExit");

  bool is_running() const { return caller != nullptr && is_initialized() != 0; }
};

inline const PythonApi& python() {
  static const PythonApi api;
  return api;
}

struct Release {
  void operator()(void* object) const { python().release(object); }
};
using Object = std::unique_ptr<void, Release>;

class PythonLock {
 public:
  PythonLock() = default;
  PythonLock(const PythonLock&) = delete;
  PythonLock& operator=(const PythonLock&) = delete;
  ~PythonLock() { python().unlock(state_); }

 private:
  int state_ = python().lock();
};

}  // namespace dropcast::internals
