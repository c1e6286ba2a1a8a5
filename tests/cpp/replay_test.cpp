#include <random>

#include "dispatcher/torch/trampolines.h"
#include "kernels/replay/launch_thread.h"
#include "kernels/replay/library_calls.h"
#include "policies/cuda_calls.h"
#include "tests/cpp/catch.h"

namespace replay_test {

using namespace dropcast::replay;
using dropcast::pointer_to;

// A command whose argument is some words.
struct Work {
  uintptr_t function;
  uint32_t blocks = 1;
  std::vector<uintptr_t> words;
  void* stream = nullptr;

  bool operator==(const Work&) const = default;

  Command command() const {
    return {{pointer_to<void>(function)}, {{blocks, 1, 1}}, std::as_bytes(std::span(words))};
  }
  static Work of(const Command& command, void* stream) {
    Work work{reinterpret_cast<uintptr_t>(command.function.handle), command.geometry.blocks[0],
              std::vector<uintptr_t>(command.arguments.size() / sizeof(uintptr_t)), stream};
    std::ranges::copy(command.arguments, std::as_writable_bytes(std::span(work.words)).begin());
    return work;
  }
};

// Lists what it has run. Every `fails_every`th use of a graph fails.
struct Recorder final : Executor {
  struct ListedGraph final : Graph {
    ListedGraph(Recorder& owner, CommandList given) : owner(owner), commands(std::move(given)) {
      owner.nodes += commands.size();
    }
    ~ListedGraph() override { owner.nodes -= commands.size(); }

    bool update(size_t node, const Command& command) override {
      return owner.succeeds() && commands.update(node, command);
    }
    bool launch(void* stream) override {
      if (!owner.succeeds()) return false;
      for (size_t i = 0; i < commands.size(); ++i) owner.launch(commands[i], stream);
      return true;
    }

    Recorder& owner;
    CommandList commands;
  };

  bool succeeds() { return ++uses % fails_every != 0; }
  void launch(const Command& command, void* stream) override {
    if (keeps_list) done.push_back(Work::of(command, stream));
  }
  std::unique_ptr<Graph> build(const CommandList& commands) override {
    built += commands.size();
    return succeeds() ? std::make_unique<ListedGraph>(*this, commands) : nullptr;
  }
  size_t shortest_graph() const override { return 3; }

