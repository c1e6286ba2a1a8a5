// Calls that have run, kept so that they can run again on other memory.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include <unordered_map>
#include <vector>

#include "dispatcher/plan/stack.h"

namespace dropcast::precision {

// Where a plain tensor lies. It keeps neither the tensor nor its history alive.
class PastTensor {
 public:
  explicit PastTensor(const at::Tensor& tensor);

  // Its memory then lives as long as this does.
  void hold() { held_ = storage(); }

  const c10::StorageImpl* identity() const { return memory_._unsafe_get_target(); }
  // Null if it has died.
  c10::Storage storage() const { return c10::Storage(memory_.lock()); }
  // Throws if the storage is null or has another size.
  at::Tensor on(c10::Storage storage) const;
  bool is_laid_out_as(const at::Tensor& tensor) const;
  // If it lies in the memory of `old`, it lies in that of `successor` from now on.
  void move(const PastTensor& old, const PastTensor& successor) {
    if (identity() == old.identity()) memory_ = successor.memory_;
  }

 private:
  c10::weak_intrusive_ptr<c10::StorageImpl> memory_;
  c10::Storage held_;
  size_t bytes_;
  c10::ScalarType dtype_;
  at::DimVector sizes_;
  at::DimVector strides_;
  int64_t offset_;
};

// For the storages of earlier results, those that a second run has filled.
using Counterparts = std::unordered_map<const c10::StorageImpl*, c10::Storage>;

class PastCall {
 public:
  // Before it runs. The memory of the tensors for which `holds` is true is kept alive.
  PastCall(const c10::OperatorHandle& op, c10::ArrayRef<c10::IValue> arguments,
           c10::function_ref<bool(const at::Tensor&)> holds);
  void add_result(const at::Tensor& result) { results_.emplace_back(result); }

  // As PastTensor's, for all of its tensors.
  void move(const PastTensor& old, const PastTensor& successor) {
    for (PastTensor& input : inputs_) input.move(old, successor);
    for (PastTensor& result : results_) result.move(old, successor);
  }

  const std::vector<PastTensor>& inputs() const { return inputs_; }
  const std::vector<PastTensor>& results() const { return results_; }

  // It reads counterparts where there are any, and adds those of its results. Throws if an input is
  // gone or a result has another layout.
  void run_again(Counterparts& counterparts) const;

 private:
  c10::OperatorHandle op_;
  Stack arguments_;  // with a placeholder for each of the inputs
  std::vector<PastTensor> inputs_;
  std::vector<PastTensor> results_;
};

}  // namespace dropcast::precision
