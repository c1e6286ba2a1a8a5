#include "dispatcher/intercept/views.h"

#include <ATen/ops/_reshape_alias_ops.h>
#include <ATen/ops/_unsafe_view_ops.h>
#include <ATen/ops/alias_ops.h>
#include <ATen/ops/as_strided_ops.h>
#include <ATen/ops/expand_ops.h>
#include <ATen/ops/permute_ops.h>
#include <ATen/ops/select_ops.h>
#include <ATen/ops/slice_ops.h>
#include <ATen/ops/split_ops.h>
#include <ATen/ops/split_with_sizes_ops.h>
#include <ATen/ops/squeeze_ops.h>
#include <ATen/ops/t_ops.h>
#include <ATen/ops/transpose_ops.h>
#include <ATen/ops/unbind_ops.h>
#include <ATen/ops/unsqueeze_ops.h>
#include <ATen/ops/view_ops.h>
#include <torch/library.h>

#include "dispatcher/lazy/window.h"
#include "dispatcher/state/thread_mode.h"
#include "dispatcher/torch/marks.h"
#include "dispatcher/torch/raw_tensor.h"

namespace dropcast {
namespace {

// A plain view inherits it. That of a compiler's tensor, or of torch.func's, is a new wrapper.
void pass_lineage(const at::Tensor& viewed, at::TensorList views) {
  for (const at::Tensor& view : views) internals::set_lineage(view, internals::lineage_of(viewed));
}

template <typename Op, typename Signature = typename Op::schema>
struct ViewKernel;

template <typename Op, typename Result, typename... Arguments>
struct ViewKernel<Op, Result(const at::Tensor&, Arguments...)> {
  static Result run(c10::DispatchKeySet keys, const at::Tensor& self, Arguments... arguments) {
    constexpr c10::DispatchKeySet kBelow =
        c10::DispatchKeySet(c10::DispatchKeySet::FULL_AFTER, internals::kKey) -
        c10::autocast_dispatch_keyset;
    const lazy::OnlyViews only_views(self);
    // Most are made of other views, which need not come here again. A subclass's code must.
    c10::impl::PODLocalDispatchKeySet& thread = internals::thread_keys();
    const internals::Excluding guard(
        thread, only_ordinary(keys) ? thread_mode(thread).own_keys() : c10::DispatchKeySet());
    Result result = Op::redispatch(keys & kBelow, self, std::forward<Arguments>(arguments)...);
    if (!only_ordinary(keys)) pass_lineage(self, result);
    return result;
  }
};

template <typename... Ops>
struct ViewOperators {
  static bool has(const c10::OperatorName& name) {
    return ((name.name == Ops::name && name.overload_name == Ops::overload_name) || ...);
  }
  static void register_in(torch::Library& aten) {
    (aten.impl(c10::toString(c10::OperatorName(Ops::name, Ops::overload_name)).c_str(),
               TORCH_FN(ViewKernel<Ops>::run)),
     ...);
  }
};

using BasicViews =
    ViewOperators<at::_ops::_reshape_alias, at::_ops::_unsafe_view, at::_ops::alias,
                  at::_ops::as_strided, at::_ops::expand, at::_ops::permute, at::_ops::select_int,
                  at::_ops::slice_Tensor, at::_ops::split_Tensor, at::_ops::split_with_sizes,
                  at::_ops::squeeze, at::_ops::squeeze_dim, at::_ops::squeeze_dims, at::_ops::t,
                  at::_ops::transpose_int, at::_ops::unbind_int, at::_ops::unsqueeze,
                  at::_ops::view>;

}  // namespace

bool has_view_kernel(const c10::OperatorName& name) {
  return BasicViews::has(name);
}

void register_view_kernels(torch::Library& aten) {
  BasicViews::register_in(aten);
}

}  // namespace dropcast
