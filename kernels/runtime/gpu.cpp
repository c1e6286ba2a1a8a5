#include "kernels/runtime/gpu.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstring>
#include <stdexcept>

#include "kernels/codegen/source.h"
#include "kernels/runtime/compiler.h"
#include "support/library.h"

namespace dropcast::runtime {

using namespace codegen;
namespace {

void* find_driver() {
  void* const library = dlopen("libcuda.so.1", RTLD_LAZY);
  if (library == nullptr) throw std::runtime_error("libcuda.so.1 was not found");
  return library;
}

struct Driver {
  void* library = find_driver();
  Function<int, const char**> describe{library, "cuGetErrorString"};
  Function<int*, int> device{library, "cuDeviceGet"};
  Function<int*, int, int> attribute{library, "cuDeviceGetAttribute"};
  Function<void**, int> primary_context{library, "cuDevicePrimaryCtxRetain"};
  Function<void**> current_context{library, "cuCtxGetCurrent"};
  Function<int*> current_device{library, "cuCtxGetDevice"};
  Function<void*> push_context{library, "cuCtxPushCurrent_v2"};
  Function<void**> pop_context{library, "cuCtxPopCurrent_v2"};
  Function<void**, const void*> load{library, "cuModuleLoadData"};
  Function<void**, void*, const char*> kernel{library, "cuModuleGetFunction"};
  Function<void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void*,
           void**, void**>
      launch{library, "cuLaunchKernel"};
};

const Driver& driver() {
  static const Driver api;
  return api;
}

void check(int status) {
  if (status == 0) return;
  const char* text = nullptr;
  driver().describe(status, &text);
  throw std::runtime_error(fmt::format("CUDA error: {}", text == nullptr ? "unknown" : text));
}

// A new thread has no context, and one that works on another GPU has that one's.
class InContext {
 public:
  explicit InContext(void* context) {
    void* current = nullptr;
    check(driver().current_context(&current));
    if (current == context) return;
    check(driver().push_context(context));
    is_pushed_ = true;
  }
  InContext(const InContext&) = delete;
  InContext& operator=(const InContext&) = delete;
  ~InContext() {
    void* popped = nullptr;
    if (is_pushed_) pop_(&popped);
  }

