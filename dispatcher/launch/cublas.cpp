#include "dispatcher/launch/cublas.h"

#include <ATen/Context.h>
#include <ATen/ops/addmm.h>
#include <ATen/ops/full_like.h>
#include <ATen/record_function.h>
#include <c10/core/DeviceGuard.h>

#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <tuple>

#include "dispatcher/launch/launch.h"
#include "dispatcher/torch/device.h"
#include "dispatcher/torch/raw_tensor.h"
#include "support/forks.h"
#include "support/library.h"

namespace dropcast {
namespace {

// Numbers from cublasLt.h, which a build without CUDA lacks.
constexpr int kCompute32F = 68;
constexpr int kNotSupported = 15;
constexpr int kAlgorithmId = 0;
enum DataType : uint8_t {
  kReal32F = 0,
  kReal16F = 2,
  kReal16BF = 14,
  kReal8FE4M3 = 28,
  kReal8FE5M2 = 29
};
enum Attribute : uint8_t {
  kTransA = 3,
  kTransB = 4,
  kEpilogue = 7,
  kBiasPointer = 8,
  kScaleOfA = 17,
  kScaleOfB = 18,
  kSumsFast = 25
};
enum Epilogue : uint8_t { kNoEpilogue = 1, kBiasEpilogue = 4, kReluBiasEpilogue = 6 };
enum Preference : uint8_t { kMaxWorkspace = 1, kAlignmentOfA = 5, kAlignmentOfD = 8 };
struct HeuristicResult {
  std::array<uint64_t, 8> algorithm;
  size_t workspace_bytes;
  std::array<int, 6> rest;
};

struct CublasLt {
  // Through libtorch, so that it is the release that ATen uses.
  void* library = dlopen("libtorch_cuda.so", RTLD_LAZY | RTLD_NOLOAD);
  Function<void**> new_handle{library, "cublasLtCreate"};
  Function<void**, int, int> new_operation{library, "cublasLtMatmulDescCreate"};
  Function<void*, int, const void*, size_t> set{library, "cublasLtMatmulDescSetAttribute"};
  Function<void*> end_operation{library, "cublasLtMatmulDescDestroy"};
  Function<void**, int, uint64_t, uint64_t, int64_t> new_layout{library,
                                                                "cublasLtMatrixLayoutCreate"};
  Function<void*> end_layout{library, "cublasLtMatrixLayoutDestroy"};
  Function<void**> new_preference{library, "cublasLtMatmulPreferenceCreate"};
  Function<void*, int, const void*, size_t> prefer{library, "cublasLtMatmulPreferenceSetAttribute"};
  Function<void*> end_preference{library, "cublasLtMatmulPreferenceDestroy"};
  Function<void*, void*, void*, void*, void*, void*, void*, int, HeuristicResult*, int*> choose{
      library, "cublasLtMatmulAlgoGetHeuristic"};
  Function<const void*, int, void*, size_t, size_t*> describe{
      library, "cublasLtMatmulAlgoConfigGetAttribute"};
  Function<void*, void*, const float*, const void*, void*, const void*, void*, const float*,
           const void*, void*, void*, void*, const void*, void*, size_t, void*>
      multiply{library, "cublasLtMatmul"};
};

const CublasLt& cublas() {
  static const CublasLt api;
  return api;
}

void check_cublas(int status) {
  TORCH_CHECK(status == 0, "CUDA error: cuBLASLt returned status ", status);
}

using Owned = std::unique_ptr<void, std::reference_wrapper<const Function<void*>>>;

template <typename Create, typename... Arguments>
Owned create(const Create& begin, const Function<void*>& end, Arguments... arguments) {
  void* made = nullptr;
  check_cublas(begin(&made, arguments...));
  return {made, end};
}

// As it lies in memory, in cuBLAS's terms: column after column.
struct Matrix {
  int64_t rows;
  int64_t columns;
  int64_t leading;
  int is_transposed;
  int type;

  auto operator<=>(const Matrix&) const = default;  // NOLINT(modernize-use-nullptr)
};

int data_type_of(c10::ScalarType dtype) {
  if (dtype == c10::kFloat8_e4m3fn) return kReal8FE4M3;
  if (dtype == c10::kFloat8_e5m2) return kReal8FE5M2;
  return dtype == c10::kFloat ? kReal32F : dtype == c10::kHalf ? kReal16F : kReal16BF;
}

// Its transpose, that is, so a row-major product is cuBLAS's with the factors swapped.
std::optional<Matrix> matrix_of(const at::Tensor& tensor) {
  constexpr int64_t kLongest = int64_t{65535} * 32;  // beyond it, ATen too avoids cuBLASLt
  const int inner = tensor.strides()[1] == 1 ? 1 : 0;
  const Matrix matrix{tensor.sizes()[inner], tensor.sizes()[1 - inner], tensor.strides()[1 - inner],
                      1 - inner, data_type_of(tensor.scalar_type())};
  const bool suits = tensor.strides()[inner] == 1 && matrix.leading >= matrix.rows &&
                     std::min(matrix.rows, matrix.columns) > 1 &&
                     std::max(matrix.leading, matrix.columns) < kLongest;
  return suits ? std::optional(matrix) : std::nullopt;
}

struct Problem {
  Matrix a;
  Matrix b;
  Matrix result;
  int epilogue;
  bool sums_fast;
  uint32_t alignment;  // of every address
  c10::DeviceIndex device;

