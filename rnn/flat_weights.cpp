#include "rnn/flat_weights.h"

#include <ATen/Context.h>
#include <ATen/ops/_cudnn_rnn_flatten_weight.h>
#include <ATen/ops/empty.h>
#include <c10/core/DeviceGuard.h>
#include <c10/core/GradMode.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <vector>

#include "support/forks.h"

namespace dropcast::rnn {
namespace {

struct Dimensions {
  int64_t weights_per_direction;
  int64_t input;
  int64_t hidden;
  int64_t projection;
};

std::optional<Dimensions> dimensions_of(const Architecture& architecture, at::TensorList weights) {
  const int64_t directions = architecture.layers * (architecture.bidirectional ? 2 : 1);
  const auto count = static_cast<int64_t>(weights.size());
  if (directions < 1 || count % directions != 0) return std::nullopt;
  const int64_t each = count / directions;
  const int64_t unprojected = architecture.has_biases ? 4 : 2;
  const bool projected = architecture.cell == Cell::lstm && each == unprojected + 1;
  if ((each != unprojected && !projected) || weights[0].dim() != 2 || weights[1].dim() != 2) {
    return std::nullopt;
  }
  const int64_t gates = architecture.cell == Cell::lstm  ? 4
                        : architecture.cell == Cell::gru ? 3
                                                         : 1;
  return Dimensions{each, weights[0].size(1), weights[0].size(0) / gates,
                    projected ? weights[1].size(1) : 0};
}

// Flattens stand-ins for the weights, and reads off where they went.
Packing ask_cudnn(const Architecture& architecture, const Dimensions& dimensions,
                  at::TensorList weights, c10::ScalarType dtype) {
  const c10::NoGradGuard no_grad;
  const c10::DeviceGuard device_guard(weights[0].device());
  std::vector<at::Tensor> copies;
  int64_t filled = 0;
  for (const at::Tensor& weight : weights) {
    copies.push_back(at::empty(weight.sizes(), weight.options().dtype(dtype)));
    filled += weight.numel();
  }
  const at::Tensor flat = at::_cudnn_rnn_flatten_weight(
      copies, dimensions.weights_per_direction, dimensions.input,
      static_cast<int64_t>(architecture.cell), dimensions.hidden, dimensions.projection,
      architecture.layers, /*batch_first=*/false, architecture.bidirectional);
  Packing packing{{}, flat.numel(), filled < flat.numel()};
  for (const at::Tensor& cast_copy : copies) {
    TORCH_CHECK(cast_copy.is_alias_of(flat), "dropcast: cuDNN did not flatten the RNN's weights");
    packing.offsets.push_back(cast_copy.storage_offset());
  }
  return packing;
}

}  // namespace

Cell cell_of(std::string_view operator_name) {
  if (operator_name == "lstm") return Cell::lstm;
  if (operator_name == "gru") return Cell::gru;
  return operator_name == "rnn_tanh" ? Cell::tanh : Cell::relu;
}

bool runs_on_cudnn(at::TensorList weights, c10::ScalarType dtype) {
  if (weights.empty() || !weights[0].is_cuda() || !at::globalContext().userEnabledCuDNN()) {
    return false;
  }
  const auto& hooks = at::detail::getCUDAHooks();
  return hooks.compiledWithCuDNN() &&
         (dtype != c10::kBFloat16 || hooks.supportsBFloat16RNNWithCuDNN());
}

const Packing* cudnn_packing(const Architecture& architecture, at::TensorList weights,
                             c10::ScalarType dtype) {
  const std::optional<Dimensions> dimensions = dimensions_of(architecture, weights);
  if (!dimensions) return nullptr;
  std::vector<int64_t> key{static_cast<int64_t>(architecture.cell), architecture.layers,
                           architecture.has_biases ? 1 : 0, static_cast<int64_t>(dtype)};
  for (const at::Tensor& weight : weights) {
    key.insert(key.end(), weight.sizes().begin(), weight.sizes().end());
  }
  static ForkSafeMutex mutex;
  static auto* const known = new std::map<std::vector<int64_t>, Packing>;
  {
    const std::lock_guard lock(mutex);
    if (const auto found = known->find(key); found != known->end()) return &found->second;
  }
  Packing packing = ask_cudnn(architecture, *dimensions, weights, dtype);
  const std::lock_guard lock(mutex);
  return &known->emplace(std::move(key), std::move(packing)).first->second;
}

bool is_packed(at::TensorList weights, const Packing& packing, c10::ScalarType dtype) {
  for (size_t i = 0; i < weights.size(); ++i) {
    if (weights[i].scalar_type() != dtype || !weights[i].is_alias_of(weights[0]) ||
        weights[i].storage_offset() != packing.offsets[i]) {
      return false;
    }
  }
  return weights[0].storage().nbytes() >= packing.size * c10::elementSize(dtype);
}

}  // namespace dropcast::rnn