 private:
  Function<void**> pop_ = driver().pop_context;
  bool is_pushed_ = false;
};

// Blocks side by side in a band.
uint32_t tiles_of(const Bands& bands, const Variant& variant) {
  return pieces_of(bands.width / variant.lanes, kBlockThreads / bands.down);
}

using Parameters = std::array<uint32_t, (kMaxBuffers + 4) * (kMaxDims + 2) + kMaxWords>;

// The box that threads are counted in, or else blocks of tiles.
Box steps_of(Box box, const Variant& variant) {
  const int last = box.dims - 1;
  box.sizes[last] /= variant.lanes;
  if (variant.grid != Grid::tiles) return box;
  box.sizes[last] = static_cast<int32_t>(pieces_of(box.sizes[last], kTileAcross));
  box.sizes[last - 1] = static_cast<int32_t>(pieces_of(box.sizes[last - 1], kTileDown));
  return box;
}

// Writes the kernel's `Arguments`, as source.cpp declares them, and returns its count.
uint32_t pack(const Tape& tape, const Variant& variant, uint32_t* words) {
  const Box box = steps_of(tape.box, variant);
  for (const Buffer& buffer : tape.buffers) {
    std::memcpy(words, &buffer.address, sizeof(buffer.address));
    words += 2;
  }
  for (const Buffer& buffer : tape.buffers) {
    words = std::copy_n(buffer.strides.begin(), box.dims, words);
  }
  for (int dim = 0; dim < box.dims; ++dim) {
    // Granlund and Montgomery's division by an invariant.
    const uint32_t size = box.sizes[dim];
    const auto shift = static_cast<uint32_t>(std::bit_width(size - 1));
    *words++ = size;
    *words++ = static_cast<uint32_t>((((uint64_t{1} << shift) - size) << 32U) / size + 1);
    *words++ = shift;
  }
  const auto count = static_cast<uint32_t>(box.count() / (box.has_rows ? box.inner() : 1));
  *words++ = count;
  if (variant.grid == Grid::tiles) words = std::copy_n(&tape.box.sizes[box.dims - 2], 2, words);
  if (const Bands& bands = tape.bands) {
    for (const uint32_t word : {bands.rows, bands.height, bands.count, bands.width / variant.lanes,
                                tiles_of(bands, variant)}) {
      *words++ = word;
    }
  }
  std::ranges::copy(tape.words, words);
  return count;
}

// Under this many elements, a launch costs about as much as the work.
constexpr int32_t kSmallTape = 1 << 20;

Tape trial_tape() {
  Tape tape;
  tape.box = {1, {1}};
  tape.instructions.add({Op::number, Type::f32, {tape.words.add(0)}});
  tape.instructions.add({Op::store, Type::f32, {tape.buffers.add({0, {1}, Type::f32})}});
  return tape;
}

}  // namespace

Gpu::Gpu(int index, DiskCache& cache) : cache_(cache) {
  check(driver().device(&device_, index));
  const auto attribute = [&](int which) {
    int value = 0;
    check(driver().attribute(&value, which, device_));
    return value;
  };
  constexpr int kMultiprocessors = 16;  // these four are of CUdevice_attribute
  constexpr int kThreadsOfEach = 39;
  constexpr int kMajor = 75;
  constexpr int kMinor = 76;
  architecture_ = 10 * attribute(kMajor) + attribute(kMinor);
  thread_capacity_ = int64_t{attribute(kMultiprocessors)} * attribute(kThreadsOfEach);
  check(driver().primary_context(&context_, device_));
  const InContext in_context(context_);
  const Tape trial = trial_tape();
  kernel_for(trial, variant_of(trial));
}

bool Gpu::is_in_other_context() const {
  void* current = nullptr;
  driver().current_context(&current);
  if (current == nullptr || current == context_) return false;
  int device = -1;
  driver().current_device(&device);
  return device == device_;
}

void* Gpu::kernel_for(const Tape& tape, const Variant& variant) {
  write_key(tape, variant, key_);
  if (const auto found = kernels_.find(key_); found != kernels_.end()) return found->second;

  const std::string source =
      fmt::format("// {}\n{}", describe_compiler(architecture_), source_of(tape, variant));
  std::optional<std::string> code = cache_.find(source);
  ++(code ? counts_.loaded : counts_.compiled);
  if (!code) {
    const auto start = std::chrono::steady_clock::now();
    code = compile(source, architecture_);
    counts_.compile_seconds +=
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    cache_.put(source, *code);
  }
  void* module = nullptr;
  void* kernel = nullptr;
  check(driver().load(&module, code->data()));
  check(driver().kernel(&kernel, module, kKernelName));
  return kernels_[key_] = kernel;
}

void Gpu::run_whole(const Tape& tape, void* stream) {
  const Variant variant = variant_of(tape);
  void* const kernel = kernel_for(tape, variant);
  Parameters parameters;
  const uint32_t count = pack(tape, variant, parameters.data());
  const auto launch = [&](uint32_t blocks, uint32_t across, uint32_t down) {
    void* first = parameters.data();
    check(driver().launch(kernel, blocks, 1, 1, across, down, 1, 0, stream, &first, nullptr));
  };
  if (variant.grid == Grid::tiles) return launch(count, kBlockThreads, 1);
  if (tape.has_segments) {
    return launch(pieces_of(tape.bands.sums() / variant.lanes, kBlockThreads), kBlockThreads, 1);
  }
  if (const Bands& bands = tape.bands) {
    const uint32_t tiles = tiles_of(bands, variant);
    return launch(bands.matrices * bands.count * tiles,
                  pieces_of(bands.width / variant.lanes, tiles), bands.down);
  }
  if (!tape.box.has_rows) {
    return launch(pieces_of(count, int64_t{kBlockThreads} * variant.turns()), kBlockThreads, 1);
  }
  constexpr uint32_t kWarp = 32;
  const uint32_t busy = tape.box.inner() / variant.lanes;
  const uint32_t across = busy <= kWarp ? std::bit_ceil(busy) : pieces_of(busy, kWarp) * kWarp;
  const uint32_t down = std::max(1U, kBlockThreads / across);
  launch(pieces_of(count, down), across, down);
}

void Gpu::wait_for(void* stream) const {
  const InContext in_context(context_);
  check(Function<void*>(driver().library, "cuStreamSynchronize")(stream));
}

void Gpu::run(const Tape& tape, void* stream) {
  const InContext in_context(context_);
  const Box& box = tape.box;
  const int32_t spare = box.inner() % widest_lanes(tape);
  const bool is_flat = box.dims == 1 && !box.has_rows && !tape.bands && !has_bounds(tape);
  if (!is_flat || box.inner() < kSmallTape || spare == 0) return run_whole(tape, stream);
  // A few odd elements go alone, so that the rest can be packed.
  Tape part = tape;
  part.box.sizes[0] -= spare;
  run_whole(part, stream);
  for (Buffer& buffer : part.buffers) {
    buffer.address += int64_t{part.box.inner()} * buffer.strides[0] * size_of(buffer.type);
  }
  part.box.sizes[0] = spare;
  run_whole(part, stream);
}

}  // namespace dropcast::runtime
