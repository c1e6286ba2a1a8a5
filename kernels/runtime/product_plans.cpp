#include "kernels/runtime/product_plans.h"

#include <array>
#include <map>
#include <mutex>
#include <stdexcept>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "kernels/runtime/cublas_header.h"
#include "kernels/runtime/driver.h"
#include "support/forks.h"

namespace dropcast::runtime {
namespace {

struct CublasLt {
  // Through libtorch, so that it is the release that ATen uses.
  void* library = dlopen("libtorch_cuda.so", RTLD_LAZY | RTLD_NOLOAD);
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member
#define DROPCAST_FIND(member, name) LibraryFunction<decltype(name)> member = {library, #name}
  DROPCAST_FIND(new_handle, cublasLtCreate);
  DROPCAST_FIND(new_operation, cublasLtMatmulDescCreate);
  DROPCAST_FIND(set, cublasLtMatmulDescSetAttribute);
  DROPCAST_FIND(end_operation, cublasLtMatmulDescDestroy);
  DROPCAST_FIND(new_layout, cublasLtMatrixLayoutCreate);
  DROPCAST_FIND(end_layout, cublasLtMatrixLayoutDestroy);
  DROPCAST_FIND(new_preference, cublasLtMatmulPreferenceCreate);
  DROPCAST_FIND(prefer, cublasLtMatmulPreferenceSetAttribute);
  DROPCAST_FIND(end_preference, cublasLtMatmulPreferenceDestroy);
  DROPCAST_FIND(choose, cublasLtMatmulAlgoGetHeuristic);
  DROPCAST_FIND(describe, cublasLtMatmulAlgoConfigGetAttribute);
  DROPCAST_FIND(multiply, cublasLtMatmul);
#undef DROPCAST_FIND
};

const CublasLt& cublas() {
  static const CublasLt api;
  return api;
}

void check_cublas(int status) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw std::runtime_error("CUDA error: cuBLASLt returned status " + std::to_string(status));
}

}  // namespace

struct Destroy {
  void operator()(cublasLtMatmulDesc_t made) const { cublas().end_operation(made); }
  void operator()(cublasLtMatrixLayout_t made) const { cublas().end_layout(made); }
  void operator()(cublasLtMatmulPreference_t made) const { cublas().end_preference(made); }
};

template <typename Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroy>;

template <typename Handle, typename Create, typename... Arguments>
static Owned<Handle> create(const Create& begin, Arguments... arguments) {
  Handle made = nullptr;
  check_cublas(begin(&made, arguments...));
  return Owned<Handle>(made);
}

static Owned<cublasLtMatrixLayout_t> layout_of(const Matrix& matrix) {
  // In the order of NumberType.
  constexpr std::array kTypes{CUDA_R_32F, CUDA_R_16F, CUDA_R_16BF, CUDA_R_8F_E4M3, CUDA_R_8F_E5M2};
  return create<cublasLtMatrixLayout_t>(cublas().new_layout,
                                        kTypes.at(static_cast<size_t>(matrix.type)), matrix.rows,
                                        matrix.columns, matrix.leading);
}

// A GPU's streams share one. The thread must be in a context of the GPU.
static cublasLtHandle_t cublas_handle_of(const Gpu& gpu) {
  struct Handles {
    std::mutex mutex;
    std::map<const Gpu*, cublasLtHandle_t> by_gpu;
  };
  Handles& handles = per_process<Handles>();
  const std::lock_guard lock(handles.mutex);
  cublasLtHandle_t& handle = handles.by_gpu[&gpu];
  if (handle == nullptr) check_cublas(cublas().new_handle(&handle));
  return handle;
}

class ProductPlan {
 public:
  ProductPlan(cublasLtHandle_t handle, const ProductLaunch& product)
      : handle_(handle),
        a_(layout_of(product.shape.a)),
        b_(layout_of(product.shape.b)),
        result_(layout_of(product.shape.result)) {
    const ProductShape& shape = product.shape;
    set(CUBLASLT_MATMUL_DESC_TRANSA, shape.a.is_transposed != 0 ? CUBLAS_OP_T : CUBLAS_OP_N);
    set(CUBLASLT_MATMUL_DESC_TRANSB, shape.b.is_transposed != 0 ? CUBLAS_OP_T : CUBLAS_OP_N);
    set(CUBLASLT_MATMUL_DESC_EPILOGUE,
        shape.has_bias ? CUBLASLT_EPILOGUE_BIAS : CUBLASLT_EPILOGUE_DEFAULT);
    if (shape.sums_fast) set(CUBLASLT_MATMUL_DESC_FAST_ACCUM, int8_t{1});
    point_to(product);
    choose_kernel(shape.alignment);
  }

  const std::optional<ProductKernel>& kernel() const { return kernel_; }

