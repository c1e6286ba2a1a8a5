// The work that the hand-written kernels take. The host and NVRTC both compile this file.
//
// Matrices are row-major and dense. Unless a task says otherwise, they start at a multiple of
// kAlignment bytes and have a multiple of kWidthStep columns.
#pragma once

#include "kernels/cuda/cast.h"

namespace dropcast::cuda {

constexpr int kAlignment = 16;
constexpr int kWidthStep = 8;
constexpr int kLongestSide = 1 << 28;  // of a row; indices within one are 32-bit

struct Shape {
  int64_t rows;
  int width;
};

struct Input {
  const void* data;
  Element element;
};

// An input in scaled fp16 stands for its values times both of these powers of two.
struct Factors {
  const float* first;  // null for any other input
  const float* second;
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

// These two take any addresses and any number of bytes.
struct Fill {
  uintptr_t target;
  int64_t bytes;
  uint32_t pattern;  // of each four bytes
};
struct Copy {
  uintptr_t target;
  uintptr_t source;
  int64_t bytes;
};

// The pattern for elements of 1, 2 or 4 bytes.
constexpr uint32_t repeated(uint32_t value, uint32_t bytes) {
  return bytes == 1   ? (value & 0xFFU) * 0x01010101U
         : bytes == 2 ? (value & 0xFFFFU) * 0x10001U
                      : value;
}

// One column for each channel. Parameters and running statistics may be null.
struct BatchNorm {
  Shape shape;
  Input input;
  const float* weight;
  const float* bias;
  float* running_mean;
  float* running_variance;
  float* moments;  // receives the means, then the variances. Null: use the running ones
  float* scratch;  // column_scratch_floats
  float* factors;  // receives the scales, then the shifts, that make the output of the input
  float momentum;
  float epsilon;
  Factors of_input;
};

struct BatchNormBackward {
  Shape shape;
  Input input;
  Input output_gradient;  // fp32, or as the input
  const float* weight;
  const float* moments;
  void* input_gradient;  // as the output's; may be null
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
  float* means;         // these receive each row's, and may be null
  float* inverse_deviations;
  float epsilon;
  bool centered;
};

// Where rows lie: in runs of `length`, as when a batch and a sequence have changed places.
struct RowOrder {
  int length;  // 0 for a single run
  int64_t run_stride;
  int64_t row_stride;
};

struct RowNormBackward {
  Shape shape;
  Input input;
  RowOrder input_order;
  Input output_gradient;  // fp32 or of the input's type, unless that is fp32
  RowOrder gradient_order;
  const float* weight;
  const float* means;  // null unless `centered`
  const float* inverse_deviations;
  void* input_gradient;
  float* weight_gradient;  // may be null, as may `bias_gradient`
  float* bias_gradient;
  float* scratch;  // two rows for each multiprocessor
  bool centered;
  Factors of_gradient;
};

struct PoolAxis {
  int inputs;
  int outputs;
  int kernel;
  int stride;
  int padding;
};

// The images have their channels innermost, and fewer than 2^31 elements.
struct Pooling {
  int images;
  int channels;
  PoolAxis down;
  PoolAxis across;
};

struct MaxPool {
  Pooling pool;
  Input input;
  void* output;
  uint8_t* places;  // receives each maximum's within its window; may be null
};

struct MaxPoolBackward {
  Pooling pool;
  Input output_gradient;
  const uint8_t* places;
  void* input_gradient;
};

// The softmax and cross-entropy tasks take rows of any width.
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

// The values are those of at::Reduction.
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
  Factors of_logits;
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

// Scaled values stay under half of fp16's largest number, and factors within fp32's range.
constexpr double kScaledLimit = 0x1p15;
constexpr double kMostFactor = 0x1p126;

// Neighbouring elements, which may have any alignment.
struct Run {
  const void* data;
  int64_t size;
  Element element;
};

struct Runs {
  static constexpr int kMost = 8;
  Run runs[kMost];
  int count;
};

// fp32 cannot hold the squares of all of its numbers, so they are summed twice: enlarged, and
// reduced. The second sum serves where the first has overflowed.
constexpr float kEnlarging = 0x1p52F;
constexpr float kReducing = 0x1p-64F;
constexpr int64_t kMostSquareSums = 1024;

// Elements that are not finite are left out.
struct SumSquares {
  Runs terms;
  float* sums;  // `parts` enlarged ones, and then as many reduced
  int parts;
};

struct Norm {
  const float* values;  // may be null
  int parts;            // as in SumSquares; with none, the one value is the norm
};

// One block can sum so many in about the time that a launch costs the host.
constexpr int64_t kMostTermsOfBlock = 1 << 16;

struct ChooseFactor {
  Runs terms;  // of the gradient, or else none
  Norm gradient;
  Norm gain;
  double least_gain;
  double most_factor;
  float* factors;          // the factor, and its inverse
  Run scaled{};            // may be empty
  void* halves = nullptr;  // receives that run times the factor
};

// Runs of floats, in the chunks that ATen's list operators cut them into.
struct Chunks {
  static constexpr int kMostRuns = 208;
  static constexpr int kLength = 1 << 16;
  float* runs[kMostRuns];
  int sizes[kMostRuns];
  int first_chunks[kMostRuns + 1];
  int count;

  constexpr void add(float* run, int size) {
    runs[count] = run;
    sizes[count] = size;
    first_chunks[count + 1] = first_chunks[count] + (size - 1) / kLength + 1;
    ++count;
  }
  constexpr int chunks() const { return first_chunks[count]; }
};

struct RunNorms {
  Chunks of;
  float* sums;  // scratch, one for each chunk
  float* norms;
};

// Scales the runs down, if their norm is over the most.
struct ClipRuns {
  Chunks of;
  const float* norm;
  float most;
};

constexpr int kFp8Step = 16;  // rows of FP8 are multiples of this long
constexpr float kLargestE4M3 = 448;
constexpr float kLargestE5M2 = 57344;
constexpr float kMostFp8Factor = 0x1p100F;
constexpr int64_t kMostFp8Maxima = 1024;
constexpr int64_t padded_for_fp8(int64_t size) {
  return (size + kFp8Step - 1) / kFp8Step * kFp8Step;
}

// Gradients are e5m2, for its range, and the others e4m3.
enum class Fp8Kind : uint8_t { activation, weight, gradient };

// A weight's largest value becomes FP8's, so it is exact. The others take a power of two, so that
// the rows of a batch do not change each other's rounding.
constexpr bool takes_power_of_two(Fp8Kind kind) {
  return kind != Fp8Kind::weight;
}

// Either result may be null. Each is followed by the float that scales it back.
struct Quantise {
  Shape shape;
  Input input;
  uint8_t* straight;
  uint8_t* transposed;  // its rows are padded with zeros
  float* maxima;        // of the finite magnitudes, in parts
  int parts;            // with none they have yet to be found, and there is room for kMostFp8Maxima
  Fp8Kind kind;
};

}  // namespace dropcast::cuda
