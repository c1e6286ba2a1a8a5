#include "rnn/lstm.h"

#include <ATen/Context.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/dropout.h>

#include <algorithm>

#include "dispatcher/launch/launch.h"

namespace dropcast::rnn {
namespace {

// A cuDNN call costs as much host time as several of our steps, but each of its steps costs less.
// So we take the short sequences, and those whose steps keep the GPU busy.
constexpr int64_t kMostStepsOfAnySize = 4;
constexpr int64_t kSmallestBusyStep = int64_t{1} << 29;  // multiplications

}  // namespace

bool Lstm::suits_kernel(c10::ScalarType dtype) const {
  const int64_t per_layer = has_biases ? 4 : 2;
  if (bidirectional || state.size() != 2 || layers < 1 ||
      static_cast<int64_t>(parameters.size()) != layers * per_layer ||
      !at::globalContext().userEnabledCuDNN() || !may_use_kernels({input, state[0], state[1]}) ||
      !has_wide_product(input.device(), dtype) || input.dim() != 3 || state[0].dim() != 3) {
    return false;
  }
  const int64_t steps = input.size(batch_first ? 1 : 0);
  const int64_t batch = input.size(batch_first ? 0 : 1);
  const int64_t units = state[0].size(2);
  if (!is_kernel_width(units) ||
      (steps > kMostStepsOfAnySize && batch * 4 * units * units < kSmallestBusyStep)) {
    return false;
  }
  const auto is = [&](const at::Tensor& tensor, at::IntArrayRef sizes) {
    return tensor.defined() && may_bypass_dispatcher({input, tensor}) &&
           element_of(tensor.scalar_type()) && tensor.sizes() == sizes;
  };
  bool fits = is(input, input.sizes()) && is(state[0], {layers, batch, units}) &&
              is(state[1], {layers, batch, units});
  for (int64_t i = 0; fits && i < layers * per_layer; ++i) {
    const at::Tensor& parameter = parameters[i];
    fits = i % per_layer < 2 ? is(parameter, {4 * units, i == 0 ? input.size(2) : units})
                             : is(parameter, {4 * units}) && parameter.scalar_type() == c10::kFloat;
  }
  return fits;
}

LstmLayer::Result Lstm::run(Shorten shorten_data, Shorten shorten_weight) const {
  const auto of_layer = [&](const at::Tensor& all, int64_t layer) {
    return layers == 1 ? all : all.narrow(0, layer, 1);
  };
  std::vector<at::Tensor> hiddens;
  std::vector<at::Tensor> cells;
  at::Tensor sequence = batch_first ? input.transpose(0, 1) : input;
  for (int64_t layer = 0; layer < layers; ++layer) {
    if (layer > 0 && training && dropout > 0) sequence = at::dropout(sequence, dropout, true);
    const at::Tensor* const own = &parameters[layer * (has_biases ? 4 : 2)];
    LstmLayer::Result result = LstmLayer{shorten_data(sequence),
                                         shorten_data(of_layer(state[0], layer)),
                                         of_layer(state[1], layer),
                                         shorten_weight(own[0]),
                                         shorten_weight(own[1]),
                                         has_biases ? own[2] : at::Tensor(),
                                         has_biases ? own[3] : at::Tensor()}
                                   .run();
    sequence = std::move(result.output);
    hiddens.push_back(std::move(result.hidden));
    cells.push_back(std::move(result.cell));
  }
  return {batch_first ? sequence.transpose(0, 1) : sequence,
          layers == 1 ? hiddens[0] : at::cat(hiddens), layers == 1 ? cells[0] : at::cat(cells)};
}

}  // namespace dropcast::rnn
