// Note [Layers are operators]
//
// `F.linear(x, w, b)` is one call to the job, but ATen runs it as a transpose, two reshapes and a
// product, each with an autograd node. Casts would add three more. All that costs the host more
// than the product costs the GPU.
//
// So each of dropcast's layers is two operators, such as `_dropcast::linear` and
// `_dropcast::linear_backward`. They lie below autograd: each takes tensors and plain attributes,
// gives new tensors, and records no history. The layer calls the first, and records one node that
// calls the second. They check nothing, since their layer has, and so are not for a job to call.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/core/GradMode.h>
#include <torch/library.h>

#include <optional>

#include "dispatcher/torch/raw_tensor.h"

namespace dropcast {

// Each lives for good, at namespace scope.
class OperatorDefinition {
 public:
  OperatorDefinition(const OperatorDefinition&) = delete;
  OperatorDefinition& operator=(const OperatorDefinition&) = delete;

  // Once, before any layer runs.
  static void register_all();

 protected:
  explicit OperatorDefinition(const char* schema) noexcept;
  ~OperatorDefinition() = default;

 private:
  virtual torch::CppFunction kernel() const = 0;
  virtual void bind(const c10::OperatorHandle& op) = 0;

  const char* schema_;
  OperatorDefinition* older_;
};

template <auto kKernel>
class Operator;

template <typename Result, typename... Arguments, Result (*kKernel)(Arguments...)>
class Operator<kKernel> final : OperatorDefinition {
 public:
  explicit Operator(const char* schema) noexcept : OperatorDefinition(schema) {}

  Result operator()(Arguments... arguments) const {
    const BareOperators bare;
    const c10::NoGradGuard no_history;
    // A dispatch mode knows only ATen's operators, so it gets those that the kernel calls.
    return operators_are_observed() ? kKernel(arguments...) : op_->call(arguments...);
  }

 private:
  torch::CppFunction kernel() const override { return torch::CppFunction(TORCH_FN(kKernel)); }
  void bind(const c10::OperatorHandle& op) override { op_ = op.typed<Result(Arguments...)>(); }

  std::optional<c10::TypedOperatorHandle<Result(Arguments...)>> op_;
};

// A backward operator gets one for each input: the dtype of its gradient, if that is needed.
using GradientDtype = std::optional<c10::ScalarType>;

using ThreeTensors = std::tuple<at::Tensor, at::Tensor, at::Tensor>;

inline Tensors listed(ThreeTensors three) {
  return {std::move(std::get<0>(three)), std::move(std::get<1>(three)),
          std::move(std::get<2>(three))};
}

}  // namespace dropcast
