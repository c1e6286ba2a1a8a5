// Takes the place of the .cu files where there is no nvcc.
#include "kernels/cuda/jobs.h"

namespace dropcast {
namespace {

constexpr const char* kAbsent = "dropcast was built without nvcc";

}  // namespace

LaunchResult launch_casts(const CastSpan* /*spans*/, size_t /*count*/, Element /*from*/,
                          Element /*to*/, Overflow /*overflow*/, void* /*stream*/) {
  return {0, kAbsent};
}

LaunchResult launch_unscaling(const CastSpan* /*spans*/, size_t /*count*/, Element /*from*/,
                              Element /*to*/, Unscaling /*how*/, void* /*stream*/) {
  return {0, kAbsent};
}

namespace cuda {

DeviceInfo current_device_info(const char*& /*error*/) {
  return {};
}

void* map_for_devices(void* /*memory*/, size_t /*bytes*/) {
  return nullptr;
}

template <typename Job>
const char* launch(const Job& /*job*/, LaunchContext /*context*/) {
  return kAbsent;
}

template const char* launch(const ColumnSum&, LaunchContext);
template const char* launch(const BatchNorm&, LaunchContext);
template const char* launch(const BatchNormBackward&, LaunchContext);
template const char* launch(const RowNorm&, LaunchContext);
template const char* launch(const RowNormBackward&, LaunchContext);
template const char* launch(const MaxPool&, LaunchContext);
template const char* launch(const MaxPoolBackward&, LaunchContext);
template const char* launch(const Softmax&, LaunchContext);
template const char* launch(const SoftmaxBackward&, LaunchContext);
template const char* launch(const CrossEntropy&, LaunchContext);
template const char* launch(const CrossEntropyBackward&, LaunchContext);
template const char* launch(const SumSquares&, LaunchContext);
template const char* launch(const ChooseFactor&, LaunchContext);
template const char* launch(const Multiply&, LaunchContext);
template const char* launch(const KeepFinite&, LaunchContext);
template const char* launch(const Quantise&, LaunchContext);
template const char* launch(const LstmCell&, LaunchContext);
template const char* launch(const LstmCellBackward&, LaunchContext);

}  // namespace cuda
}  // namespace dropcast
