#include "rnn/lstm_layer.h"

#include <ATen/ops/linear.h>
#include <ATen/ops/stack.h>
#include <c10/core/GradMode.h>

#include "dispatcher/launch/launch.h"
#include "dispatcher/tensors/cast.h"
#include "dispatcher/tensors/formats.h"
#include "dispatcher/tensors/history.h"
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

// The gradients of all steps' gates. Leaves those of the first state in `results`.
at::Tensor gate_gradients(const Backward& backward, Tensors& results) {
  const at::Tensor gates = for_kernel(backward.saved[kGateSums]);
  const at::Tensor first_cell = for_kernel(backward.saved[kCell]);
  const at::Tensor cells = for_kernel(backward.saved[kCells]);
  const at::Tensor of_output = for_kernel(backward.gradients[0]);
  const at::Tensor of_last_cell = for_kernel(backward.gradients[2]);
  const at::Tensor& of_last_hidden = backward.gradients[1];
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
    if (step == 0 && !backward.needs(kHidden)) break;
    of_hidden = product(matrix_at_step(of_gates, step), backward.saved[kHiddenWeight],
                        step == 0 ? backward.dtype_of(kHidden) : c10::kFloat);
  }
  if (backward.needs(kHidden)) results[kHidden] = reshaped(of_hidden, first_cell.sizes());
  return all_steps(of_gates);
}

Tensors gradients(const Backward& backward) {
  if (backward.use_aten) {
    Tensors values(backward.saved.begin(), backward.saved.begin() + kInputCount);
    values[kHidden] = values[kHidden].narrow(0, 0, 1);
    return backward.differentiate(std::move(values), forward_by_aten);
  }
  Tensors results(kInputCount);
  const at::Tensor of_gates = gate_gradients(backward, results);
  if (!backward.needs(kCell)) results[kCell].reset();
  if (backward.needs(kInput)) {
    results[kInput] = reshaped(
        product(of_gates, backward.saved[kInputWeight], backward.gradient_dtype_of(kInput)),
        backward.saved[kInput].sizes());
  }
  for (const auto& [weight, operand] :
       {std::pair{kInputWeight, kInput}, {kHiddenWeight, kHidden}}) {
    if (!backward.needs(weight)) continue;
    results[weight] = product(transposed(of_gates), all_steps(for_kernel(backward.saved[operand])),
                              backward.dtype_of(weight));
  }
  // Each bias gets a tensor of its own, which autograd can then add to in place.
  for (const Input bias : {kInputBias, kHiddenBias}) {
    if (!backward.needs(bias)) continue;
    results[bias] =
        results[kInputBias].defined() ? results[kInputBias].clone() : column_sums(of_gates);
  }
  return results;
}

}  // namespace

LstmLayer::Result LstmLayer::run() const {
  const Tensors inputs{input.source,         hidden.source, cell,       input_weight.source,
                       hidden_weight.source, input_bias,    hidden_bias};
  const bool learns = needs_history(inputs);
  const c10::Device device = input.values.device();
  const c10::ScalarType dtype = input.values.scalar_type();
  const int64_t steps = input.values.size(0);
  const int64_t batch = input.values.size(1);
  const int64_t units = cell.size(2);
  const auto for_each_step = [&](int64_t count, int64_t width, c10::ScalarType type) {
    return uninitialised(device, {count, batch, width}, type);
  };
  Result result{for_each_step(steps, units, dtype), for_each_step(1, units, dtype),
                for_each_step(1, units, c10::kFloat)};
  Tensors saved;
  {
    const BareOperators bare;
    const c10::NoGradGuard no_history;
    const at::Tensor sequence = for_kernel(input.values);
    const at::Tensor first_cell = for_kernel(cast(cell, c10::kFloat));
    const at::Tensor biases[] = {for_kernel(input_bias), for_kernel(hidden_bias)};
    const at::Tensor gates = learns ? for_each_step(steps, kGates * units, dtype) : at::Tensor();
    const at::Tensor cells = learns ? for_each_step(steps, units, c10::kFloat) : at::Tensor();
    at::Tensor states = for_kernel(hidden.values);
    if (steps > 1) {
      const at::Tensor first = std::exchange(states, for_each_step(steps, units, dtype));
      reshaped(states, first.sizes()).copy_(first);
    }
    const at::Tensor from_input =
        reshaped(product(all_steps(sequence), transposed(input_weight.values), c10::kFloat),
                 {steps, batch, kGates * units});
    const at::Tensor recurrence = transposed(hidden_weight.values);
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
    saved = {sequence,  states, first_cell, input_weight.values, hidden_weight.values, biases[0],
             biases[1], gates,  cells};
  }
  if (learns) {
    record_backward("DropcastLstmBackward", inputs, {result.output, result.hidden, result.cell},
                    saved, gradients);
  }
  return result;
}

}  // namespace dropcast::rnn
