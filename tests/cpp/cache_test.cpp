#include <ATen/ops/eye.h>
#include <ATen/ops/full.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/ones.h>
#include <dropcast.h>

#include <atomic>
#include <barrier>
#include <mutex>
#include <shared_mutex>
#include <thread>
#include <vector>

#include "tests/cpp/devices.h"

namespace {

constexpr double kOneIfRounded = 1.001;

template <typename Work>
void run_in_threads(int count, const Work& work) {
  std::vector<std::thread> threads;
  threads.reserve(count);
  for (int thread = 0; thread < count; ++thread) threads.emplace_back(work, thread);
  for (std::thread& thread : threads) thread.join();
}

}  // namespace

TEST_CASE("threads get no stale weight while it is rewritten and the cache is cleared", "[cache]") {
  constexpr int kThreads = 8;
  constexpr int kRounds = 200;
  constexpr int kWidth = 16;
  for (const c10::Device device : test_devices()) {
    const char* const kind = device.is_cuda() ? "cuda" : "cpu";
    const at::Tensor x = at::full({kWidth}, kOneIfRounded, device);
    const at::Tensor shared = at::ones({kWidth, kWidth}, device);
    float value = 1;
    std::shared_mutex mutex;
    std::atomic<int> wrong{0};
    const auto expect = [&](const at::Tensor& weight, float each) {
      if (at::linear(x, weight)[0].item<float>() != kWidth * each) ++wrong;
    };
    const auto work = [&](int thread) {
      for (int round = 0; round < kRounds; ++round) {
        if (round % kThreads == thread) {
          const std::unique_lock lock(mutex);
          value = static_cast<float>(round);
          shared.variable_data().fill_(value);  // which leaves the version as it was
        }
        if (round % 50 == thread) dropcast::enable("bf16", kind);
        expect(at::full({kWidth, kWidth}, 2.0, device), 2);  // an entry that is born and dies
        const std::shared_lock lock(mutex);
        expect(shared, value);
      }
    };
    dropcast::enable("bf16", kind);
    run_in_threads(kThreads, work);
    dropcast::disable();
    REQUIRE(wrong == 0);
  }
}

TEST_CASE("threads may meet an input for the first time together", "[cache]") {
  constexpr int kThreads = 4;
  constexpr int kInputs = 128;
  for (const c10::Device device : test_devices()) {
    const at::Tensor weight = at::eye(16, device).mul(-kOneIfRounded);
    std::vector<at::Tensor> inputs;
    inputs.reserve(kInputs);
    for (int value = 0; value < kInputs; ++value) {
      inputs.push_back(at::full({16}, static_cast<double>(value), device));
    }
    std::barrier together(kThreads);
    std::atomic<int> wrong{0};
    const auto work = [&](int /*thread*/) {
      for (const at::Tensor& input : inputs) {
        together.arrive_and_wait();
        if (at::linear(input, weight)[0].item<float>() != -input[0].item<float>()) ++wrong;
      }
    };
    dropcast::enable("bf16", device.is_cuda() ? "cuda" : "cpu");
    run_in_threads(kThreads, work);
    dropcast::disable();
    REQUIRE(wrong == 0);
  }
}
