// The CUDA text that every generated kernel begins with. It includes no header of CUDA's, so NVRTC
// needs no toolkit and little time.
#pragma once

#include <string_view>

namespace dropcast::codegen {

constexpr std::string_view kPrelude = R"cuda(
#include "kernels/numbers.h"
using dropcast::from_f16, dropcast::to_bf16_pair, dropcast::to_f16;
#define DEVICE __device__ __forceinline__
#define EACH_LANE _Pragma("unroll") for (int lane = 0; lane < kLanes; ++lane)
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;
enum class Type { f32, bf16, f16, boolean };
enum Stepping { packed, same, strided };
using Lanes = float[kLanes];

DEVICE float narrow(float x, Type type) {
  if (type == Type::f32) return x;
  if (type == Type::f16) return from_f16(to_f16(x));
  if (type == Type::boolean) return x != 0;
  return __uint_as_float(to_bf16_pair(0, x));
}

// What is stored has been narrowed already.
template <Type> struct Stored;
template <> struct Stored<Type::f32> {
  float bits;
  DEVICE float get() const { return bits; }
  DEVICE void set(float x) { bits = x; }
};
template <> struct Stored<Type::bf16> {
  u16 bits;
  DEVICE float get() const { return __uint_as_float(u32(bits) << 16); }
  DEVICE void set(float x) { bits = __float_as_uint(x) >> 16; }
};
template <> struct Stored<Type::f16> {
  u16 bits;
  DEVICE float get() const {
    const float x = from_f16(bits);
    return kKeepsNanBits && x != x ? __uint_as_float(u32(short(bits)) << 13 | 0x70000000) : x;
  }
  DEVICE void set(float x) {
    const u32 wide = __float_as_uint(x);
    bits = kKeepsNanBits && x != x ? (wide >> 16 & 0x8000) | (wide >> 13 & 0x7FFF) : to_f16(x);
  }
};
template <> struct Stored<Type::boolean> {
  u8 bits;
  DEVICE float get() const { return bits != 0; }
  DEVICE void set(float x) { bits = x != 0; }
};

// Moved as whole words, or the compiler would split the access.
template <int kBytes> struct alignas(16) Words { uint4 at[kBytes / 16]; };
template <> struct Words<8> { uint2 at; };
template <> struct Words<4> { u32 at; };
template <> struct Words<2> { u16 at; };
template <> struct Words<1> { u8 at; };
template <Type kType> union Pack {
  Words<sizeof(Stored<kType>) * kLanes> words;
  Stored<kType> at[kLanes];
};

template <Type kType, Stepping kStepping>
DEVICE void load(Lanes& x, const char* base, u32 offset, u32 stride) {
  const auto* first = reinterpret_cast<const Stored<kType>*>(base) + offset;
  if (kStepping == packed) {
    Pack<kType> pack;
    pack.words = reinterpret_cast<const Pack<kType>*>(first)->words;
    EACH_LANE x[lane] = pack.at[lane].get();
  } else {
    EACH_LANE x[lane] = first[kStepping == same ? 0 : lane * stride].get();
  }
}

template <Type kType, Stepping kStepping>
DEVICE void store(const Lanes& x, char* base, u32 offset, u32 stride) {
  auto* first = reinterpret_cast<Stored<kType>*>(base) + offset;
  if (kStepping == packed) {
    Pack<kType> pack;
    EACH_LANE pack.at[lane].set(x[lane]);
    reinterpret_cast<Pack<kType>*>(first)->words = pack.words;
  } else if (kStepping == strided) {
    EACH_LANE first[lane * stride].set(x[lane]);
  } else if (threadIdx.x == 0) {  // one value for the row
    first->set(x[0]);
  }
}

template <Type kType, Stepping kStepping, Stepping kOfIndices>
DEVICE void gather(Lanes& x, const char* base, u32 offset, u32 stride, const char* indices,
                   u32 first, u32 gap, const u32* rows) {
  const auto start_of_row = [&](int lane) {
    const long long index = reinterpret_cast<const long long*>(indices)[first + lane * gap];
    assert(index >= int(rows[0]) && index < int(rows[1]) && "index out of bounds");
    return offset + u32(index < 0 ? index + rows[1] : index) * rows[2];
  };
  if (kOfIndices == same) return load<kType, kStepping>(x, base, start_of_row(0), stride);
  const auto* table = reinterpret_cast<const Stored<kType>*>(base);
  EACH_LANE x[lane] = table[start_of_row(lane) + lane * stride].get();
}

// One thread's walk down a band of sorted rows.
struct SegmentWalk {
  u32 column, width, band, end;
  bool is_first_run;
  Lanes total;

