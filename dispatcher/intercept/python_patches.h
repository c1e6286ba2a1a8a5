// Stand-ins for the few libtorch functions that Python's bindings call without the dispatcher.
#pragma once

namespace dropcast {

// Does nothing in a process without Python.
void patch_python_bindings();

}  // namespace dropcast
