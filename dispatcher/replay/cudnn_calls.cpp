// The convolutions and the attention that ATen gives to cuDNN. See Note [Library calls].
//
// A call runs a plan on a pack, which lists each tensor's number and address. A pack cannot be
// read, so what is put into it is noted.
#include <c10/util/ScopeExit.h>

#include <mutex>
#include <unordered_map>

#include "dispatcher/replay/hooks.h"
#include "dispatcher/state/thread.h"
#include "dispatcher/torch/cuda_calls.h"
#include "support/forks.h"
#include "support/library.h"

namespace dropcast::replay {
namespace {

// From cudnn_graph.h.
enum PackAttribute : int {
  kNumbers = 1000,
  kAddresses = 1001,
  kWorkspace = 1003,
  kLastOfPack = 1099
};
constexpr int kPackDescriptor = 16;
constexpr int kInt64 = 3;
constexpr int kPointer = 6;

struct Cudnn {
  void* library = dlopen(internals::patch_table::kCuda, RTLD_LAZY | RTLD_NOLOAD);
  dropcast::Function<void*, void**> stream{library, "cudnnGetStream"};
  dropcast::Function<void*, void*> set_stream{library, "cudnnSetStream"};
  dropcast::Function<int, void**> create{library, "cudnnBackendCreateDescriptor"};
  dropcast::Function<void*> finalize{library, "cudnnBackendFinalize"};
};

const Cudnn& cudnn() {
  static const Cudnn api;
  return api;
}

int (*real_set_attribute)(void*, int, int, int64_t, const void*) = nullptr;
int (*real_execute)(void*, void*, void*) = nullptr;
int (*real_destroy)(void*) = nullptr;

// A plan's address may be used again, and it may own the code and the memory of its launches.
struct Plans {
  std::mutex mutex;
  struct Known {
    uint64_t number;
    bool is_recorded = false;
  };
  std::unordered_map<const void*, Known> known;
  uint64_t count = 0;
};

template <typename Action>
auto with_plan(const void* plan, Action action) {
  Plans& plans = per_process<Plans>();
  const std::lock_guard lock(plans.mutex);
  return action(plans.known.try_emplace(plan, Plans::Known{++plans.count}).first->second);
}

int note_and_set_attribute(void* descriptor, int attribute, int type, int64_t count,
                           const void* values) {
  const int status = real_set_attribute(descriptor, attribute, type, count, values);
  if (attribute < kNumbers || attribute > kLastOfPack || status != 0) return status;
  ThreadState::CudnnPack& pack = this_thread().cudnn_pack;
  if (std::exchange(pack.descriptor, descriptor) != descriptor) pack.clear();
  const std::span words(static_cast<const uintptr_t*>(values), count);
  if (attribute == kNumbers) {
    pack.numbers.assign(words.begin(), words.end());
  } else if (attribute == kAddresses) {
    pack.addresses.assign(words.begin(), words.end());
  } else if (attribute == kWorkspace && count == 1) {
    pack.workspace = words[0];
  } else if (count > 0) {
    pack.has_more = true;
  }
  return status;
}

int note_and_destroy(void* descriptor) {
  ThreadState::CudnnPack& pack = this_thread().cudnn_pack;
  if (pack.descriptor == descriptor) {
    pack.descriptor = nullptr;
    return real_destroy(descriptor);
  }
  Plans& plans = per_process<Plans>();
  std::unique_lock lock(plans.mutex);
  const auto plan = plans.known.extract(descriptor);
  lock.unlock();
  if (plan && plan.mapped().is_recorded) forget_library_calls();
  return real_destroy(descriptor);
}

// One call of a plan. Some of its tensors may be numbers on the host, such as attention's scale.
class PlanCall {
 public:
  PlanCall(void* handle, void* plan, const ThreadState::CudnnPack& pack,
           const runtime::Replayer& replayer)
      : handle_(handle), plan_(plan), pack_(pack) {
    call_.add('n');
    call_.add(with_plan(plan, [](const Plans::Known& known) { return known.number; }));
    call_.add_address(pointer_to<void>(pack.workspace));
    for (size_t i = 0; i < pack.addresses.size(); ++i) {
      const void* const address = pointer_to<void>(pack.addresses[i]);
      const Place place = address == nullptr ? Place::here : replayer.place_of(address);
      const bool is_number = place == Place::host;
      is_whole_ = is_whole_ && place != Place::elsewhere;
      is_number_.push_back(is_number);
      call_.add(pack.numbers[i]);
      call_.add(is_number);
      is_number ? call_.add(*static_cast<const uint32_t*>(address)) : call_.add_address(address);
    }
  }

