// Python's methods that read a tensor's dtype, strides or address without calling an operator.
#pragma once

namespace dropcast {

// Makes them see the tensor that the job expects. The first layer calls this at the latest.
void hook_python_readers();
// The same, unless `import torch` has yet to make the class.
void hook_python_readers_if_ready();

}  // namespace dropcast