  auto operator<=>(const Problem&) const = default;  // NOLINT(modernize-use-nullptr)
};

// The addresses that are part of cuBLASLt's operation. Any may be null.
struct SideInputs {
  explicit SideInputs(const Product& product)
      : bias(source(product.bias)),
        scale_of_a(product.scales != nullptr ? source(product.scales->right) : nullptr),
        scale_of_b(product.scales != nullptr ? source(product.scales->left) : nullptr) {}

  const void* bias;
  const void* scale_of_a;
  const void* scale_of_b;
};

class ProductPlan {
 public:
  ProductPlan(void* handle, const Problem& problem, const SideInputs& side)
      : handle_(handle),
        a_(layout_of(problem.a)),
        b_(layout_of(problem.b)),
        result_(layout_of(problem.result)) {
    constexpr uint64_t kWorkspaceBytes = 32 << 20;  // what NVIDIA advises for Hopper
    set(kTransA, problem.a.is_transposed);
    set(kTransB, problem.b.is_transposed);
    set(kEpilogue, problem.epilogue);
    if (problem.sums_fast) set(kSumsFast, int8_t{1});
    point_to(side);
    const Owned preference = create(cublas().new_preference, cublas().end_preference);
    const auto prefer = [&](int which, auto value) {
      check_cublas(cublas().prefer(preference.get(), which, &value, sizeof(value)));
    };
    prefer(kMaxWorkspace, kWorkspaceBytes);
    for (int which = kAlignmentOfA; which <= kAlignmentOfD; ++which)
      prefer(which, problem.alignment);
    int found = 0;
    const int status = cublas().choose(handle, operation_.get(), a_.get(), b_.get(), result_.get(),
                                       result_.get(), preference.get(), 1, &choice_, &found);
    has_kernel_ = status == 0 && found > 0;
  }

  bool has_kernel() const { return has_kernel_; }

  int family_of_kernel() const {
    int family = 0;
    size_t written = 0;
    check_cublas(
        cublas().describe(&choice_.algorithm, kAlgorithmId, &family, sizeof(family), &written));
    return family;
  }

  // False, with nothing done, if cuBLASLt refuses after all. The algorithm is the same with a ReLU,
  // and so is the order of adding.
  bool run(const Product& product, const at::Tensor& output, bool rectifies) {
    const void* const a = product.right.const_data_ptr();
    const void* const b = product.left.const_data_ptr();
    const SideInputs side(product);
    void* const result = output.mutable_data_ptr();
    const c10::Device device = output.device();
    constexpr float kOne = 1;
    constexpr float kZero = 0;
    // From the caching allocator, so that streams and graphs each get their own.
    const size_t bytes = choice_.workspace_bytes;
    const c10::DataPtr workspace =
        bytes > 0 ? allocator_of(device).allocate(bytes) : c10::DataPtr();
    const std::lock_guard lock(mutex_);
    point_to(side);
    if (std::exchange(rectifies_, rectifies) != rectifies) {
      set(kEpilogue, int{rectifies ? kReluBiasEpilogue : kBiasEpilogue});
    }
    const int status =
        cublas().multiply(handle_, operation_.get(), &kOne, a, a_.get(), b, b_.get(), &kZero,
                          result, result_.get(), result, result_.get(), &choice_.algorithm,
                          workspace.get(), bytes, current_stream(device).native_handle());
    if (status != kNotSupported && !rectifies) check_cublas(status);
    return status == 0;
  }

 private:
  static Owned layout_of(const Matrix& matrix) {
    return create(cublas().new_layout, cublas().end_layout, matrix.type, matrix.rows,
                  matrix.columns, matrix.leading);
  }
  template <typename T>
  void set(Attribute which, T value) {
    check_cublas(
        cublas().set(operation_.get(), which, static_cast<const void*>(&value), sizeof(T)));
  }
  void point_to(const SideInputs& side) {
    if (side.bias != nullptr) set(kBiasPointer, side.bias);
    if (side.scale_of_a == nullptr) return;
    set(kScaleOfA, side.scale_of_a);
    set(kScaleOfB, side.scale_of_b);
  }

  void* handle_;
  std::mutex mutex_;  // for the side inputs and the ReLU, which are part of the operation
  bool rectifies_ = false;
  Owned operation_ = create(cublas().new_operation, cublas().end_operation, kCompute32F, kReal32F);
  Owned a_;
  Owned b_;
  Owned result_;
  HeuristicResult choice_{};
  bool has_kernel_ = false;
};

class ProductPlans {
 public:
  std::shared_ptr<ProductPlan> find(const Problem& problem, const SideInputs& side) {
    constexpr size_t kMostPlans = 4096;  // a mixture of experts has new shapes for ever
    const std::lock_guard lock(mutex_);
    if (const auto found = plans_.find(problem); found != plans_.end()) return found->second;
    if (plans_.size() == kMostPlans) plans_.clear();
    const BesideCapture beside;
    void*& handle = handles_[problem.device];
    if (handle == nullptr) check_cublas(cublas().new_handle(&handle));
    return plans_.emplace(problem, std::make_shared<ProductPlan>(handle, problem, side))
        .first->second;
  }

