// The ranks of one of the job's collectives. It goes through the dispatcher, since not every build
// of libtorch has c10d to link to.
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/core/ivalue.h>

namespace dropcast::internals {

class RankGroup {
 public:
  // `group` is a collective's `process_group` or `group_name`, and `device` that of its tensors.
  RankGroup(c10::IValue group, c10::Device device) : group_(std::move(group)), device_(device) {}

  bool operator==(const RankGroup& other) const;
  // Every rank of the group has to call it. It may overwrite `tensor`.
  at::Tensor sum(const at::Tensor& tensor) const;

 private:
  c10::IValue group_;
  c10::Device device_;
};

// For a tensor that a functional collective writes to.
void await_collective_on(const at::Tensor& tensor);

}  // namespace dropcast::internals
