#include <ATen/Parallel.h>
#include <ATen/TensorIterator.h>
#include <ATen/TensorOperators.h>
#include <ATen/ops/eye.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/full.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/ones.h>
#include <c10/core/InferenceMode.h>
#include <dropcast.h>

#include <atomic>
#include <thread>

#include "dispatcher/torch/thread_keys.h"
#include "policies/json.h"
#include "tests/cpp/devices.h"

namespace {

// bf16 keeps 8 bits of this number, and fp16 11.
constexpr float kManyDigits = 1 + 0x1p-9F + 0x1p-15F;

at::Tensor layer_result(c10::Device device) {
  return at::linear(at::full({1, 16}, kManyDigits, device), at::eye(16, device))[0][0];
}

// The dtype in which a layer multiplies.
c10::ScalarType layer_dtype(c10::Device device) {
  const auto result = layer_result(device).item<float>();
  if (result == kManyDigits) return at::kFloat;
  return result == 1 ? at::kBFloat16 : at::kHalf;
}

const char* kind_of(c10::Device device) {
  return device.is_cuda() ? "cuda" : "cpu";
}

}  // namespace

TEST_CASE("a C++ program's operators are fused, and its own pointers get the right bytes") {
  if (!has_gpu()) return;
  dropcast::enable("bf16", "cuda");
  const auto windows = [] {
    return dropcast::Json::parse(dropcast::report())["fusion"]["windows"].get<int>();
  };
  const at::Tensor input = at::ones({64, 64}, at::kCUDA);
  const int before = windows();
  const at::Tensor result = input * 2 + 1;
  REQUIRE(windows() == before);
  const at::Tensor foreign = at::from_blob(input.data_ptr(), {64, 64}, input.options());
  REQUIRE(windows() == before + 1);
  foreign.zero_();
  REQUIRE(result.eq(3).all().item<bool>());
  dropcast::disable();
}

TEST_CASE("enable reaches a new std::thread, even inside a guard, and disable undoes it") {
  for (const c10::Device device : test_devices()) {
    dropcast::enable("bf16", kind_of(device));
    c10::ScalarType inside_guard{};
    c10::ScalarType after_guard{};
    std::thread([&] {
      {
        const c10::InferenceMode guard;
        inside_guard = layer_dtype(device);
      }
      after_guard = layer_dtype(device);
    }).join();
    dropcast::disable();
    REQUIRE(inside_guard == at::kBFloat16);
    REQUIRE(after_guard == at::kBFloat16);
    REQUIRE(layer_dtype(device) == at::kFloat);
  }
}

TEST_CASE("nothing is lowered on a kernel's helper threads") {
  const int threads_before = at::get_num_threads();
  at::set_num_threads(2);
  const at::Tensor elements = at::ones(64);
  std::atomic<int> in_fp32{0};
  dropcast::enable("bf16", "cpu");
  // The loop in libtorch, since this file is compiled without OpenMP.
  at::TensorIteratorConfig().add_const_input(elements).build().for_each(
      [&](char** /*data*/, const int64_t* /*strides*/, int64_t /*size*/) {
        in_fp32 += static_cast<int>(layer_dtype(c10::kCPU) == at::kFloat);
      },
      /*grain_size=*/1);
  dropcast::disable();
  at::set_num_threads(threads_before);
  REQUIRE(in_fp32 == 2);
}

TEST_CASE("scopes nest") {
  for (const c10::Device device : test_devices()) {
    {
      const dropcast::Scope scope("fp16", kind_of(device));
      {
        const dropcast::Scope fence("off");
        REQUIRE(layer_dtype(device) == at::kFloat);
      }
      REQUIRE(layer_dtype(device) == at::kHalf);
    }
    REQUIRE(layer_dtype(device) == at::kFloat);
  }
  REQUIRE(dropcast::Json::parse(dropcast::report())["operators"]["aten::linear"]["lowered"] > 0);
}

TEST_CASE("rules can be replaced, and bad ones change nothing") {
  const dropcast::Scope scope("bf16", "cpu");
  dropcast::set_rules("linear=fp32");
  REQUIRE_THROWS_AS(dropcast::set_rules("liner=lower"), std::runtime_error);
  REQUIRE(layer_dtype(c10::kCPU) == at::kFloat);
  dropcast::set_rules("model.py:3=fp32");  // in a program with no Python
  REQUIRE(layer_dtype(c10::kCPU) == at::kBFloat16);
  dropcast::set_rules(nullptr);
}

TEST_CASE("a bad argument throws") {
  REQUIRE_THROWS_AS(dropcast::enable("int8"), std::runtime_error);
}

TEST_CASE("bit_of knows how a key set is laid out") {
  using dropcast::internals::kKey;
  REQUIRE(dropcast::internals::bit_of(kKey) == c10::DispatchKeySet(kKey).raw_repr());
}

TEST_CASE("a C++ program sees fp32 unless it asks for lowered outputs") {
  for (const c10::Device device : test_devices()) {
    dropcast::enable("bf16", kind_of(device), "lowered");
    REQUIRE(layer_result(device).scalar_type() == at::kBFloat16);
    {
      const dropcast::Scope scope("bf16", kind_of(device), "fp32");
      REQUIRE(layer_result(device).scalar_type() == at::kFloat);
    }
    REQUIRE(layer_result(device).scalar_type() == at::kBFloat16);
    REQUIRE(dropcast_enable_with("bf16", kind_of(device), nullptr) == nullptr);
    REQUIRE(layer_result(device).scalar_type() == at::kFloat);
    REQUIRE(layer_dtype(device) == at::kBFloat16);
    dropcast::disable();
  }
}

namespace {
// Made after dropcast.h's own initialiser, and before any test has switched dropcast on.
const at::Tensor& early_weight = *new at::Tensor(at::ones({16, 16}));
}  // namespace

TEST_CASE("a weight from before dropcast was first on is cached, since the header came first") {
  const dropcast::Scope scope("bf16", "cpu");
  const auto hits_after_a_call = [] {
    at::linear(at::ones({2, 16}), early_weight);
    return dropcast::Json::parse(dropcast::report())["cache"]["hits"].get<int64_t>();
  };
  const int64_t before = hits_after_a_call();
  REQUIRE(hits_after_a_call() == before + 1);
}
