#include "dispatcher/lazy/ops/scaling.h"

#include "dispatcher/lazy/admission.h"
#include "policies/fusible.h"

namespace dropcast::lazy {
namespace {

at::Tensor record_formula(codegen::Op op, const at::Tensor& like, c10::ScalarType dtype,
                          const Terms& terms) {
  const auto is_readable = [&](const Term& term) {
    return term.tensor == nullptr || is_in_reach(*term.tensor, like.device());
  };
  if (!may_defer(like) || !std::ranges::all_of(terms, is_readable) || !type_of(dtype)) return {};
  Sketch made(Pointwise{op}, like.device(), dtype, layout_like(like));
  made.follow_backings(terms);
  if (!made.take(terms)) return {};
  // ATen would take several launches for a multiple in another dtype, however small it is.
  if (dtype != like.scalar_type()) made.work = std::max(made.work, kSmallestFused);
  return admit(std::move(made));
}

}  // namespace

at::Tensor record_scaling(const at::Tensor& tensor, const at::Tensor& scale,
                          const at::Tensor& shift) {
  return record_formula(codegen::Op::addcmul, tensor, tensor.scalar_type(),
                        {{&shift}, {&tensor}, {&scale}, {nullptr, 1}});
}

at::Tensor record_shift(const at::Tensor& tensor, const at::Tensor& shift) {
  return record_formula(codegen::Op::add, tensor, tensor.scalar_type(),
                        {{&tensor}, {&shift}, {nullptr, 1}});
}

at::Tensor record_multiple(const at::Tensor& tensor, const at::Tensor& factor,
                           const at::Tensor& other_factor, c10::ScalarType dtype) {
  return record_formula(codegen::Op::rescale, tensor, dtype,
                        {{&tensor}, {&factor}, term_or(other_factor, 1)});
}

}  // namespace dropcast::lazy
