#include "kernels/cuda/device_code.h"

namespace dropcast::cuda::lstm {

using Floats = Pack<float, kLanes>;

enum Gate : uint8_t { kInput, kForget, kCandidate, kOutput, kGates };

__device__ float sigmoid(float value) {
  return 1 / (1 + expf(-value));
}

// The hidden units that one thread works on.
struct Units {
  int64_t index;
  int64_t sample;
  int width;
  int column;

  __device__ explicit Units(Shape shape)
      : index((int64_t{blockIdx.x} * kThreads + threadIdx.x) * kLanes),
        sample(index / shape.width),
        width(shape.width),
        column(static_cast<int>(index - sample * width)) {}

  __device__ int64_t in_bias(int gate) const { return int64_t{gate} * width + column; }
  __device__ int64_t in_gates(int gate) const { return sample * kGates * width + in_bias(gate); }
};

template <typename T>
__global__ void __launch_bounds__(kThreads) lstm_cell(LstmCell task) {
  const Units units(task.shape);
  if (units.sample >= task.shape.rows) return;
  Floats cell = load<kLanes>(task.cell_before + units.index);
  Floats gates[kGates];
  for (int gate = 0; gate < kGates; ++gate) {
    const Floats terms[] = {load<kLanes>(task.from_input + units.in_gates(gate)),
                            load<kLanes>(task.from_hidden + units.in_gates(gate)),
                            load_or<kLanes>(task.input_bias, units.in_bias(gate), 0),
                            load_or<kLanes>(task.hidden_bias, units.in_bias(gate), 0)};
    for (int lane = 0; lane < kLanes; ++lane) {
      gates[gate].set(lane, terms[0][lane] + terms[1][lane] + terms[2][lane] + terms[3][lane]);
    }
  }
  Floats hidden;
  for (int lane = 0; lane < kLanes; ++lane) {
    cell.set(lane, sigmoid(gates[kForget][lane]) * cell[lane] +
                       sigmoid(gates[kInput][lane]) * tanhf(gates[kCandidate][lane]));
    hidden.set(lane, sigmoid(gates[kOutput][lane]) * tanhf(cell[lane]));
  }
  store(task.cell + units.index, cell);
  if (task.cell_copy != nullptr) store(task.cell_copy + units.index, cell);
  for (void* const to : task.hidden) store(static_cast<T*>(to) + units.index, hidden);
  if (task.gates == nullptr) return;
  for (int gate = 0; gate < kGates; ++gate) {
    store(static_cast<T*>(task.gates) + units.in_gates(gate), gates[gate]);
  }
}

template <typename T>
__global__ void __launch_bounds__(kThreads) lstm_cell_backward(LstmCellBackward task) {
  const Units units(task.shape);
  if (units.sample >= task.shape.rows) return;
  Pack<T, kLanes> gates[kGates];
  for (int gate = 0; gate < kGates; ++gate) {
    gates[gate] = load<kLanes>(static_cast<const T*>(task.gates) + units.in_gates(gate));
  }
  const Floats cell_before = load<kLanes>(task.cell_before + units.index);
  const Floats cell = load<kLanes>(task.cell + units.index);
  const auto from_output =
      load_or<kLanes>(static_cast<const T*>(task.output_gradient), units.index, 0);
  const Floats from_next_step = load_or<kLanes>(task.hidden_gradient, units.index, 0);
  Floats through_cell = load_or<kLanes>(task.cell_gradient, units.index, 0);

  Floats of_gates[kGates];
  for (int lane = 0; lane < kLanes; ++lane) {
    const float input = sigmoid(gates[kInput][lane]);
    const float forget = sigmoid(gates[kForget][lane]);
    const float candidate = tanhf(gates[kCandidate][lane]);
    const float output = sigmoid(gates[kOutput][lane]);
    const float squashed = tanhf(cell[lane]);
    const float of_hidden = from_output[lane] + from_next_step[lane];
    const float of_cell = through_cell[lane] + of_hidden * output * (1 - squashed * squashed);
    of_gates[kInput].set(lane, of_cell * candidate * input * (1 - input));
    of_gates[kForget].set(lane, of_cell * cell_before[lane] * forget * (1 - forget));
    of_gates[kCandidate].set(lane, of_cell * input * (1 - candidate * candidate));
    of_gates[kOutput].set(lane, of_hidden * squashed * output * (1 - output));
    through_cell.set(lane, of_cell * forget);
  }
  store(task.cell_before_gradient + units.index, through_cell);
  for (int gate = 0; gate < kGates; ++gate) {
    store(static_cast<T*>(task.gate_gradients) + units.in_gates(gate), of_gates[gate]);
  }
}

}  // namespace dropcast::cuda::lstm