  const LibraryCall& call() const { return call_; }
  // Whether that describes all its tensors.
  bool is_whole() const { return is_whole_; }

  bool invoke(Addresses addresses, bool is_shifted, void* stream) const {
    with_plan(plan_, [](Plans::Known& known) { known.is_recorded = true; });
    // A number counts by its first four bytes. If it has more, the shifted call gives that away.
    std::vector<std::array<uint32_t, 4>> numbers(is_number_.size());
    std::vector<uintptr_t> given;
    auto next = addresses.begin() + 1;
    for (size_t i = 0; i < is_number_.size(); ++i) {
      numbers[i].fill(is_shifted ? UINT32_MAX : 0);
      if (is_number_[i]) numbers[i][0] = *pointer_to<uint32_t>(pack_.addresses[i]);
      given.push_back(is_number_[i] ? reinterpret_cast<uintptr_t>(numbers[i].data()) : *next++);
    }
    void* pack = nullptr;
    if (cudnn().create(kPackDescriptor, &pack) != 0) return false;
    const auto destroy = c10::make_scope_exit([&] { real_destroy(pack); });
    const int64_t count = std::ssize(given);
    return real_set_attribute(pack, kAddresses, kPointer, count, given.data()) == 0 &&
           real_set_attribute(pack, kNumbers, kInt64, count, pack_.numbers.data()) == 0 &&
           real_set_attribute(pack, kWorkspace, kPointer, 1, addresses.data()) == 0 &&
           cudnn().finalize(pack) == 0 && cudnn().set_stream(handle_, stream) == 0 &&
           real_execute(handle_, plan_, pack) == 0;
  }

 private:
  using Place = runtime::Replayer::Place;

  void* handle_;
  void* plan_;
  const ThreadState::CudnnPack& pack_;
  LibraryCall& call_ = empty_call();
  c10::SmallVector<bool, 32> is_number_;
  bool is_whole_ = true;
};

bool queue_plan(void* handle, void* plan, const void* descriptor) {
  const ThreadState::CudnnPack& pack = this_thread().cudnn_pack;
  void* stream = nullptr;
  if (pack.descriptor != descriptor || pack.has_more ||
      pack.numbers.size() != pack.addresses.size() || cudnn().stream(handle, &stream) != 0) {
    return false;
  }
  runtime::Replayer* const replayer = replayer_for_handle(stream);
  if (replayer == nullptr) return false;
  const PlanCall call(handle, plan, pack, *replayer);
  const auto invoke = [&](Addresses addresses, bool is_shifted, void* own) {
    const auto restore = c10::make_scope_exit([&] { cudnn().set_stream(handle, stream); });
    return call.invoke(addresses, is_shifted, own);
  };
  return call.is_whole() && replayer->call_library(call.call(), std::cref(invoke), stream);
}

int execute_or_queue(void* handle, void* plan, void* pack) {
  if (queue_plan(handle, plan, pack)) return 0;
  submit();
  return real_execute(handle, plan, pack);
}

}  // namespace

void queue_cudnn_calls() {
  using internals::replace_cuda_import;
  if (replace_cuda_import("cudnnBackendSetAttribute", real_set_attribute, note_and_set_attribute) &&
      replace_cuda_import("cudnnBackendDestroy", real_destroy, note_and_destroy)) {
    replace_cuda_import("cudnnBackendExecute", real_execute, execute_or_queue);
  }
}

}  // namespace dropcast::replay
