// The work that the fused CUDA kernels take. Like the kernels, it is free of libtorch.
//
// Matrices are row-major and dense. Unless a job says otherwise, they start at a multiple of
// kAlignment bytes and have a multiple of kWidthStep columns.
#pragma once

#include <cstdint>

#include "kernels/cuda/cast.h"

namespace dropcast::kernels::cuda {

constexpr int kAlignment = 16;
constexpr int kWidthStep = 8;
constexpr int kLongestSide = 1 << 28;  // of a row; indices within one are 32-bit

struct LaunchContext {
  void* stream;  // a cudaStream_t of the current device
  int multiprocessors;
};

// Enqueues the job. Returns CUDA's error text, or null.
template <typename Job>
const char* launch(const Job& job, LaunchContext context);

struct DeviceInfo {
  int multiprocessors = 0;  // 0 if the kernels are not built in, or cannot run on this card
  int generation = 0;       // the major compute capability
};
DeviceInfo current_device_info();

struct Shape {
  int64_t rows;
  int width;
};

struct Input {
  const void* data;
  Element element;
};

struct Output {
  void* data;
  Element element;
};

// Sums down columns go through partial sums in a fixed order, so they are deterministic.
constexpr int kColumnBlocksPerMultiprocessor = 4;
constexpr int kMostColumnsPerBlock = 256;
constexpr int64_t column_scratch_floats(int width, int multiprocessors) {
  return 2 * (int64_t{multiprocessors} * kColumnBlocksPerMultiprocessor * kMostColumnsPerBlock +
              width + kMostColumnsPerBlock);
}

struct ColumnSum {
  Shape shape;
  Input input;  // 16-bit
  float* sums;
  float* scratch;  // column_scratch_floats
};

// One column for each channel. Parameters and running statistics may be null.
struct BatchNorm {
  Shape shape;
  Input input;  // 16-bit
  const float* weight;
  const float* bias;
  float* running_mean;
  float* running_variance;
  float* moments;  // receives the means, then the variances. Null: use the running ones
  float* scratch;  // column_scratch_floats
  float* factors;  // receives the scales, then the shifts, that make the output of the input
  float momentum;
  float epsilon;
};

struct ScaleColumns {
  Shape shape;
  Input input;
  const float* factors;  // as BatchNorm leaves them
  void* output;
};

struct BatchNormBackward {
  Shape shape;
  Input input;
  const void* output_gradient;
  const float* weight;
  const float* moments;
  void* input_gradient;  // may be null
  float* weight_gradient;
  float* bias_gradient;
  float* scratch;  // column_scratch_floats
  float epsilon;
};

// Layer norm if `centered`, else RMS norm.
constexpr int kWidestRowNorm = 5120;
struct RowNorm {
  Shape shape;
  Input input;
  const float* weight;  // may be null, as may `bias` and either output
  const float* bias;
  float* wide_output;
  Output short_output;  // of the input's type, if that is 16-bit
  float* moments;       // receives each row's mean and inverse deviation
  float epsilon;
  bool centered;
};

struct RowNormBackward {
  Shape shape;
  Input input;
  Input output_gradient;  // fp32, or of the input's type
  const float* weight;
  const float* moments;
  void* input_gradient;
  float* weight_gradient;  // may be null, as may `bias_gradient`
  float* bias_gradient;
  float* scratch;  // two rows for each multiprocessor
  bool centered;
};

// The softmax and cross-entropy jobs take rows of any width.
struct Softmax {
  Shape shape;
  Input input;    // 16-bit
  Output output;  // fp32, or of the input's type
  bool logarithm;
};

struct SoftmaxBackward {
  Shape shape;
  Input output;
  const void* output_gradient;
  Output input_gradient;
  bool logarithm;
};

// The values of at::Reduction.
enum class Reduction : uint8_t { none, mean, sum };

struct Classes {
  const int64_t* targets;
  int64_t ignored;
  Reduction reduction;
};

struct CrossEntropy {
  Shape shape;
  Input logits;
  Classes classes;
  Output kept_logits;  // a 16-bit copy for the backward pass; may be null
  float* moments;      // receives each row's maximum and log-sum, then the count of targets
  float* row_losses;
  float* total;  // unless the reduction is none
};

struct CrossEntropyBackward {
  Shape shape;
  Input kept_logits;
  Classes classes;
  const float* moments;
  const float* loss_gradient;
  Output logit_gradient;
};

// One time step. `shape` is batch by hidden size, and gates are four times as wide.
struct LstmCell {
  Shape shape;
  Element element;  // of the untyped arrays
  const float* from_input;
  const float* from_hidden;
  const float* input_bias;  // both null, or neither
  const float* hidden_bias;
  const float* cell_before;
  float* cell;
  void* gates;       // before their activations; may be null
  void* hidden[2];   // both receive the new state
  float* cell_copy;  // may be null
};

struct LstmCellBackward {
  Shape shape;
  Element element;
  const void* gates;
  const float* cell_before;
  const float* cell;
  const void* output_gradient;  // these three may be null
  const float* hidden_gradient;
  const float* cell_gradient;
  float* cell_before_gradient;  // may be the same memory as `cell_gradient`
  void* gate_gradients;
};

}  // namespace dropcast::kernels::cuda
