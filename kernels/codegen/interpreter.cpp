#include "kernels/codegen/interpreter.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>
#include <span>
#include <stdexcept>
#include <utility>
#include <vector>

#include "kernels/numbers.h"

namespace dropcast::codegen {
namespace {

constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

float rsqrtf(float value) {
  return 1 / sqrtf(value);
}

using Sources = std::array<const float*, 4>;

template <typename Formula>
void apply_to_each(Formula formula, Type type, const Sources& from, std::span<float> results) {
  for (size_t i = 0; i < results.size(); ++i) {
    results[i] = narrow(formula(type, from[0][i], from[1][i], from[2][i], from[3][i]), type);
  }
}

void apply_formula(Op op, Type result_type, const Sources& sources, std::span<float> results) {
#define DROPCAST_CASE(name, operands, ...)                                               \
  case Op::name:                                                                         \
    return apply_to_each(                                                                \
        []([[maybe_unused]] Type type, float a, [[maybe_unused]] float b,                \
           [[maybe_unused]] float c, [[maybe_unused]] float d) -> float { __VA_ARGS__ }, \
        result_type, sources, results);
  switch (op) {
    DROPCAST_FORMULAS(DROPCAST_CASE)
    default:
      throw std::logic_error("dropcast has a bug: the interpreter met an unknown instruction");
  }
#undef DROPCAST_CASE
}

// A NaN keeps its bits, as in generated kernels.
float widen(uint16_t half) {
  const float value = from_f16(half);
  const auto extended = static_cast<uint32_t>(std::bit_cast<int16_t>(half));
  return std::isnan(value) ? float_of(extended << 13U | 0x70000000U) : value;
}

uint16_t shorten(float narrowed) {
  if (!std::isnan(narrowed)) return to_f16(narrowed);
  const uint32_t wide = bits_of(narrowed);
  return (wide >> 16U & 0x8000U) | (wide >> 13U & 0x7FFFU);
}

// NOLINTBEGIN(performance-no-int-to-ptr): a tape holds addresses as kernels take them
float read(const Buffer& buffer, int64_t offset) {
  switch (buffer.type) {
    case Type::f32:
      return reinterpret_cast<const float*>(buffer.address)[offset];
    case Type::bf16:
      return from_bf16(reinterpret_cast<const uint16_t*>(buffer.address)[offset]);
    case Type::f16:
      return widen(reinterpret_cast<const uint16_t*>(buffer.address)[offset]);
    default:
      return reinterpret_cast<const uint8_t*>(buffer.address)[offset] != 0 ? 1 : 0;
  }
}

void write(const Buffer& buffer, int64_t offset, float value) {
  switch (buffer.type) {
    case Type::f32:
      reinterpret_cast<float*>(buffer.address)[offset] = value;
      return;
    case Type::bf16:
      reinterpret_cast<uint16_t*>(buffer.address)[offset] = std::bit_cast<uint32_t>(value) >> 16U;
      return;
    case Type::f16:
      reinterpret_cast<uint16_t*>(buffer.address)[offset] = shorten(value);
      return;
    default:
      reinterpret_cast<uint8_t*>(buffer.address)[offset] = value != 0 ? 1 : 0;
  }
}

template <typename T>
T* elements_of(const Buffer& buffer) {
  return reinterpret_cast<T*>(buffer.address);
}
// NOLINTEND(performance-no-int-to-ptr)

// Some neighbours along the innermost dimension.
struct Stretch {
  int64_t row;
  int64_t begin;
  size_t length;
};

Extents place_of(const Box& box, Stretch stretch) {
  Extents place{};
  place[box.dims - 1] = static_cast<int32_t>(stretch.begin);
  for (int dim = box.dims - 2; dim >= 0; --dim) {
    place[dim] = static_cast<int32_t>(stretch.row % box.sizes[dim]);
    stretch.row /= box.sizes[dim];
  }
  return place;
}

// Calls `access` with the index in the stretch, and the offset, of each element that the buffer
// has.
template <typename Access>
void for_each_offset(const Tape& tape, const Buffer& buffer, Stretch stretch, Access access) {
  const int last = tape.box.dims - 1;
  Extents place = place_of(tape.box, stretch);
  const auto [bounded, word] = buffer.bounds;
  if (bounded >= 0) place[bounded] -= static_cast<int32_t>(tape.words[word]);
  int64_t offset = std::inner_product(place.begin(), place.end(), buffer.strides.begin(),
                                      int64_t{0}, std::plus<>(), std::multiplies<int64_t>());
  for (size_t i = 0; i < stretch.length; ++i, ++place[last], offset += buffer.strides[last]) {
    if (bounded < 0 || static_cast<uint32_t>(place[bounded]) < tape.words[word + 1])
      access(i, offset);
  }
}

float add_to(float total, float term, Op op) {
  if (op == Op::band_sum) return total + term;
  return std::isfinite(term) ? std::max(total, std::abs(term)) : total;
}

void add_to_bands(const Tape& tape, Op op, const Buffer& sums, Stretch stretch,
                  const float* terms) {
  const Bands& bands = tape.bands;
  int64_t place = stretch.row * tape.box.inner() + stretch.begin;
  for (size_t i = 0; i < stretch.length; ++i, ++place) {
    const int64_t matrix = place / bands.width / bands.rows;
    const int64_t row = place / bands.width % bands.rows;
    const int64_t offset =
        (matrix * bands.width + place % bands.width) * bands.count + row / bands.height;
    write(sums, offset, add_to(row % bands.height == 0 ? 0 : read(sums, offset), terms[i], op));
  }
}

// The indices have been checked.
void gather(const Tape& tape, const Instruction& instruction, Stretch stretch,
            std::span<float> results) {
  const Buffer& table = tape.buffers[instruction.operands[0]];
  const Buffer& indices = tape.buffers[instruction.operands[1]];
  const int64_t rows = tape.words[instruction.operands[2] + 1];
  std::vector<int64_t> chosen(stretch.length);
  for_each_offset(tape, indices, stretch, [&](size_t i, int64_t offset) {
    chosen[i] = (elements_of<int64_t>(indices)[offset] + rows) % rows;
  });
  for_each_offset(tape, table, stretch, [&](size_t i, int64_t offset) {
    results[i] = read(table, offset + chosen[i] * table.table_stride);
  });
}

// Where each row of terms is to be added. The sums of first runs begin at zero.
std::vector<float*> destinations_of(const Tape& tape) {
  const auto* const sum = std::ranges::find(tape.instructions, Op::segment_sum, &Instruction::op);
  if (sum == tape.instructions.end()) return {};
  const Bands& bands = tape.bands;
  auto* const firsts = elements_of<float>(tape.buffers[sum->operands[0]]);
  const Buffer* const buffers = &tape.buffers[sum->operands[2]];
  const auto key = [&](int64_t position) -> int64_t {
    return elements_of<int32_t>(buffers[0])[position * tape.words[sum->operands[3]]];
  };
  const auto* const order = elements_of<int64_t>(buffers[1]);
  std::fill_n(firsts, bands.sums(), 0.F);
  std::vector<float*> destinations(bands.rows);
  for (int64_t position = 0; position < bands.rows; ++position) {
    const int64_t band = position / bands.height;
    const bool is_first_run = bands.count > 1 && key(position) == key(band * bands.height);
    destinations[order != nullptr ? order[position] : position] =
        is_first_run ? firsts + band * bands.width
                     : elements_of<float>(buffers[2]) + key(position) * bands.width;
  }
  return destinations;
}

void run_stretch(const Tape& tape, Stretch stretch, float* registers,
                 std::span<float* const> destinations) {
  const size_t length = stretch.length;
  for (int index = 0; index < tape.instructions.size(); ++index) {
    const auto& [op, type, operands] = tape.instructions[index];
    const std::span results(registers + index * length, length);
    const auto source = [&, &operands = operands](int i) {
      return registers + operands[i] * length;
    };
    if (op == Op::load || op == Op::store) {
      const Buffer& buffer = tape.buffers[operands[0]];
      for_each_offset(
          tape, buffer, stretch, [&, is_load = op == Op::load](size_t i, int64_t offset) {
            is_load ? void(results[i] = read(buffer, offset)) : write(buffer, offset, source(1)[i]);
          });
    } else if (op == Op::is_before) {
      Extents place = place_of(tape.box, stretch);
      for (float& result : results) {
        result = std::cmp_less(place[operands[0]], tape.words[operands[1]]) ? 1 : 0;
        ++place[tape.box.dims - 1];
      }
    } else if (op == Op::number) {
      std::ranges::fill(results, std::bit_cast<float>(tape.words[operands[0]]));
    } else if (op == Op::gather) {
      gather(tape, tape.instructions[index], stretch, results);
    } else if (op == Op::segment_sum) {
      int64_t place = stretch.row * tape.box.inner() + stretch.begin;
      for (size_t i = 0; i < length; ++i, ++place) {
        destinations[place / tape.bands.width][place % tape.bands.width] += source(1)[i];
      }
    } else if (op == Op::band_sum || op == Op::band_max) {
      add_to_bands(tape, op, tape.buffers[operands[0]], stretch, source(1));
    } else if (op == Op::row_sum) {
      const auto sum = static_cast<float>(std::accumulate(source(0), source(0) + length, 0.0));
      std::ranges::fill(results, narrow(sum * *source(1), type));
    } else if (op == Op::row_max) {
      const float largest =
          std::accumulate(source(0), source(0) + length, -std::numeric_limits<float>::infinity(),
                          [](float one, float other) { return std::fmax(one, other); });
      std::ranges::fill(results, narrow(largest * *source(1), type));
    } else {
      apply_formula(op, type, {source(0), source(1), source(2), source(3)}, results);
    }
  }
}

}  // namespace

float narrow(float value, Type type) {
  switch (type) {
    case Type::f32:
      return value;
    case Type::bf16:
      // A NaN becomes the one that ATen gives on the CPU.
      return std::isnan(value) ? kNan : from_bf16(to_bf16_pair(value, 0));
    case Type::f16:
      return std::isnan(value) ? std::copysign(kNan, value) : from_f16(to_f16(value));
    default:
      return value != 0 ? 1 : 0;
  }
}

void interpret(const Tape& tape) {
  constexpr int64_t kStretch = 512;
  const int64_t inner = tape.box.inner();
  const int64_t longest = tape.box.has_rows ? inner : std::min(inner, kStretch);
  std::vector<float> registers(longest * tape.instructions.size());
  const std::vector<float*> destinations = destinations_of(tape);
  for (int64_t row = 0, rows = tape.box.count() / inner; row < rows; ++row) {
    for (int64_t begin = 0; begin < inner; begin += longest) {
      const auto length = static_cast<size_t>(std::min(longest, inner - begin));
      run_stretch(tape, {row, begin, length}, registers.data(), destinations);
    }
  }
}

}  // namespace dropcast::codegen
