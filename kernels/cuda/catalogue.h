// Every instance of every hand-written kernel.
//
// Each kernel is a template, even if it has one instance, so that NVRTC compiles only the one that
// is asked for. For example, `catalogue().softmax(Element::bf16, Element::f32)` is a Kernel whose
// text includes softmax.cu and whose entry is `softmax_rows<BFloat16, float>`.
#pragma once

#include <array>
#include <deque>
#include <string_view>

#include "kernels/cuda/geometry.h"
#include "kernels/kernel.h"

namespace dropcast::cuda {

// The instances of one template, by the elements of up to two of its task's arrays.
class Instances {
 public:
  using Types = std::array<Element, 2>;
  // Gives the types of the instance that serves two elements.
  using Choice = Types (*)(Element, Element);

  struct Recipe {
    std::string_view file;     // without its ".cu", which is also the name of its namespace
    std::string_view pattern;  // of the entry, with {0} and {1} for the types
    Choice choose;
  };

  Instances(std::deque<Kernel>& kernels, const Recipe& recipe, size_t argument_bytes);

  const Kernel& operator()(Element first = {}, Element second = {}) const {
    return *by_elements_[static_cast<size_t>(first)][static_cast<size_t>(second)];
  }

 private:
  std::array<std::array<const Kernel*, 3>, 3> by_elements_{};
};

// A launch can only be given the `Argument`, and NVRTC checks that the kernel takes as many bytes.
template <typename Argument>
struct Taking : Instances {
  Taking(std::deque<Kernel>& kernels, const Recipe& recipe)
      : Instances(kernels, recipe, sizeof(Argument)) {}
};

template <typename Task>
struct ColumnKernels {
  Taking<TiledColumns<Task>> sum;
  Taking<PartialSums<Task>> finish;
};

template <typename Setting>
struct SpanKernels {
  Taking<casts::Table<casts::kFewSpans, Setting>> few;
  Taking<casts::Table<casts::kManySpans, Setting>> many;
};

struct Catalogue {
  Catalogue();

  std::deque<Kernel> all;

  SpanKernels<Overflow> casts;
  SpanKernels<Unscaling> unscaling;
  ColumnKernels<ColumnSum> column_sum;
  ColumnKernels<BatchNorm> batch_moments;
  Taking<BatchNorm> running_factors;
  ColumnKernels<BatchNormBackward> batch_parameter_gradients;
  Taking<TiledColumns<BatchNormBackward>> batch_input_gradient;
  Taking<RowNorm> row_norm;
  Taking<RowNormBackward> row_norm_backward;
  Taking<PartialSums<RowNormBackward>> row_parameter_gradients;
  Taking<MaxPool> max_pool;
  Taking<MaxPoolBackward> max_pool_backward;
  Taking<Softmax> softmax;
  Taking<SoftmaxBackward> softmax_backward;
  Taking<CrossEntropy> cross_entropy;
  Taking<CrossEntropy> total_losses;
  Taking<CrossEntropyBackward> cross_entropy_backward;
  Taking<LstmCell> lstm_cell;
  Taking<LstmCellBackward> lstm_cell_backward;
  Taking<SumSquares> sum_squares;
  Taking<ChooseFactor> choose_factor;
  Taking<RunNorms> sum_chunks;
  Taking<RunNorms> finish_norms;
  Taking<ClipRuns> clip_chunks;
  Taking<Quantise> find_largest;
  Taking<Quantise> write_e4m3;
  Taking<Quantise> write_e5m2;
  Taking<Fill> fill;
  Taking<Copy> copy;
};

const Catalogue& catalogue();

}  // namespace dropcast::cuda
