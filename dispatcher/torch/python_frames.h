// The calling thread's Python stack, through the C API of whichever Python is in the process.
#pragma once

#include <c10/util/FunctionRef.h>

#include <string>

#include "policies/callers.h"

namespace dropcast::internals {

// It lives as long as the process.
struct SourceFile {
  std::string path;
  bool is_framework;  // PyTorch's, dropcast's or Python's own code, or a mere wrapper
};

// For code that has no frame, since it has been compiled.
const SourceFile& source_file_of_job(const std::string& path);

using FrameVisitor = c10::function_ref<bool(const SourceFile& file, c10::function_ref<int()> line)>;

// From the innermost frame outwards, until `visit` returns true. It ends at a checkpoint, so that a
// recomputation sees the same frames as the first run. This takes Python's lock.
void visit_python_frames(FrameVisitor visit);

// The innermost frame that `skips` does not name. Its names are empty if there is none.
Caller python_caller(bool (*skips)(Caller) = nullptr);

// The name of the innermost nn.Module that has one. Empty unless Python is keeping their names.
std::string running_module();

// Has Python call `action` as it ends, which it also does after Ctrl-C. False if there is no
// Python.
bool at_python_exit(void (*action)());

}  // namespace dropcast::internals
