#include "kernels/cuda/device_code.h"

namespace dropcast::cuda::max_pool {

struct alignas(kLanes) Places {
  uint8_t lanes[kLanes];
};

// A thread's pixel, and the first of its channels.
struct Spot {
  int image;
  int y;
  int x;
  int channel;

  __device__ Spot(unsigned thread, int channels, int height, int width) {
    const unsigned pixel = thread / (channels / kLanes);
    channel = static_cast<int>(thread % (channels / kLanes)) * kLanes;
    x = static_cast<int>(pixel % width);
    y = static_cast<int>(pixel / width % height);
    image = static_cast<int>(pixel / width / height);
  }
};

template <typename T>
__global__ void __launch_bounds__(kThreads) pick_maxima(MaxPool task) {
  const auto& [images, channels, down, across] = task.pool;
  const auto thread = static_cast<int>(blockIdx.x * kThreads + threadIdx.x);
  if (thread >= output_packs(task.pool)) return;
  const Spot spot(thread, channels, down.outputs, across.outputs);
  const int top = spot.y * down.stride - down.padding;
  const int left = spot.x * across.stride - across.padding;
  const int first_y = max(top, 0);
  const int first_x = max(left, 0);

  Pack<float, kLanes> maxima = filled<kLanes, float>(-infinity());
  Places places;
  for (uint8_t& place : places.lanes) place = (first_y - top) * across.kernel + first_x - left;
  for (int y = first_y; y < min(top + down.kernel, down.inputs); ++y) {
    for (int x = first_x; x < min(left + across.kernel, across.inputs); ++x) {
      const int at = ((spot.image * down.inputs + y) * across.inputs + x) * channels + spot.channel;
      const Pack<T, kLanes> values = load<kLanes>(static_cast<const T*>(task.input.data) + at);
#pragma unroll
      for (int lane = 0; lane < kLanes; ++lane) {
        // As in ATen, the first of equals wins, and a NaN always does.
        if (values[lane] <= maxima[lane] || (isnan(maxima[lane]) && !isnan(values[lane]))) continue;
        maxima.set(lane, values[lane]);
        places.lanes[lane] = (y - top) * across.kernel + x - left;
      }
    }
  }
  store(static_cast<T*>(task.output) + int64_t{thread} * kLanes, maxima);
  if (task.places != nullptr) reinterpret_cast<Places*>(task.places)[thread] = places;
}

// The first of the windows that cover an input.
__device__ int first_window(PoolAxis axis, int input) {
  const int padded = input + axis.padding;
  return padded < axis.kernel ? 0 : (padded - axis.kernel) / axis.stride + 1;
}

template <typename T>
__global__ void __launch_bounds__(kThreads) gather_from_maxima(MaxPoolBackward task) {
  const auto& [images, channels, down, across] = task.pool;
  const auto thread = static_cast<int>(blockIdx.x * kThreads + threadIdx.x);
  if (thread >= input_packs(task.pool)) return;
  const Spot spot(thread, channels, down.inputs, across.inputs);
  const int padded_y = spot.y + down.padding;
  const int padded_x = spot.x + across.padding;

  Pack<float, kLanes> sums{};
  for (int y = first_window(down, spot.y); y < down.outputs && y * down.stride <= padded_y; ++y) {
    for (int x = first_window(across, spot.x); x < across.outputs && x * across.stride <= padded_x;
         ++x) {
      const int at =
          ((spot.image * down.outputs + y) * across.outputs + x) * channels + spot.channel;
      const int own = (padded_y - y * down.stride) * across.kernel + padded_x - x * across.stride;
      const Places places = *reinterpret_cast<const Places*>(task.places + at);
      const auto gradients = load<kLanes>(static_cast<const T*>(task.output_gradient.data) + at);
#pragma unroll
      for (int lane = 0; lane < kLanes; ++lane) {
        if (places.lanes[lane] == own) sums.lanes[lane] += gradients[lane];
      }
    }
  }
  store(static_cast<T*>(task.input_gradient) + int64_t{thread} * kLanes, sums);
}

}  // namespace dropcast::cuda::max_pool
