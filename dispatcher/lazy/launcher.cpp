#include "dispatcher/lazy/launcher.h"

#include "dispatcher/torch/profiler_range.h"
#include "kernels/codegen/interpreter.h"
#include "kernels/codegen/variant.h"

namespace dropcast::lazy {
namespace {

constexpr const char* kRangeOfWindows = "dropcast::run_window";

}  // namespace

void Launcher::run(codegen::Tape& tape, c10::Stream stream) {
  arrange_dimensions(tape);
  if (stream.device().is_cuda()) return run(codegen::PreparedTape(tape), stream);
  const ProfilerRange range(kRangeOfWindows);
  interpret(tape);
  ++launches_;
}

void Launcher::run(const codegen::PreparedTape& tape, c10::Stream stream) {
  const ProfilerRange range(kRangeOfWindows);
  encoder_of(stream).run(tape);
  ++launches_;
}

}  // namespace dropcast::lazy