 private:
  std::mutex mutex_;
  std::map<c10::DeviceIndex, void*> handles_;
  std::map<Problem, std::shared_ptr<ProductPlan>> plans_;
};

// ATen follows the job's wishes for cuBLAS, and a profile should count the product's operations.
bool has_usual_settings(c10::ScalarType dtype) {
  const at::Context& context = at::globalContext();
  const bool is_half = dtype == c10::kHalf;
  return (is_half ? context.allowFP16ReductionCuBLAS() : context.allowBF16ReductionCuBLAS()) ==
             at::CuBLASReductionOption::AllowReducedPrecisionWithSplitK &&
         !(is_half && context.allowFP16AccumulationCuBLAS()) &&
         !context._SMCarveout_EXPERIMENTAL() && !at::hasCallbacks();
}

// Null if there is none. The product's device must be the current one.
std::shared_ptr<ProductPlan> plan_of(const Product& product, c10::ScalarType dtype) {
  constexpr uintptr_t kLeastAlignment = 16;
  constexpr uintptr_t kMostAlignment = 256;
  const auto& [left, right, bias, scales] = product;
  if (!left.is_cuda() || !cublas().multiply.exists() || !has_usual_settings(left.scalar_type()) ||
      (bias.defined() && !bias.is_contiguous())) {
    return nullptr;
  }
  const std::optional<Matrix> a = matrix_of(right);
  const std::optional<Matrix> b = matrix_of(left);
  if (!a || !b) return nullptr;
  const SideInputs side(product);
  const std::array data{right.const_data_ptr(), left.const_data_ptr(), side.bias};
  uintptr_t addresses = kMostAlignment;
  for (const void* const each : data) addresses |= reinterpret_cast<uintptr_t>(each);
  if (addresses % kLeastAlignment != 0 || !thread_has_cuda_context()) return nullptr;

  const int64_t width = right.sizes()[1];
  const Problem problem{*a,
                        *b,
                        {width, left.sizes()[0], width, 0, data_type_of(dtype)},
                        bias.defined() ? kBiasEpilogue : kNoEpilogue,
                        scales != nullptr && scales->sums_fast,
                        1U << std::countr_zero(addresses),
                        left.device().index()};
  std::shared_ptr<ProductPlan> plan = per_process<ProductPlans>().find(problem, side);
  return plan->has_kernel() ? plan : nullptr;
}

// cuBLASLt does not say what its ReLU makes of a NaN, and a zero would hide a diverging job. So
// each family of kernels is tried once, on the result's memory.
bool relu_keeps_nans(ProductPlan& plan, const Product& product, const at::Tensor& result) {
  struct Verdicts {
    std::mutex mutex;
    std::map<std::tuple<c10::DeviceIndex, c10::ScalarType, int>, bool> by_family;
  };
  Verdicts& verdicts = per_process<Verdicts>();
  const std::lock_guard lock(verdicts.mutex);
  const std::tuple family{result.device().index(), result.scalar_type(), plan.family_of_kernel()};
  if (const auto found = verdicts.by_family.find(family); found != verdicts.by_family.end()) {
    return found->second;
  }
  if (is_capturing(current_stream(result.device()))) return false;  // the trial waits
  const at::Tensor nans = at::full_like(product.bias, std::numeric_limits<float>::quiet_NaN());
  const bool keeps = plan.run({product.left, product.right, nans}, result, /*rectifies=*/true) &&
                     std::isnan(result[0][0].item<float>());
  return verdicts.by_family[family] = keeps;
}

}  // namespace

at::Tensor planned_product(const at::Tensor& left, const at::Tensor& right, const at::Tensor& bias,
                           c10::ScalarType dtype, const Fp8Scales* scales) {
  const c10::DeviceGuard on_device(left.device());
  const Product product{left, right, bias, scales};
  const std::shared_ptr<ProductPlan> plan = plan_of(product, dtype);
  if (!plan) return {};
  at::Tensor result = uninitialised(left.device(), {left.sizes()[0], right.sizes()[1]}, dtype);
  return plan->run(product, result, /*rectifies=*/false) ? result : at::Tensor();
}

bool write_planned_product(const Product& product, const at::Tensor& result, bool rectifies) {
  const c10::DeviceGuard on_device(result.device());
  const std::shared_ptr<ProductPlan> plan = plan_of(product, result.scalar_type());
  return plan && (!rectifies || relu_keeps_nans(*plan, product, result)) &&
         plan->run(product, result, rectifies);
}

void write_product(const Product& product, at::Tensor result, bool rectifies) {
  if (rectifies && write_planned_product(product, result, /*rectifies=*/true)) return;
  if (!write_planned_product(product, result, /*rectifies=*/false)) {
    at::addmm_out(result, product.bias, product.left, product.right);
  }
  if (rectifies) result.relu_();
}

}  // namespace dropcast
