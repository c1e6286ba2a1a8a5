// Turns a task into launches: it chooses the kernels' instances and their grids, and runs nothing.
#pragma once

#include <array>
#include <span>

#include "kernels/cuda/tasks.h"
#include "kernels/launch.h"

namespace dropcast::cuda {

// A task's launches, in the order in which they must run.
class Launches {
 public:
  Launches() {}  // NOLINT(modernize-use-equals-default): `Launches{}` would then zero 11 KB

  Launch& add() { return launches_.at(count_++); }
  std::span<const Launch> all() const { return {launches_.data(), count_}; }

 private:
  std::array<Launch, 3> launches_;
  size_t count_ = 0;
};

Launches launches_of(const ColumnSum& task, int multiprocessors);
Launches launches_of(const BatchNorm& task, int multiprocessors);
Launches launches_of(const BatchNormBackward& task, int multiprocessors);
Launches launches_of(const RowNorm& task, int multiprocessors);
Launches launches_of(const RowNormBackward& task, int multiprocessors);
Launches launches_of(const MaxPool& task, int multiprocessors);
Launches launches_of(const MaxPoolBackward& task, int multiprocessors);
Launches launches_of(const Softmax& task, int multiprocessors);
Launches launches_of(const SoftmaxBackward& task, int multiprocessors);
Launches launches_of(const CrossEntropy& task, int multiprocessors);
Launches launches_of(const CrossEntropyBackward& task, int multiprocessors);
Launches launches_of(const LstmCell& task, int multiprocessors);
Launches launches_of(const LstmCellBackward& task, int multiprocessors);
Launches launches_of(const SumSquares& task, int multiprocessors);
Launches launches_of(const ChooseFactor& task, int multiprocessors);
Launches launches_of(const RunNorms& task, int multiprocessors);
Launches launches_of(const ClipRuns& task, int multiprocessors);
Launches launches_of(const Quantise& task, int multiprocessors);
Launches launches_of(const Fill& task, int multiprocessors);
Launches launches_of(const Copy& task, int multiprocessors);

// Spans may need any number of launches. These make the next one, and drop the spans that it takes.
// They return false once no element is left.
bool take_launch(std::span<const CastSpan>& spans, Element from, Element to, Overflow overflow,
                 Launch& launch);
// Spans with no target are only checked.
bool take_launch(std::span<const CastSpan>& spans, Element from, Element to, Unscaling how,
                 Launch& launch);

}  // namespace dropcast::cuda
