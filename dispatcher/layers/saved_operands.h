// Hooks on saved tensors must get the job's own tensors, and a checkpoint the same ones each time.
//
// So under hooks a layer saves what ATen's operator does in fp32, and most run as that operator.
// Where that is a cast of an operand, the hooks get the operand, and what they hand back is cast
// again.
#pragma once

#include <ATen/core/Tensor.h>

#include <vector>

namespace dropcast {

// Lives while a lowered layer runs under hooks.
class SavedOperands {
 public:
  // `seen` is the dtype of the layer's results in the job's hands.
  SavedOperands(c10::ScalarType seen, bool is_channels_last);
  SavedOperands(const SavedOperands&) = delete;
  SavedOperands& operator=(const SavedOperands&) = delete;
  ~SavedOperands();

  // The copy may be the operand times a factor.
  void add(const at::Tensor& operand, const at::Tensor& copy, const at::Tensor& factor);

  // What the job would have saved in place of a 16-bit tensor.
  struct Seen {
    at::Tensor tensor;
    at::Tensor factor;  // may be undefined
  };
  Seen as_seen(const at::Tensor& saved) const;

 private:
  struct Operand {
    Seen seen;
    at::Tensor copy;
  };

  c10::ScalarType seen_;
  bool is_channels_last_;
  std::vector<Operand> operands_;
  SavedOperands* outer_;
};

// For the layer that is running, if that is under hooks.
void note_copy_of_operand(const at::Tensor& operand, const at::Tensor& copy,
                          const at::Tensor& factor = {});

}  // namespace dropcast
