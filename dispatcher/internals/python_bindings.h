// Stand-ins for the few libtorch functions that Python's bindings call without the dispatcher.
#pragma once

namespace dropcast::internals {

// Does nothing in a process without Python. Returns false if a function was not found.
bool hook_python_bindings();

}  // namespace dropcast::internals