  // `buffers` are the keys, their order and the target; `words` the keys' stride and its rows.
  DEVICE void add(const Lanes& x, u32 row, char* firsts, char* const* buffers, const u32* words) {
    EACH_LANE total[lane] += x[lane];
    const u32* keys = reinterpret_cast<const u32*>(buffers[0]);
    const u32 key = keys[row * words[0]];
    if (row + 1 < end && keys[(row + 1) * words[0]] == key) return;
    assert(key < words[1] && "index out of bounds");
    if (is_first_run) {
      store<Type::f32, packed>(total, firsts, band * width + column, 1);
    } else {
      Lanes old;
      load<Type::f32, packed>(old, buffers[2], key * width + column, 1);
      EACH_LANE total[lane] += old[lane];
      store<Type::f32, packed>(total, buffers[2], key * width + column, 1);
    }
    is_first_run = false;
    EACH_LANE total[lane] = 0;
  }
};

// Divides by multiplying, for numbers under 2^31.
struct Divisor {
  u32 size, factor, shift;
  DEVICE u32 take_remainder(u32& index) const {
    const u32 quotient = (__umulhi(index, factor) + index) >> shift;
    const u32 remainder = index - quotient * size;
    index = quotient;
    return remainder;
  }
};

// In a tile, neighbouring threads lie along the last dimension, but along the one before where they
// meet a crossed buffer. A slot stands for one place, and the padding spreads both over the banks.
constexpr int kPitch = kDown + 32 / kAcross;
DEVICE u32 own_slot() { return threadIdx.x % kAcross * kPitch + threadIdx.x / kAcross; }
DEVICE u32 crossed_slot() { return threadIdx.x / kDown * kPitch + threadIdx.x % kDown; }

DEVICE void exchange(const Lanes& given, Lanes& taken, u32 given_slot, u32 taken_slot) {
  __shared__ float slots[kLanes][kAcross * kPitch];
  EACH_LANE slots[lane][given_slot] = given[lane];
  __syncthreads();
  EACH_LANE taken[lane] = slots[lane][taken_slot];
  __syncthreads();
}

// A row's threads lie along x: a power of two up to 32, or else whole warps.
template <bool kTakesLargest> DEVICE float reduce_row(const Lanes& x, bool is_active) {
  const auto join = [](float one, float other) { return kTakesLargest ? fmaxf(one, other) : one + other; };
  const float nothing = kTakesLargest ? __uint_as_float(0xFF800000) : 0;
  float total = nothing;
  EACH_LANE total = join(total, x[lane]);
  if (!is_active) total = nothing;
  for (u32 gap = min(blockDim.x, 32U) / 2; gap > 0; gap /= 2) total = join(total, __shfl_xor_sync(~0U, total, gap));
  if (blockDim.x <= 32) return total;
  __shared__ float of_warps[32];
  const u32 warps = blockDim.x / 32;
  __syncthreads();
  if (threadIdx.x % 32 == 0) of_warps[threadIdx.y * warps + threadIdx.x / 32] = total;
  __syncthreads();
  total = nothing;
  for (u32 warp = 0; warp < warps; ++warp) total = join(total, of_warps[threadIdx.y * warps + warp]);
  return total;
}

template <bool kTakesLargest> DEVICE void add_to(float& total, float term) {
  if (!kTakesLargest) total += term;
  if (kTakesLargest && fabsf(term) <= 3.4028235e38F) total = fmaxf(total, fabsf(term));
}

// Adds up what the threads of each column have, and stores it `gap` apart for the lanes.
template <bool kTakesLargest>
DEVICE void store_band_sums(Lanes& x, char* base, u32 offset, u32 gap, bool is_active) {
  __shared__ float slots[kLanes][kAcross * kDown];
  const u32 own = threadIdx.y * blockDim.x + threadIdx.x;
  for (u32 half = blockDim.y / 2; half > 0; half /= 2) {
    if (threadIdx.y >= half && threadIdx.y < 2 * half) EACH_LANE slots[lane][own] = x[lane];
    __syncthreads();
    const u32 other = own + half * blockDim.x;
    if (threadIdx.y < half) EACH_LANE add_to<kTakesLargest>(x[lane], slots[lane][other]);
  }
  __syncthreads();
  if (is_active && threadIdx.y == 0) store<Type::f32, strided>(x, base, offset, gap);
}

// Philox 4x32-10 (Salmon et al., 2011): the four numbers that hold the one for an element.
DEVICE uint4 bits_around(u32 element, const u32* draws) {
  const u32 threads = draws[4], fours = draws[5] / 4;
  const u32 four = element / 4, turn = four >> (fours - 1);
  u64 seed = u64(draws[1]) << 32 | draws[0], counter = u64(draws[3]) << 32 | draws[2];
  if (draws[7] != 0) {
    seed = *reinterpret_cast<const u64*>(seed);
    counter = *reinterpret_cast<const u64*>(counter) / 4 + (draws[7] - 1);
  }
  counter += turn / threads * fours + (four & (fours - 1));
  uint4 x{u32(counter), u32(counter >> 32), turn % threads, 0};
  _Pragma("unroll") for (u32 step = 0; step < 10; ++step) {
    const u64 first = u64(0xD2511F53) * x.x, second = u64(0xCD9E8D57) * x.z;
    x = {u32(second >> 32) ^ x.y ^ (u32(seed) + step * 0x9E3779B9), u32(second),
         u32(first >> 32) ^ x.w ^ (u32(seed >> 32) + step * 0xBB67AE85), u32(first)};
  }
  return x;
}

template <Stepping kStepping>
DEVICE void draw(Lanes& x, const char* base, u32 offset, u32 stride, const u32* draws) {
  constexpr bool kByFours = kStepping == packed && kLanes >= 4;
  uint4 four;
  EACH_LANE {
    const u32 element = u32(reinterpret_cast<u64>(base)) + offset + lane * (kByFours ? 1 : stride);
    if (!kByFours || lane % 4 == 0) four = bits_around(element, draws);
    const u32 place = kByFours ? lane % 4 : element % 4;
    const u32 bits = place == 0 ? four.x : place == 1 ? four.y : place == 2 ? four.z : four.w;
    x[lane] = fmaf(float(bits), 0x1p-32F, 0x1p-33F) < __uint_as_float(draws[6]);
  }
}
)cuda";

}  // namespace dropcast::codegen
