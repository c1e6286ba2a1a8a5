#include "kernels/cuda/device_code.h"

namespace dropcast::cuda {
namespace {

constexpr int kThreads = 128;
constexpr int kLanes = 2;  // a step has few elements, so each thread takes few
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
__global__ void __launch_bounds__(kThreads) lstm_cell(LstmCell job) {
  const Units units(job.shape);
  if (units.sample >= job.shape.rows) return;
  Floats cell = load<kLanes>(job.cell_before + units.index);
  Floats gates[kGates];
  for (int gate = 0; gate < kGates; ++gate) {
    const Floats terms[] = {load<kLanes>(job.from_input + units.in_gates(gate)),
                            load<kLanes>(job.from_hidden + units.in_gates(gate)),
                            load_or<kLanes>(job.input_bias, units.in_bias(gate), 0),
                            load_or<kLanes>(job.hidden_bias, units.in_bias(gate), 0)};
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
  store(job.cell + units.index, cell);
  if (job.cell_copy != nullptr) store(job.cell_copy + units.index, cell);
  for (void* const to : job.hidden) store(static_cast<T*>(to) + units.index, hidden);
  if (job.gates == nullptr) return;
  for (int gate = 0; gate < kGates; ++gate) {
    store(static_cast<T*>(job.gates) + units.in_gates(gate), gates[gate]);
  }
}

template <typename T>
__global__ void __launch_bounds__(kThreads) lstm_cell_backward(LstmCellBackward job) {
  const Units units(job.shape);
  if (units.sample >= job.shape.rows) return;
  Pack<T, kLanes> gates[kGates];
  for (int gate = 0; gate < kGates; ++gate) {
    gates[gate] = load<kLanes>(static_cast<const T*>(job.gates) + units.in_gates(gate));
  }
  const Floats cell_before = load<kLanes>(job.cell_before + units.index);
  const Floats cell = load<kLanes>(job.cell + units.index);
  const auto from_output =
      load_or<kLanes>(static_cast<const T*>(job.output_gradient), units.index, 0);
  const Floats from_next_step = load_or<kLanes>(job.hidden_gradient, units.index, 0);
  Floats through_cell = load_or<kLanes>(job.cell_gradient, units.index, 0);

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
  store(job.cell_before_gradient + units.index, through_cell);
  for (int gate = 0; gate < kGates; ++gate) {
    store(static_cast<T*>(job.gate_gradients) + units.in_gates(gate), of_gates[gate]);
  }
}

int64_t blocks_for(Shape shape) {
  return divide_up(shape.rows * shape.width, int64_t{kThreads} * kLanes);
}

}  // namespace

template <>
const char* launch(const LstmCell& job, LaunchContext context) {
  return with_short_type(job.element, [&](auto type) {
    return enqueue(lstm_cell<decltype(type)>, blocks_for(job.shape), kThreads, context, job);
  });
}

template <>
const char* launch(const LstmCellBackward& job, LaunchContext context) {
  return with_short_type(job.element, [&](auto type) {
    return enqueue(lstm_cell_backward<decltype(type)>, blocks_for(job.shape), kThreads, context,
                   job);
  });
}

}  // namespace dropcast::cuda
