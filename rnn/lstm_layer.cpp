#include "rnn/lstm_layer.h"

#include <ATen/ops/linear.h>
#include <ATen/ops/stack.h>

#include "dispatcher/launch/launch.h"
#include "dispatcher/tensors/cast.h"
#include "dispatcher/tensors/formats.h"
#include "dispatcher/tensors/history.h"
#include "dispatcher/tensors/operator.h"
#include "dispatcher/torch/raw_tensor.h"

namespace dropcast::rnn {
namespace {

constexpr int64_t kGates = 4;

enum Input : uint8_t {
  kInput,
  kHidden,
  kCell,
  kInputWeight,
  kHiddenWeight,
  kInputBias,
  kHiddenBias,
  kInputCount
};
// The inputs' values come first. That of kHidden goes on with the state before each later step.
enum Saved : uint8_t { kGateSums = kInputCount, kCells };

// One step's part of a dense tensor whose first dimension is time. Null if it is undefined.
template <typename T = void>
T* at_step(const at::Tensor& tensor, int64_t step) {
  if (!tensor.defined()) return nullptr;
  const auto bytes = static_cast<int64_t>(tensor.nbytes()) / tensor.size(0);
  return static_cast<T*>(static_cast<void*>(target<char>(tensor) + step * bytes));
}

at::Tensor matrix_at_step(const at::Tensor& tensor, int64_t step) {
  at::Tensor matrix = reshaped(tensor, tensor.sizes().slice(1));
  matrix.unsafeGetTensorImpl()->set_storage_offset(tensor.storage_offset() + step * matrix.numel());
  return matrix;
}

at::Tensor all_steps(const at::Tensor& tensor) {
  return reshaped(tensor, {tensor.size(0) * tensor.size(1), tensor.size(2)});
}

Tensors forward_by_aten(const Tensors& in) {
  at::Tensor hidden = in[kHidden].squeeze(0);
  at::Tensor cell = in[kCell].squeeze(0);
  std::vector<at::Tensor> outputs;
  for (const at::Tensor& part : at::linear(in[kInput], in[kInputWeight], in[kInputBias]).unbind()) {
    const auto gates =
        part.add(at::linear(hidden, in[kHiddenWeight], in[kHiddenBias])).chunk(kGates, 1);
    cell = gates[1].sigmoid().mul(cell).add(gates[0].sigmoid().mul(gates[2].tanh()));
    hidden = outputs.emplace_back(gates[3].sigmoid().mul(cell.tanh()));
  }
  return {at::stack(outputs), hidden.unsqueeze(0), cell.unsqueeze(0)};
}

// Gives the output, the last hidden state and the last cell state, and then what is saved.
std::vector<at::Tensor> lstm_forward(const at::Tensor& input, const at::Tensor& hidden,
                                     const at::Tensor& cell, const at::Tensor& input_weight,
                                     const at::Tensor& hidden_weight, const at::Tensor& input_bias,
                                     const at::Tensor& hidden_bias, bool learns) {
  const c10::Device device = input.device();
  const c10::ScalarType dtype = input.scalar_type();
  const int64_t steps = input.size(0);
  const int64_t batch = input.size(1);
  const int64_t units = cell.size(2);
  const auto for_each_step = [&](int64_t count, int64_t width, c10::ScalarType type) {
    return uninitialised(device, {count, batch, width}, type);
  };
  const LstmLayer::Result result{for_each_step(steps, units, dtype), for_each_step(1, units, dtype),
                                 for_each_step(1, units, c10::kFloat)};
  const at::Tensor sequence = for_kernel(input);
  const at::Tensor first_cell = for_kernel(cast(cell, c10::kFloat));
  const at::Tensor biases[] = {for_kernel(input_bias), for_kernel(hidden_bias)};
  const at::Tensor gates = learns ? for_each_step(steps, kGates * units, dtype) : at::Tensor();
  const at::Tensor cells = learns ? for_each_step(steps, units, c10::kFloat) : at::Tensor();
  at::Tensor states = for_kernel(hidden);
  if (steps > 1) {
    const at::Tensor first = std::exchange(states, for_each_step(steps, units, dtype));
    reshaped(states, first.sizes()).copy_(first);
  }
  const at::Tensor from_input =
      reshaped(product(all_steps(sequence), transposed(input_weight), c10::kFloat),
               {steps, batch, kGates * units});
  const at::Tensor recurrence = transposed(hidden_weight);
  // Without a backward pass to come, one cell state is updated in place.
  const auto cell_after = [&](int64_t step) {
    return learns ? at_step<float>(cells, step) : target<float>(result.cell);
  };
  for (int64_t step = 0; step < steps; ++step) {
    const bool last = step == steps - 1;
    const at::Tensor from_hidden = product(matrix_at_step(states, step), recurrence, c10::kFloat);
    run_task(cuda::LstmCell{{batch, static_cast<int>(units)},
                            *element_of(dtype),
                            at_step<float>(from_input, step),
                            source<float>(from_hidden),
                            source<float>(biases[0]),
                            source<float>(biases[1]),
                            step == 0 ? source<float>(first_cell) : cell_after(step - 1),
                            cell_after(step),
                            at_step(gates, step),
                            {at_step(result.output, step),
                             last ? target(result.hidden) : at_step(states, step + 1)},
                            last && learns ? target<float>(result.cell) : nullptr},
             device);
  }
  return {result.output, result.hidden, result.cell, sequence,  states, first_cell,
          input_weight,  hidden_weight, biases[0],   biases[1], gates,  cells};
}
Operator<lstm_forward> lstm_op(
    "lstm(Tensor input, Tensor hidden, Tensor cell, Tensor input_weight, Tensor hidden_weight, "
    "Tensor input_bias, Tensor hidden_bias, bool learns) -> Tensor[]");

using GradientDtypes = std::array<GradientDtype, kInputCount>;

// The gradients of all steps' gates. Leaves those of the first state in `results`.
at::Tensor gate_gradients(at::TensorList gradients, at::TensorList saved,
                          const GradientDtypes& dtypes, std::vector<at::Tensor>& results) {
  const at::Tensor gates = for_kernel(saved[kGateSums]);
  const at::Tensor first_cell = for_kernel(saved[kCell]);
  const at::Tensor cells = for_kernel(saved[kCells]);
  const at::Tensor of_output = for_kernel(gradients[0]);
  const at::Tensor of_last_cell = for_kernel(gradients[2]);
  const at::Tensor& of_last_hidden = gradients[1];
  const c10::Device device = gates.device();
  const int64_t steps = gates.size(0);

  at::Tensor of_gates = uninitialised(device, gates.sizes(), gates.scalar_type());
  at::Tensor of_hidden =
      of_last_hidden.defined() ? for_kernel(cast(of_last_hidden, c10::kFloat)) : at::Tensor();
  results[kCell] = uninitialised(device, first_cell.sizes(), c10::kFloat);
  for (int64_t step = steps - 1; step >= 0; --step) {
    run_task(
        cuda::LstmCellBackward{
            rows_of(first_cell, first_cell.size(2)), *element_of(gates.scalar_type()),
            at_step(gates, step),
            step == 0 ? source<float>(first_cell) : at_step<float>(cells, step - 1),
            at_step<float>(cells, step), at_step(of_output, step), source<float>(of_hidden),
            source<float>(step == steps - 1 ? of_last_cell : results[kCell]),
            target<float>(results[kCell]), at_step(of_gates, step)},
        device);
    if (step == 0 && !dtypes[kHidden]) break;
    of_hidden = product(matrix_at_step(of_gates, step), saved[kHiddenWeight],
                        step == 0 ? *dtypes[kHidden] : c10::kFloat);
  }
  if (dtypes[kHidden]) results[kHidden] = reshaped(of_hidden, first_cell.sizes());
  return all_steps(of_gates);
}

std::vector<at::Tensor> lstm_backward(at::TensorList gradients, at::TensorList saved,
                                      GradientDtype input, GradientDtype hidden, GradientDtype cell,
                                      GradientDtype input_weight, GradientDtype hidden_weight,
                                      GradientDtype input_bias, GradientDtype hidden_bias) {
  const GradientDtypes dtypes{input,         hidden,     cell,       input_weight,
                              hidden_weight, input_bias, hidden_bias};
  std::vector<at::Tensor> results(kInputCount);
  const at::Tensor of_gates = gate_gradients(gradients, saved, dtypes, results);
  if (!cell) results[kCell].reset();
  if (input)
    results[kInput] =
        reshaped(product(of_gates, saved[kInputWeight], *input), saved[kInput].sizes());
  for (const auto& [weight, operand] :
       {std::pair{kInputWeight, kInput}, {kHiddenWeight, kHidden}}) {
    if (!dtypes.at(weight)) continue;
    results[weight] =
        product(transposed(of_gates), all_steps(for_kernel(saved[operand])), *dtypes.at(weight));
  }
  // Each bias gets a tensor of its own, which autograd can then add to in place.
  for (const Input bias : {kInputBias, kHiddenBias}) {
    if (!dtypes.at(bias)) continue;
    results[bias] =
        results[kInputBias].defined() ? results[kInputBias].clone() : column_sums(of_gates);
  }
  return results;
}
Operator<lstm_backward> lstm_backward_op(
    "lstm_backward(Tensor[] gradients, Tensor[] saved, ScalarType? input, ScalarType? hidden, "
    "ScalarType? cell, ScalarType? input_weight, ScalarType? hidden_weight, ScalarType? "
    "input_bias, ScalarType? hidden_bias) -> Tensor[]");

Tensors lstm_gradients(const Backward& backward) {
  if (backward.use_aten) {
    Tensors values(backward.saved.begin(), backward.saved.begin() + kInputCount);
    values[kHidden] = values[kHidden].narrow(0, 0, 1);
    return backward.differentiate(std::move(values), forward_by_aten);
  }
  const auto as_it_is = [&](Input which) {
    return backward.needs(which) ? GradientDtype(backward.dtype_of(which)) : std::nullopt;
  };
  const std::vector<at::Tensor> results =
      lstm_backward_op(backward.gradients, backward.saved, backward.wanted(kInput),
                       as_it_is(kHidden), as_it_is(kCell), as_it_is(kInputWeight),
                       as_it_is(kHiddenWeight), as_it_is(kInputBias), as_it_is(kHiddenBias));
  return {results.begin(), results.end()};
}

}  // namespace

LstmLayer::Result LstmLayer::run() const {
  constexpr size_t kResults = 3;
  const Tensors inputs{input.source,         hidden.source, cell,       input_weight.source,
                       hidden_weight.source, input_bias,    hidden_bias};
  const bool learns = needs_history(inputs);
  const std::vector<at::Tensor> made =
      lstm_op(input.values, hidden.values, cell, input_weight.values, hidden_weight.values,
              input_bias, hidden_bias, learns);
  if (learns) {
    const at::TensorList all(made);
    record_backward("DropcastLstmBackward", inputs, all.slice(0, kResults), all.slice(kResults),
                    lstm_gradients);
  }
  return {made[0], made[1], made[2]};
}

}  // namespace dropcast::rnn
