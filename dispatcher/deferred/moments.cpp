#include "dispatcher/deferred/moments.h"

#include "dispatcher/deferred/admission.h"
#include "dispatcher/deferred/shaped.h"

namespace dropcast::deferred {
namespace {

struct Moment {
  const at::Tensor& input;
  const c10::IValue& dims;
  bool keeps_dims;
  std::optional<double> correction;  // if it is a variance
  bool takes_root;
};

std::optional<Sketch> sketch_formula(jit::Op formula, const Terms& terms) {
  const at::Tensor& first = *terms[0].tensor;
  Sketch made(Value::Kind::formula, first.device(), c10::kFloat,
              layout_in(c10::MemoryFormat::Contiguous, first.sizes()));
  made.value->formula = formula;
  return made.take(terms) ? std::optional(std::move(made)) : std::nullopt;
}

at::Tensor record_moment(const Moment& moment) {
  const at::Tensor& input = moment.input;
  if (!input.defined() || input.scalar_type() != c10::kFloat) return {};
  const double correction = moment.correction.value_or(0);
  const auto sum_of = [&](const at::Tensor& terms, bool keeps_dims, std::optional<double> fewer) {
    return sketch_row_sum({terms, moment.dims, keeps_dims, c10::kFloat, fewer});
  };
  std::optional<Sketch> mean = sum_of(input, /*keeps_dims=*/true, 0);
  if (!mean || !(mean->value->row_length > correction)) return {};
  Admission admission;
  const Timing timing = admission.timing_of(*mean);
  if (timing == Timing::declined) return {};

  // Each step drops the one before, which is then never stored.
  at::Tensor step = input;
  const auto advance = [&](std::optional<Sketch> sketch, Timing when = Timing::later) {
    step = sketch ? admission.add(std::move(*sketch), when) : at::Tensor();
    return step.defined();
  };
  if (moment.correction) {
    advance(std::move(mean));
    if (!advance(sketch_formula(jit::Op::sub, {{&input}, {&step}, {nullptr, 1}}))) return {};
  }
  if (!advance(sketch_formula(jit::Op::square, {{&step}}))) return {};
  advance(sum_of(step, moment.keeps_dims, moment.correction),
          moment.takes_root ? Timing::later : timing);
  if (moment.takes_root) advance(sketch_formula(jit::Op::sqrt, {{&step}}), timing);
  admission.finish();
  return step;
}

std::optional<double> real_number(const c10::IValue& given) {
  return given.isDouble() || given.isInt() ? std::optional(given.toScalar().toDouble())
                                           : std::nullopt;
}

}  // namespace

at::Tensor record_norm(Arguments arguments) {
  const auto dtype = arguments[4].toOptional<c10::ScalarType>().value_or(c10::kFloat);
  if (real_number(arguments[1]) != 2 || dtype != c10::kFloat) return {};
  return record_moment(
      {arguments[0].toTensor(), arguments[2], arguments[3].toBool(), std::nullopt, true});
}

at::Tensor record_variance(Arguments arguments, bool takes_root) {
  const std::optional<double> correction = arguments[2].isNone() ? 1 : real_number(arguments[2]);
  if (!correction) return {};
  return record_moment(
      {arguments[0].toTensor(), arguments[1], arguments[3].toBool(), correction, takes_root});
}

}  // namespace dropcast::deferred
