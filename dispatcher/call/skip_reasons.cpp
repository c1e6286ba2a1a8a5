#include "dispatcher/call/skip_reasons.h"

#include <array>
#include <atomic>

namespace dropcast {
namespace {

// In the order of SkipReason.
constexpr std::array<std::string_view, 6> kExplanations{
    "its layers ran on the CPU. Move the model to the GPU, or set DROPCAST_DEVICES=cpu",
    "its layers ran on a device that DROPCAST_DEVICES does not name",
    "its layers are float64, which is never lowered",
    "its layers are 16-bit already",
    "its layers ran with casting switched off, as under torch.autocast(enabled=False)",
    "its products were narrow, or had no trainable operand, so they stayed fp32",
};

std::atomic<unsigned> skip_reasons{0};

}  // namespace

void note_skip_reason(SkipReason reason) {
  const unsigned bit = 1U << static_cast<unsigned>(reason);
  if ((skip_reasons.load(std::memory_order_relaxed) & bit) == 0) skip_reasons |= bit;
}

std::string_view why_nothing_was_lowered() {
  for (size_t i = 0; i < kExplanations.size(); ++i) {
    if ((skip_reasons & (1U << i)) != 0) return kExplanations.at(i);
  }
  return "it ran no linear, convolution, RNN or attention layer";
}

}  // namespace dropcast
