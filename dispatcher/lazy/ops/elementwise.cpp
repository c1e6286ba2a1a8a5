#include "dispatcher/lazy/ops/elementwise.h"

#include <ATen/ExpandUtils.h>
#include <c10/core/InferenceMode.h>

#include <algorithm>
#include <cmath>

#include "dispatcher/lazy/window.h"
#include "dispatcher/state/thread.h"
#include "dispatcher/torch/float_limits.h"
#include "dispatcher/torch/raw_tensor.h"
#include "dispatcher/torch/wrapped_numbers.h"
#include "kernels/codegen/interpreter.h"

namespace dropcast::lazy {
namespace {

using c10::ScalarType;
using codegen::Op;

const c10::IValue& element_of(const c10::IValue& argument, size_t position) {
  return argument.isList() ? argument.toListRef()[position] : argument;
}

// One call of an operator, or one position of its lists.
class Elementwise {
 public:
  Elementwise(const Fusing& fusing, Arguments arguments, size_t position)
      : fusing_(fusing), row_(*fusing.row), arguments_(arguments), position_(position) {}

  std::optional<Sketch> sketch() && {
    if (!choose_formula() || !read_terms() || !find_dtype() || !fit_numbers()) return std::nullopt;
    const at::Tensor* const target = fusing_.is_in_place ? &self() : nullptr;
    std::optional<Layout> layout = target != nullptr ? layout_of_target() : layout_of_result();
    if (!layout) return std::nullopt;
    const ScalarType dtype = target != nullptr                ? target->scalar_type()
                             : row_.as == FusedAs::arithmetic ? common_
                                                              : c10::kBool;
    Sketch made(Pointwise{formula_}, device_, dtype, std::move(*layout));
    made.target = target;
    if (!fusing_.is_list) {
      made.follow_backings(terms_);
      made.only_selects = only_selects(formula_);
      made.is_rounded = this_thread().rounds_result && is_worth_it(made.work, kSmallestFused);
    }
    return made.take(terms_) ? std::optional(std::move(made)) : std::nullopt;
  }

 private:
  const at::Tensor& self() const { return element_of(arguments_[0], position_).toTensor(); }

  bool slope_is_positive() const {
    const c10::IValue& slope = arguments_[fusing_.operands.back()];
    return slope.isDouble() && slope.toDouble() > 0;
  }

  bool choose_formula() {
    formula_ = row_.formula;
    if (fusing_.variation >= 0) {
      const c10::IValue& variation = arguments_[fusing_.variation];
      // A leaky ReLU's result has its input's sign, unless the slope is negative.
      const bool is_usual = variation.isNone() ||
                            (variation.isBool() && (!variation.toBool() || slope_is_positive()));
      if (!is_usual) return false;
    }
    if (fusing_.approximation < 0) return true;
    const std::string& approximation = arguments_[fusing_.approximation].toStringRef();
    if (approximation != "tanh") return approximation == "none";
    formula_ = formula_ == Op::gelu ? Op::tanh_gelu : Op::tanh_gelu_backward;
    return true;
  }

  bool read_terms() {
    // The first operand can be a number, as in 1 - x.
    const bool starts_with_number = !fusing_.is_in_place && self().defined() && self().dim() == 0 &&
                                    self().is_cpu() && row_.has(kTakesHostTensors) &&
                                    arguments_[1].isTensor();
    const at::Tensor& leader = starts_with_number ? arguments_[1].toTensor() : self();
    if (!leader.defined()) return false;
    device_ = leader.device();
    for (const uint8_t index : fusing_.operands) {
      if (!read_term(arguments_[index])) return false;
    }
    if (std::ssize(terms_) < operand_count(formula_)) terms_.push_back({nullptr, 1});
    return std::ranges::any_of(terms_, &Term::tensor);
  }

  bool read_term(const c10::IValue& argument) {
    const c10::IValue& given = element_of(argument, position_);
    if (given.isTensor()) return read_tensor(given.toTensor(), argument.isList());
    if (given.isNone()) {  // a bound of clamp, which needs one at least
      constexpr double kInfinity = std::numeric_limits<double>::infinity();
      terms_.push_back({nullptr, terms_.size() == 1 ? -kInfinity : kInfinity});
      return !(arguments_[1].isNone() && arguments_[2].isNone());
    }
    if (!given.isDouble() && !given.isInt()) return false;
    const bool will_be_wrapped = terms_.size() == 1 && row_.has(kTakesHostTensors);
    terms_.push_back({nullptr, given.toScalar().toDouble(), will_be_wrapped});
    return true;
  }

  bool read_tensor(const at::Tensor& tensor, bool is_from_list) {
    if (!tensor.defined()) return false;
    const bool is_single_value =
        fusing_.is_list || (formula_ == Op::masked_fill && terms_.size() == 2);
    if (is_from_list ? tensor.sizes() != self().sizes() : is_single_value && tensor.dim() > 0)
      return false;
    if (!tensor.unsafeGetTensorImpl()->is_wrapped_number() && is_in_reach(tensor, device_)) {
      terms_.push_back({&tensor});
      return true;
    }
    // One that is no Python number has a dtype, which counts unless the other has dimensions.
    has_typed_number_ = has_typed_number_ || !tensor.unsafeGetTensorImpl()->is_wrapped_number();
    const std::optional<double> number =
        row_.has(kTakesHostTensors) ? internals::value_on_host(tensor) : std::nullopt;
    if (number) terms_.push_back({nullptr, *number, /*was_tensor=*/true});
    return number.has_value();
  }