  bool run(const ProductLaunch& product, void* stream) {
    if (!kernel_) return false;
    constexpr float kOne = 1;
    constexpr float kZero = 0;
    point_to(product);
    if (std::exchange(rectifies_, product.rectifies) != product.rectifies) {
      set(CUBLASLT_MATMUL_DESC_EPILOGUE,
          product.rectifies ? CUBLASLT_EPILOGUE_RELU_BIAS : CUBLASLT_EPILOGUE_BIAS);
    }
    const int status = cublas().multiply(
        handle_, operation_.get(), &kOne, product.a, a_.get(), product.b, b_.get(), &kZero,
        product.result, result_.get(), product.result, result_.get(), &algorithm_,
        product.workspace, kernel_->workspace_bytes, static_cast<cudaStream_t>(stream));
    if (status != CUBLAS_STATUS_NOT_SUPPORTED && !product.rectifies) check_cublas(status);
    return status == CUBLAS_STATUS_SUCCESS;
  }

 private:
  template <typename T>
  void set(cublasLtMatmulDescAttributes_t which, T value) {
    check_cublas(
        cublas().set(operation_.get(), which, static_cast<const void*>(&value), sizeof(T)));
  }

  void point_to(const ProductLaunch& product) {
    if (product.bias != nullptr) set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, product.bias);
    if (product.scale_of_a == nullptr) return;
    set(CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, product.scale_of_a);
    set(CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, product.scale_of_b);
  }

  void choose_kernel(uint32_t alignment) {
    constexpr uint64_t kWorkspaceBytes = 32 << 20;  // what NVIDIA advises for Hopper
    const auto preference = create<cublasLtMatmulPreference_t>(cublas().new_preference);
    const auto prefer = [&](cublasLtMatmulPreferenceAttributes_t which, auto value) {
      check_cublas(cublas().prefer(preference.get(), which, &value, sizeof(value)));
    };
    prefer(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, kWorkspaceBytes);
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, alignment);
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, alignment);
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, alignment);
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, alignment);
    cublasLtMatmulHeuristicResult_t choice{};
    int found = 0;
    const int status = cublas().choose(handle_, operation_.get(), a_.get(), b_.get(), result_.get(),
                                       result_.get(), preference.get(), 1, &choice, &found);
    if (status != CUBLAS_STATUS_SUCCESS || found == 0) return;
    algorithm_ = choice.algo;
    int family = 0;
    size_t written = 0;
    check_cublas(
        cublas().describe(&algorithm_, CUBLASLT_ALGO_CONFIG_ID, &family, sizeof(family), &written));
    kernel_ = {choice.workspaceSize, family};
  }

  cublasLtHandle_t handle_;
  Owned<cublasLtMatmulDesc_t> operation_ =
      create<cublasLtMatmulDesc_t>(cublas().new_operation, CUBLAS_COMPUTE_32F, CUDA_R_32F);
  Owned<cublasLtMatrixLayout_t> a_;
  Owned<cublasLtMatrixLayout_t> b_;
  Owned<cublasLtMatrixLayout_t> result_;
  cublasLtMatmulAlgo_t algorithm_{};
  std::optional<ProductKernel> kernel_;
  bool rectifies_ = false;
};

struct ShapeHash {
  size_t operator()(const ProductShape& shape) const {
    static_assert(std::has_unique_object_representations_v<ProductShape>);
    return std::hash<std::string_view>()({reinterpret_cast<const char*>(&shape), sizeof(shape)});
  }
};

class ProductPlans::Table {
 public:
  explicit Table(const Gpu& gpu) : gpu_(gpu) {}

  ProductPlan& plan_of(const ProductLaunch& product) {
    // A product is run right after its kernel was asked for.
    if (last_ == nullptr || last_->first != product.shape) {
      const auto found = plans_.find(product.shape);
      last_ = found != plans_.end() ? &*found : &add(product);
    }
    return last_->second;
  }

 private:
  using Plans = std::unordered_map<ProductShape, ProductPlan, ShapeHash>;

  Plans::value_type& add(const ProductLaunch& product) {
    constexpr size_t kMostPlans = 4096;  // a mixture of experts has new shapes for ever
    last_ = nullptr;
    if (plans_.size() == kMostPlans) plans_.clear();
    const Gpu::InContext in_context(gpu_, Gpu::Context::threads_own);
    const BesideCapture may_allocate;
    return *plans_.try_emplace(product.shape, cublas_handle_of(gpu_), product).first;
  }

  const Gpu& gpu_;
  Plans plans_;
  Plans::value_type* last_ = nullptr;
};

ProductPlans::ProductPlans(const Gpu& gpu) : table_(std::make_unique<Table>(gpu)) {}
ProductPlans::~ProductPlans() = default;

std::optional<ProductKernel> ProductPlans::kernel_for(const ProductLaunch& product) {
  return cublas().multiply.exists() ? table_->plan_of(product).kernel() : std::nullopt;
}

bool ProductPlans::run(const ProductLaunch& product, void* stream) {
  return cublas().multiply.exists() && table_->plan_of(product).run(product, stream);
}

}  // namespace dropcast::runtime
