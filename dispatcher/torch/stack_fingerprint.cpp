#include "dispatcher/torch/stack_fingerprint.h"

#include <array>
#include <cstring>
#include <string_view>

#include "dispatcher/torch/python_api.h"

namespace dropcast::internals {
namespace {

// Offsets in CPython's private structs, from its headers. Only a frame's own thread changes it.
struct FrameLayout {
  std::string_view version;
  size_t innermost;                       // in PyThreadState
  std::optional<size_t> then_in_c_frame;  // where that leads to a _PyCFrame first
  size_t caller;
  size_t code;
  size_t instruction;
};

constexpr auto kFrameLayouts = std::to_array<FrameLayout>({
    {"3.10.", 24, std::nullopt, 24, 32, 96},
    {"3.11.", 56, 8, 48, 32, 56},
    {"3.12.", 56, 0, 8, 0, 56},
    {"3.13.", 72, std::nullopt, 8, 0, 56},
    {"3.14.", 72, std::nullopt, 8, 0, 56},
});

const FrameLayout* find_frame_layout() {
  const std::string_view version = python().version();
  if (version.find("free-threading") != std::string_view::npos) return nullptr;
  for (const FrameLayout& layout : kFrameLayouts) {
    if (version.starts_with(layout.version)) return &layout;
  }
  return nullptr;
}

template <typename Field>
Field field_at(const char* object, size_t offset) {
  Field field{};
  std::memcpy(static_cast<void*>(&field), object + offset, sizeof(field));
  return field;
}

}  // namespace

std::optional<uint64_t> stack_fingerprint(int most_frames) {
  const void* const thread = python().is_running() ? python().thread_state() : nullptr;
  if (thread == nullptr) return 0;
  static const FrameLayout* const layout = find_frame_layout();
  if (layout == nullptr) return std::nullopt;
  const char* frame = field_at<const char*>(static_cast<const char*>(thread), layout->innermost);
  if (layout->then_in_c_frame) frame = field_at<const char*>(frame, *layout->then_in_c_frame);
  constexpr uint64_t kMixer = 0x9E3779B97F4A7C15;
  uint64_t hash = 0;
  for (; frame != nullptr && most_frames-- > 0;
       frame = field_at<const char*>(frame, layout->caller)) {
    const uint64_t place = field_at<uint64_t>(frame, layout->code) * kMixer +
                           field_at<uint64_t>(frame, layout->instruction);
    hash = (hash ^ (hash >> 32U) ^ place) * kMixer;
  }
  return hash;
}

}  // namespace dropcast::internals
