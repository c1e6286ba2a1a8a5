#include "dispatcher/weights/gradients.h"

#include <ATen/ops/_foreach_zero.h>
#include <ATen/ops/linalg_vector_norm.h>

#include "dispatcher/launch/launch.h"
#include "dispatcher/torch/profiler_range.h"
#include "dispatcher/weights/tensor_lists.h"

namespace dropcast::updates {
namespace {

// Empty unless they are all fp32 on one device.
std::vector<at::Tensor> gradients_of(at::TensorList weights) {
  std::vector<at::Tensor> gradients;
  for (const at::Tensor& weight : weights) {
    const at::Tensor& gradient = weight.grad();
    if (!gradient.defined()) continue;
    if (!is_float_run(gradient, weights[0].device()) || gradient.requires_grad()) return {};
    gradients.push_back(gradient);
  }
  return gradients;
}

// Empty if any overlap.
std::vector<cuda::Chunks> chunks_of(at::TensorList gradients) {
  std::vector<cuda::Chunks> tables;
  Overlaps overlaps;
  for (const at::Tensor& gradient : gradients) {
    if (tables.empty() || tables.back().count == cuda::Chunks::kMostRuns) tables.emplace_back();
    tables.back().add(pointer_to<float>(overlaps.add(gradient, /*is_written=*/true)),
                      static_cast<int>(gradient.numel()));
  }
  if (std::move(overlaps).any()) tables.clear();
  return tables;
}

}  // namespace

std::optional<at::Tensor> clip_gradients(at::TensorList weights, double most) {
  if (weights.empty() || !weights[0].is_cuda() || !are_served(weights[0])) return std::nullopt;
  const c10::Device device = weights[0].device();
  const std::vector<at::Tensor> gradients = gradients_of(weights);
  const std::vector<cuda::Chunks> tables = chunks_of(gradients);
  if (tables.empty()) return std::nullopt;

  const ProfilerRange range("dropcast::run_clipping");
  const BareOperators bare;
  const at::Tensor norms = uninitialised(device, {std::ssize(gradients)}, c10::kFloat);
  float* next = target<float>(norms);
  for (const cuda::Chunks& table : tables) {
    const at::Tensor sums = uninitialised(device, {table.chunks()}, c10::kFloat);
    run_task(cuda::RunNorms{table, target<float>(sums), std::exchange(next, next + table.count)},
             device);
  }
  at::Tensor norm = at::linalg_vector_norm(norms);
  weight_cache::Writes written(/*finish_later=*/false);
  for (const cuda::Chunks& table : tables)
    run_task(cuda::ClipRuns{table, source<float>(norm), static_cast<float>(most)}, device);
  for (const at::Tensor& gradient : gradients) note_writes(gradient, 1, written);
  return norm;
}

bool clear_gradients(at::TensorList weights, bool set_to_none) {
  if (weights.empty() || !are_served(weights[0])) return false;
  if (set_to_none) {
    for (const at::Tensor& weight : weights) {
      if (weight.grad().defined()) weight.mutable_grad().reset();
    }
    return true;
  }
  const std::vector<at::Tensor> gradients = gradients_of(weights);
  if (gradients.empty()) return false;
  const int64_t version = version_of(gradients[0]);
  at::_foreach_zero_(gradients);
  // Unlike `zero_`, CUDA's kernel for lists may not count as a write.
  if (version_of(gradients[0]) == version) {
    for (const at::Tensor& gradient : gradients) gradient.unsafeGetTensorImpl()->bump_version();
  }
  return true;
}

}  // namespace dropcast::updates
