// Python's methods that read a tensor's dtype, strides or address without calling an operator.
#pragma once

namespace dropcast {

// Makes them see the tensor that the job expects. The class exists only once `import torch` has
// ended, so the first lowered layer calls this. Returns whether all were found.
bool hook_python_readers();

// Whether one of them has met a relaid tensor.
bool layout_was_read();

}  // namespace dropcast
