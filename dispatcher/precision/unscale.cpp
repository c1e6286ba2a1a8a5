#include "dispatcher/precision/unscale.h"

#include <ATen/ops/zeros.h>
#include <c10/core/GradMode.h>

#include <algorithm>
#include <atomic>
#include <utility>

#include "dispatcher/launch/launch.h"
#include "dispatcher/precision/errors.h"
#include "dispatcher/torch/device.h"
#include "dispatcher/torch/raw_tensor.h"

namespace dropcast {
namespace {

using c10::ScalarType;

std::atomic<int64_t> unscale_launches{0};

class Uncast {
  c10::impl::ExcludeDispatchKeyGuard guard_{c10::autocast_dispatch_keyset};
};

// One flag on each device.
class OverflowFlags {
 public:
  at::Tensor on(c10::Device device) {
    const auto known = std::ranges::find(flags_, device, &at::Tensor::device);
    if (known != flags_.end()) return *known;
    const c10::impl::ExcludeDispatchKeyGuard unseen(c10::python_ks);
    return flags_.emplace_back(at::zeros({}, at::TensorOptions(device).dtype(c10::kFloat)));
  }
  bool any_is_raised() const {
    return std::ranges::any_of(flags_, [](const at::Tensor& flag) { return flag.is_nonzero(); });
  }

 private:
  std::vector<at::Tensor> flags_;
};

bool suits_unscaling(const at::Tensor& tensor, ScalarType dtype) {
  return may_use_kernels(tensor) && element_of(tensor.scalar_type()) && element_of(dtype) &&
         is_plain_run(tensor) && !tensor.requires_grad();
}

// Tensors of one kind, gathered for a launch.
class Batch {
 public:
  Batch(double factor, OverflowFlags& flags)
      : how_{static_cast<float>(factor), nullptr}, flags_(flags) {}

  void add(at::Tensor source, ScalarType dtype, void* target) {
    const bool alike = sources_.empty() || (dtype == dtype_ && is_like_the_first(source));
    if (!alike || elements_ >= kMostElements) launch();
    dtype_ = dtype;
    elements_ += source.numel();
    spans_.push_back({source.const_data_ptr(), target, source.numel()});
    sources_.push_back(std::move(source));
  }

  void launch() {
    if (sources_.empty()) return;
    const c10::Device device = sources_[0].device();
    how_.flag = target<float>(flags_.on(device));
    const int launches = run_spans(spans_, *element_of(sources_[0].scalar_type()),
                                   *element_of(dtype_), how_, device);
    unscale_launches.fetch_add(launches, std::memory_order_relaxed);
    spans_.clear();
    sources_.clear();
    elements_ = 0;
  }

 private:
  // Sources and results are both in memory until the launch.
  static constexpr int64_t kMostElements = int64_t{1} << 25;

  bool is_like_the_first(const at::Tensor& source) const {
    return source.scalar_type() == sources_[0].scalar_type() &&
           source.device() == sources_[0].device();
  }

  Unscaling how_;
  OverflowFlags& flags_;
  ScalarType dtype_ = c10::kFloat;
  int64_t elements_ = 0;
  std::vector<CastSpan> spans_;
  std::vector<at::Tensor> sources_;
};

void inspect_by_aten(const at::Tensor& result, OverflowFlags& flags) {
  const c10::NoGradGuard no_history;
  const at::Tensor whole = result.detach();
  const at::Tensor values = whole.is_sparse()                 ? whole._values()
                            : whole.layout() != c10::kStrided ? whole.values()
                                                              : whole;
  flags.on(values.device()).add_(values.isfinite().all().logical_not());
}

}  // namespace

bool unscale(std::vector<at::Tensor>& gradients, c10::ArrayRef<ScalarType> dtypes, double factor) {
  const Uncast uncast;
  OverflowFlags flags;
  Batch batch(factor, flags);
  for (size_t i = 0; i < gradients.size(); ++i) {
    at::Tensor& gradient = gradients[i];
    if (!gradient.defined()) continue;
    if (suits_unscaling(gradient, dtypes[i])) {
      at::Tensor result = uninitialised_like(gradient, dtypes[i]);
      batch.add(std::move(gradient), dtypes[i], result.mutable_data_ptr());
      gradient = std::move(result);
    } else {
      const ScalarType exact = c10::promoteTypes(gradient.scalar_type(), dtypes[i]);
      gradient = gradient.to(exact).mul(factor).to(dtypes[i]);
      inspect_by_aten(gradient, flags);
    }
  }
  batch.launch();
  return flags.any_is_raised();
}

void flag_if_not_finite(const at::Tensor& tensor, const at::Tensor& flags, int64_t index) {
  const std::optional<Element> element = element_of(tensor.scalar_type());
  if (!element || !is_plain_run(tensor) || info_of(tensor.device()).multiprocessors == 0) {
    const BareOperators bare;
    // A sum would overflow, and isfinite would need memory for its result.
    flags.select(0, index).add_(
        precision::largest_magnitudes(tensor, std::nullopt).isfinite().logical_not_());
    return;
  }
  const CastSpan span{tensor.const_data_ptr(), nullptr, tensor.numel()};
  run_spans({&span, 1}, *element, *element, Unscaling{1, target<float>(flags) + index},
            tensor.device());
}

int64_t unscale_kernel_launches() {
  return unscale_launches.load(std::memory_order_relaxed);
}

}  // namespace dropcast
