// Takes back what an optimizer's step wrote. Nothing else can stop code that is not ours.
#pragma once

#include <ATen/core/Tensor.h>

#include <unordered_map>

namespace dropcast::scaling {

class UndoLog {
 public:
  // Call it before each write. Copies go to the CPU, since the GPU may have no room for them.
  void note_write(const at::Tensor& written);
  void undo();
  void forget() { before_.clear(); }

 private:
  struct Copy {
    c10::weak_intrusive_ptr<c10::StorageImpl> storage;  // weak, so that temporaries are freed
    at::Tensor bytes;
  };
  std::unordered_map<const c10::StorageImpl*, Copy> before_;
};

}  // namespace dropcast::scaling