  bool is_mask(size_t index) const {
    return row_.as == FusedAs::logic || (index == 0 && row_.has(kFirstIsMask)) ||
           (index == 1 && row_.has(kSecondIsMask));
  }

  // ATen casts all operands to one dtype. Generated kernels do not, so that must lose nothing.
  bool find_dtype() {
    if (row_.as == FusedAs::assignment) return true;
    bool is_mixed = false;
    bool has_dimensions = false;
    bool has_wide_dimensions = false;
    for (size_t i = 0; i < terms_.size(); ++i) {
      const at::Tensor* const tensor = terms_[i].tensor;
      const bool is_bool = tensor != nullptr && tensor->scalar_type() == c10::kBool;
      if (is_mask(i) ? !is_bool : is_bool && !row_.has(kTakesBools)) return false;
      if (tensor == nullptr || is_bool) continue;
      is_mixed = is_mixed || (common_ != c10::kBool && common_ != tensor->scalar_type());
      common_ = tensor->scalar_type();
      has_dimensions = has_dimensions || tensor->dim() > 0;
      has_wide_dimensions = has_wide_dimensions || (tensor->dim() > 0 && common_ == c10::kFloat);
    }
    if (is_mixed) common_ = c10::kFloat;
    if (row_.as == FusedAs::logic) return true;
    const bool writes_bools = fusing_.is_in_place && self().scalar_type() == c10::kBool;
    return common_ != c10::kBool && !writes_bools && (has_dimensions || !has_typed_number_) &&
           (!is_mixed || (row_.has(kMixesFloats) && has_wide_dimensions));
  }

  bool fit_numbers() {
    const codegen::Type type = *type_of(common_);
    if (formula_ == Op::pow && terms_[1].tensor == nullptr) {
      if (terms_[1].number == 0) return false;
      formula_ = formula_of_power(terms_[1].number);
      terms_.resize(operand_count(formula_));
    }
    // As CUDA's kernel does.
    if (formula_ == Op::div && terms_[1].tensor == nullptr && device_.is_cuda() &&
        !arguments_[1].isList()) {
      formula_ = Op::mul;
      terms_[1].number = 1 / terms_[1].number;
    }
    return std::ranges::all_of(terms_, [&](Term& term) {
      if (term.tensor != nullptr) return true;
      const double narrowed = codegen::narrow(static_cast<float>(term.number), type);
      // ATen raises for some numbers that the dtype cannot hold.
      const bool fits = !std::isfinite(term.number) || std::abs(term.number) <= largest(common_);
      if (row_.has(kRoundsNumbers)) term.number = narrowed;
      return fits;
    });
  }

  // The target must be all of its storage, which no operand may see in another way.
  std::optional<Layout> layout_of_target() const {
    const at::Tensor& target = self();
    const c10::Storage& storage = storage_of(target);
    if (!is_in_reach(target, device_) || !target.is_non_overlapping_and_dense() ||
        target.nbytes() != storage.nbytes() ||
        (target.is_inference() && !c10::InferenceMode::is_enabled())) {
      return std::nullopt;
    }
    const bool fits = std::ranges::all_of(terms_, [&](const Term& term) {
      const at::Tensor* const tensor = term.tensor;
      if (tensor == nullptr) return true;
      if (!is_same_storage(storage_of(*tensor), storage)) {
        return at::is_expandable_to(tensor->sizes(), target.sizes());
      }
      return tensor->dtype() == target.dtype() && tensor->sizes() == target.sizes() &&
             tensor->strides() == target.strides();
    });
    return fits ? std::optional(layout_like(target)) : std::nullopt;
  }

  std::optional<Layout> layout_of_result() const {
    if (fusing_.is_list) return layout_like(self());
    Terms in_order = terms_;
    if (row_.has(kSecondLeads)) std::swap(in_order[0], in_order[1]);
    std::optional<Layout> layout = broadcast_layout(in_order);
    if (layout && row_.has(kIsContiguous))
      return layout_in(c10::MemoryFormat::Contiguous, layout->sizes);
    if (!layout || !row_.has(kKeepsStrides)) return layout;
    return self().sizes() == layout->sizes ? std::optional(layout_like(self())) : std::nullopt;
  }

  const Fusing& fusing_;
  const Fusible& row_;
  Arguments arguments_;
  size_t position_;
  Op formula_ = Op::copy;
  c10::Device device_{c10::kCPU};
  Terms terms_;
  ScalarType common_ = c10::kBool;
  bool has_typed_number_ = false;
};

}  // namespace

std::optional<Sketch> sketch_elementwise(const Fusing& fusing, Arguments arguments,
                                         size_t position) {
  return Elementwise(fusing, arguments, position).sketch();
}

}  // namespace dropcast::lazy
