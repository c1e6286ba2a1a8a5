// Python's methods that read a tensor's dtype, strides or address without calling an operator.
#pragma once

namespace dropcast {

// Makes them see the tensor that the job expects. The class exists only once `import torch` has
// ended, so the first layer calls this.
void hook_python_readers();

}  // namespace dropcast
