// The ways for Python code to learn a tensor's strides or address without calling an operator.
#pragma once

namespace dropcast::internals {

// Makes each of them restore a relaid tensor first. It does its work once, and returns whether all
// were found; a process without Python has none.
bool hook_layout_readers();

// Whether one of them has met a relaid tensor.
bool layout_was_read();

}  // namespace dropcast::internals
