#include "kernels/codegen/list_launches.h"

#include <fmt/format.h>

#include <algorithm>

#include "kernels/codegen/interpreter.h"
#include "kernels/codegen/known_kernels.h"
#include "kernels/codegen/source.h"
#include "kernels/numbers.h"
#include "support/addresses.h"
#include "support/invariant.h"

namespace dropcast::codegen {
namespace {

constexpr int kListLanes = 4;
constexpr int kListTurns = 2;
constexpr int kListTile = kBlockThreads * kListLanes * kListTurns;
constexpr size_t kMostAddresses = 320;
constexpr size_t kMostPositions = 96;

struct ListArguments {
  std::array<uintptr_t, kMostAddresses> addresses;
  std::array<uint32_t, kMostPositions> sizes;
  std::array<uint32_t, kMostPositions> first_tiles;
  std::array<uint32_t, kMostListWords> words;
  uint32_t count;
};

// One block works on one tile of one position. Without __grid_constant__, each thread would copy
// the tables to local memory.
constexpr std::string_view kListKernel = R"cuda(
struct Arguments {{
  char* base[{addresses}];
  u32 size[{positions}], first_tile[{positions}], word[{words}], count;
}};
static_assert(sizeof(Arguments) == {bytes}, "the host passes another struct");
constexpr int kLists = {lists}, kThreads = {threads};
constexpr u32 kStored = {stored};

DEVICE void compute(float (&lists)[kLists], const u32* word) {{
{body}}}

extern "C" __global__ void __launch_bounds__(kThreads) {name}(__grid_constant__ const Arguments given) {{
  u32 position = 0;
  for (u32 step = 64; step > 0; step /= 2) {{
    if (position + step < given.count && given.first_tile[position + step] <= blockIdx.x) position += step;
  }}
  const u32 start = (blockIdx.x - given.first_tile[position]) * kThreads * kLanes * kTurns;
  const u32 size = min(given.size[position] - start, u32(kThreads * kLanes * kTurns));
  char* base[kLists];
  bool is_aligned = true;
#define EACH_LIST _Pragma("unroll") for (int list = 0; list < kLists; ++list)
#define EACH_TURN _Pragma("unroll") for (u32 turn = 0, at = threadIdx.x * kLanes; turn < kTurns; ++turn, at += kThreads * kLanes)
  EACH_LIST {{
    base[list] = given.base[position * (kLists + 1) + list] + u64(start) * sizeof(float);
    is_aligned &= u64(base[list]) % sizeof(Lanes) == 0;
  }}
  u16* const copy = reinterpret_cast<u16*>(given.base[position * (kLists + 1) + kLists]);
  is_aligned &= u64(copy) % sizeof(uint2) == 0;
  const u32 packed_size = is_aligned ? size / kLanes * kLanes : 0;
  float values[kLists];
  Lanes x[kTurns][kLists];
  // All loads go first, so that they are in flight together.
  EACH_TURN if (at < packed_size) EACH_LIST load<Type::f32, packed>(x[turn][list], base[list], at, 1);
  EACH_TURN if (at < packed_size) {{
    EACH_LANE {{
      EACH_LIST values[list] = x[turn][list][lane];
      compute(values, given.word);
      EACH_LIST x[turn][list][lane] = values[list];
    }}
    EACH_LIST if (kStored >> list & 1) store<Type::f32, packed>(x[turn][list], base[list], at, 1);
    const Lanes& first = x[turn][0];
    if (copy != nullptr) *reinterpret_cast<uint2*>(copy + start + at) = {{to_bf16_pair(first[0], first[1]), to_bf16_pair(first[2], first[3])}};
  }}
  for (u32 at = packed_size + threadIdx.x; at < size; at += kThreads) {{
    EACH_LIST values[list] = reinterpret_cast<float*>(base[list])[at];
    compute(values, given.word);
    EACH_LIST if (kStored >> list & 1) reinterpret_cast<float*>(base[list])[at] = values[list];
    if (copy != nullptr) copy[start + at] = to_bf16_pair(values[0], 0);
  }}
}}
)cuda";

KernelText text_for_lists(const Tape& tape) {
  std::string body;
  uint32_t stored = 0;
  for (int index = 0; index < tape.instructions.size(); ++index) {
    const auto& [op, type, operands] = tape.instructions[index];
    if (op == Op::store) {
      stored |= 1U << operands[0];
      body += fmt::format("  lists[{}] = x{};\n", operands[0], operands[1]);
    } else if (op == Op::load) {
      body += fmt::format("  const float x{} = lists[{}];\n", index, operands[0]);
    } else if (op == Op::number) {
      body += fmt::format("  const float x{} = __uint_as_float(word[{}]);\n", index, operands[0]);
    } else {
      body += fmt::format("  const float x{} = of_{}(Type::f32", index, name_of(op));
      for (int i = 0; i < operand_count(op); ++i) body += fmt::format(", x{}", operands.at(i));
      body += ");\n";
    }
  }
  using fmt::arg;
  return {"lists:" + work_of(tape),
          preamble_of(tape, kListLanes, kListTurns) +
              fmt::format(kListKernel, arg("addresses", kMostAddresses),
                          arg("positions", kMostPositions), arg("words", kMostListWords),
                          arg("bytes", sizeof(ListArguments)), arg("lists", tape.buffers.size()),
                          arg("threads", kBlockThreads), arg("stored", stored), arg("body", body),
                          arg("name", kKernelName))};
}

}  // namespace

const Kernel& kernel_for_lists(const Tape& tape) {
  DROPCAST_ASSERT(tape.words.size() <= kMostListWords);
  std::string key = fmt::format("lists {} ", tape.buffers.size());
  key.append(reinterpret_cast<const char*>(tape.instructions.begin()),
             tape.instructions.size() * sizeof(Instruction));
  return kernel_with_key(key, [&] { return text_for_lists(tape); });
}

void take_launch(const Kernel& kernel, const Tape& tape, ListPositions& positions, Launch& launch) {
  const size_t width = tape.buffers.size() + 1;
  const size_t count = std::min({positions.sizes.size(), kMostPositions, kMostAddresses / width});
  ListArguments arguments{};
  arguments.count = static_cast<uint32_t>(count);
  std::ranges::copy(positions.addresses.first(count * width), arguments.addresses.begin());
  std::ranges::copy(tape.words, arguments.words.begin());
  uint32_t tiles = 0;
  for (size_t i = 0; i < count; ++i) {
    arguments.sizes.at(i) = positions.sizes[i];
    arguments.first_tiles.at(i) = tiles;
    tiles += pieces_of(positions.sizes[i], kListTile);
  }
  launch.set(kernel, tiles, {kBlockThreads}, arguments);
  positions = {positions.sizes.subspan(count), positions.addresses.subspan(count * width)};
}

void interpret(Tape tape, ListPositions positions) {
  auto address = positions.addresses.begin();
  for (const int32_t size : positions.sizes) {
    tape.box = {1, {size}};
    for (Buffer& buffer : tape.buffers) buffer = {*address++, {1}, Type::f32};
    interpret(tape);
    auto* const copy = pointer_to<uint16_t>(*address++);
    if (copy == nullptr) continue;
    std::ranges::transform(std::span(pointer_to<const float>(tape.buffers[0].address), size), copy,
                           [](float each) { return static_cast<uint16_t>(to_bf16_pair(each, 0)); });
  }
}

}  // namespace dropcast::codegen