  std::vector<Work> done;
  bool keeps_list = true;
  size_t nodes = 0;
  size_t built = 0;
  size_t uses = 0;
  size_t fails_every = SIZE_MAX;
};

std::vector<Work> random_step(std::mt19937_64& random, size_t length, uintptr_t functions) {
  std::vector<Work> step(length);
  for (Work& each : step) each = {1 + random() % functions, 1, {random(), random()}};
  return step;
}

TEST_CASE("a queue runs what it is given, in order, however a loop changes", "[replay]") {
  std::mt19937_64 random(GENERATE(range(0, 20)));
  Recorder gpu;
  gpu.fails_every = GENERATE(SIZE_MAX, size_t{37});
  Queue queue(gpu);
  queue.leave_full_segments(random() % 2 == 0);
  std::vector<Work> step = random_step(random, 20 + random() % 150, 12);
  std::vector<Work> given;
  for (int turn = 0; turn < 20; ++turn) {
    const auto any = [&] { return step.begin() + static_cast<ptrdiff_t>(random() % step.size()); };
    any()->words[1] = random();
    any()->blocks = 1 + random() % 9;
    if (random() % 6 == 0) step.erase(any());
    if (random() % 9 == 0) any()->stream = &gpu;
    for (const Work& each : step) {
      queue.add(given.emplace_back(each).command(), each.stream);
      if (random() % 300 == 0) queue.submit();
    }
    if (random() % 4 != 0) queue.note_wait();
  }
  queue.submit();
  REQUIRE(std::ranges::equal(gpu.done, given));
  REQUIRE(queue.counts().matched > 0);
  REQUIRE(std::cmp_equal(queue.counts().matched + queue.counts().unmatched, given.size()));
}

TEST_CASE("threads share a queue with its own, and a submit launches all that came before",
          "[replay]") {
  constexpr uintptr_t kThreads = 3;
  constexpr uintptr_t kEach = 3000;
  struct Counter final : Executor {
    void launch(const Command& command, void* /*stream*/) override {
      const std::vector<uintptr_t> words = Work::of(command, nullptr).words;
      if (done.at(words[0])++ != words[1]) is_in_order = false;
    }
    std::unique_ptr<Graph> build(const CommandList& /*commands*/) override { return nullptr; }
    size_t shortest_graph() const override { return 3; }

    std::array<std::atomic<uintptr_t>, kThreads> done{};
    std::atomic<bool> is_in_order{true};
  } gpu;
  Queue queue(gpu);
  LaunchThread launcher(queue);
  const auto work = [&](uintptr_t thread) {
    std::mt19937_64 random(thread);
    for (uintptr_t count = 0; count < kEach; ++count) {
      queue.add(Work{1 + random() % 9, 1, {thread, count}}.command(), nullptr);
      launcher.wake();
      if (random() % 100 != 0) continue;
      queue.submit();
      if (gpu.done.at(thread) != count + 1) gpu.is_in_order = false;
    }
    while (gpu.done.at(thread) < kEach) std::this_thread::yield();  // nobody else submits the rest
  };
  std::vector<std::thread> threads;
  threads.reserve(kThreads);
  for (uintptr_t thread = 0; thread < kThreads; ++thread) threads.emplace_back(work, thread);
  for (std::thread& each : threads) each.join();
  REQUIRE(gpu.is_in_order);
}

TEST_CASE("a step is replayed from its second time, and only what changed is updated", "[replay]") {
  std::mt19937_64 random(0);
  Recorder gpu;
  Queue queue(gpu);
  const std::vector<Work> block = random_step(random, 100, 30);
  for (uintptr_t turn = 0; turn < 5; ++turn) {
    for (uintptr_t layer = 0; layer < 6; ++layer) {
      for (const Work& each : block) queue.add(Work{each.function, 1, {layer}}.command(), nullptr);
    }
    for (int i = 0; i < 3; ++i) queue.add(Work{99, 1, {turn}}.command(), nullptr);
    queue.note_wait();
  }
  REQUIRE(queue.counts().matched >= 2400);
  REQUIRE(queue.counts().updated <= 9);
}

TEST_CASE("a loop that never waits is cut in the same places", "[replay]") {
  std::mt19937_64 random(GENERATE(range(0, 5)));
  Recorder gpu;
  Queue queue(gpu);
  const std::vector<Work> step = random_step(random, 401, 30);
  for (int turn = 0; turn < 100; ++turn) {
    for (const Work& each : step) queue.add(each.command(), nullptr);
  }
  REQUIRE(queue.counts().matched > queue.counts().unmatched);
}

TEST_CASE("graphs are bounded, and so is what is spent on those that are never used", "[replay]") {
  std::mt19937_64 random(0);
  Recorder gpu;
  gpu.keeps_list = false;
  Queue queue(gpu);
  for (int turn = 0; turn < 1500; ++turn) {
    const std::vector<Work> step = random_step(random, 60, 1000);
    for (int repeat = 0; repeat < 2; ++repeat) {
      for (const Work& each : step) queue.add(each.command(), nullptr);
      queue.note_wait();
    }
  }
  REQUIRE(gpu.built > 80'000);
  REQUIRE(gpu.nodes < 66'000);
  Budget budget;
  while (budget.spend(1000)) {
  }
  budget.earn(0, 50'000);
  REQUIRE((budget.spend(1000) && !budget.spend(1)));
}

// A library whose one kernel gets these words.
using Words = std::function<std::vector<uintptr_t>(Addresses)>;

// Gives how many of ten calls were queued. Each of those must have got the library's own words.
size_t queued_calls(const Words& words_for, size_t meaningful_words) {
  std::mt19937_64 random(0);
  Recorder gpu;
  Queue queue(gpu);
  LibraryCalls calls(queue);
  const auto capture = [&](Addresses addresses, bool /*is_shifted*/) {
    CommandList commands;
    commands.add(Work{1, 1, words_for(addresses)}.command());
    return std::optional(commands);
  };
  for (int turn = 0; turn < 10; ++turn) {
    const auto fresh = [&] { return (uintptr_t{0x7f} << 40U) + (random() % (1U << 26U)) * 512; };
    LibraryCall call;
    const uintptr_t shared = fresh();
    for (const uintptr_t address : {fresh(), shared, uintptr_t{0}, shared}) {
      call.add_address(pointer_to<void>(address));
    }
    const bool is_queued = calls.add_to_queue(call, capture, nullptr);
    queue.note_wait();
    if (!is_queued) continue;
    REQUIRE(std::ranges::equal(
        std::span(gpu.done.back().words).first(meaningful_words),
        std::span<const uintptr_t>(words_for(call.addresses())).first(meaningful_words)));
  }
  return gpu.done.size();
}

TEST_CASE("a library's call is replayed if it only adds to its addresses", "[replay]") {
  uintptr_t padding = 0;
  const auto adding = [&](Addresses given) {
    return std::vector<uintptr_t>{given[1],       7,
                                  given[0] - 640, given[2],
                                  given[3] + 8,   (given[0] & 0xFFFFFFFFU) | (uintptr_t{5} << 32U),
                                  ++padding};
  };
  REQUIRE(queued_calls(adding, 6) == 9);
}

TEST_CASE("a library that does more with an address is always called", "[replay]") {
  using Encode = uintptr_t (*)(Addresses);
  const Encode encode = GENERATE(
      as<Encode>(), [](Addresses given) { return given[0] >> 4U; },
      [](Addresses given) { return given[0] >> 32U; }, [](Addresses given) { return given[0] * 2; },
      [](Addresses given) { return (given[0] + 1023) / 1024 * 1024; },
      [](Addresses given) { return given[1] - given[0]; });
  REQUIRE(queued_calls(
              [&](Addresses given) {
                return std::vector{given[1], encode(given)};
              },
              2) == 0);
}

TEST_CASE("a call's key has its addresses' alignments and aliases", "[replay]") {
  const auto key_of = [](uintptr_t one, uintptr_t other) {
    LibraryCall call;
    call.add_address(pointer_to<void>(one));
    call.add_address(pointer_to<void>(other));
    return call.key();
  };
  REQUIRE(key_of(256, 512) == key_of(4096, 768));
  REQUIRE(key_of(256, 512) != key_of(256, 256));
  REQUIRE(key_of(256, 512) != key_of(256, 528));
  REQUIRE(key_of(256, 512) != key_of(256, 0));
}

int hook_calls = 0;

double weigh(int a, double b, int64_t c, float d, int e, int f, int g, int h, int i, int j,
             double k) {
  return a + 2 * b + 3.0 * static_cast<double>(c) + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i +
         10 * j + 11 * k;
}

TEST_CASE("a trampoline passes on arguments in registers and on the stack", "[replay]") {
  const auto choose = [](void* function) noexcept {
    hook_calls +=
        weigh(9, 8, 7, 6, 5, 4, 3, 2, 1, 0, -1) > 0 ? 1 : 0;  // which spoils the registers
    return function;
  };
  void* const trampoline =
      dropcast::internals::trampoline_to(reinterpret_cast<void*>(weigh), choose);
  REQUIRE(reinterpret_cast<decltype(weigh)*>(trampoline)(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11) == 506);
  REQUIRE(hook_calls == 1);
  REQUIRE(dropcast::internals::trampoline_to(reinterpret_cast<void*>(weigh), choose) == trampoline);
}

TEST_CASE("a function of CUDA's that is not known is taken to be ordered", "[replay]") {
  using dropcast::CudaCall;
  using dropcast::kind_of_cuda_call;
  for (const char* const name : {"cudaNewThing", "cudaGraphLaunch", "cusolverDnSgetrf", "cudaFree",
                                 "cublasGetMatrixAsync", "cudaEventRecord", "ncclSend"}) {
    REQUIRE(kind_of_cuda_call(name) == CudaCall::ordered);
  }
  for (const char* const name : {"cudaGetDevice", "cuptiFinalize", "curl_easy_init", "malloc"}) {
    REQUIRE(kind_of_cuda_call(name) == CudaCall::none);
  }
  REQUIRE(kind_of_cuda_call("cuLaunchKernel") == CudaCall::computes);
  REQUIRE(kind_of_cuda_call("cudaStreamQuery") == CudaCall::asks);
  REQUIRE(kind_of_cuda_call("cudaStreamSynchronize") == CudaCall::wait);
}

}  // namespace replay_test
