#include "dispatcher/weights/tensor_lists.h"

#include <algorithm>

#include "dispatcher/launch/launch.h"
#include "dispatcher/lazy/window.h"
#include "dispatcher/state/job.h"
#include "dispatcher/torch/python_class.h"

namespace dropcast::updates {

bool are_served(const at::Tensor& sample) {
  // The check must see each operator.
  return !Job::is_on_slow_path() && lazy::may_defer(sample) && !operators_are_observed() &&
         (sample.is_cpu() || gpu_of(sample.device()) != nullptr);
}

bool is_float_run(const at::Tensor& tensor, c10::Device device) {
  if (!tensor.defined()) return false;
  const std::string_view kind = internals::python_class_of(tensor);
  return (kind.empty() || kind == "Tensor" || kind == "Parameter") && is_plain_run(tensor) &&
         tensor.scalar_type() == c10::kFloat && tensor.device() == device &&
         !tensor.is_inference() && tensor.numel() <= std::numeric_limits<int32_t>::max();
}

void note_writes(const at::Tensor& tensor, int64_t times, weight_cache::Writes& written) {
  written.add(tensor);
  for (; times > 0; --times) tensor.unsafeGetTensorImpl()->bump_version();
}

uintptr_t Overlaps::add(const at::Tensor& tensor, bool is_written) {
  const auto start = reinterpret_cast<uintptr_t>(is_written ? target(tensor) : source(tensor));
  runs_.push_back({start, start + tensor.nbytes(), is_written});
  return start;
}

bool Overlaps::any() && {
  std::ranges::sort(runs_, {}, &Run::start);
  uintptr_t used_to = 0;
  uintptr_t written_to = 0;
  for (const auto& [start, end, is_written] : runs_) {
    if (start < (is_written ? used_to : written_to)) return true;
    used_to = std::max(used_to, end);
    if (is_written) written_to = end;
  }
  return false;
}

}  // namespace dropcast::updates
