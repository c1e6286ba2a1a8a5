// Takes the place of the .cu files where there is no nvcc.
#include "kernels/cuda/jobs.h"

namespace dropcast::kernels {
namespace {

constexpr const char* kAbsent = "dropcast was built without nvcc";

}  // namespace

bool has_cuda_cast() {
  return false;
}

LaunchResult launch_casts(const CastSpan* /*spans*/, size_t /*count*/, Element /*from*/,
                          Element /*to*/, Overflow /*overflow*/, void* /*stream*/) {
  return {0, kAbsent};
}

LaunchResult launch_unscaling(const CastSpan* /*spans*/, size_t /*count*/, Element /*from*/,
                              Element /*to*/, Unscaling /*how*/, void* /*stream*/) {
  return {0, kAbsent};
}

namespace cuda {

Card current_card() {
  return {};
}

template <typename Job>
const char* launch(const Job& /*job*/, Queue /*queue*/) {
  return kAbsent;
}

template const char* launch(const ColumnSum&, Queue);
template const char* launch(const BatchNorm&, Queue);
template const char* launch(const BatchNormBackward&, Queue);
template const char* launch(const RowNorm&, Queue);
template const char* launch(const RowNormBackward&, Queue);
template const char* launch(const Softmax&, Queue);
template const char* launch(const SoftmaxBackward&, Queue);
template const char* launch(const CrossEntropy&, Queue);
template const char* launch(const CrossEntropyBackward&, Queue);
template const char* launch(const Transpose&, Queue);
template const char* launch(const LstmCell&, Queue);
template const char* launch(const LstmCellBackward&, Queue);

}  // namespace cuda
}  // namespace dropcast::kernels
