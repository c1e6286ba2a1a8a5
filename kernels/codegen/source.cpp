#include "kernels/codegen/source.h"

#include <fmt/format.h>

#include <algorithm>
#include <bitset>
#include <iterator>
#include <string_view>

#include "kernels/codegen/prelude.h"

namespace dropcast::codegen {
namespace {

#define DROPCAST_TEXT(name, operands, ...) #__VA_ARGS__,
constexpr std::array kFormulaBodies{DROPCAST_FORMULAS(DROPCAST_TEXT)};
#undef DROPCAST_TEXT

constexpr std::array kTypeNames{"Type::f32", "Type::bf16", "Type::f16", "Type::boolean"};
constexpr std::array kSteppingNames{"packed", "same", "strided", "strided"};

// Some jobs keep integers in fp16 tensors, and the GPU's conversions change those that look like
// NaN. Avoiding that takes time, so only kernels that store what no formula has rounded do so.
bool moves_fp16(const Tape& tape) {
  return std::ranges::any_of(tape.instructions, [&](const Instruction& each) {
    if (each.op != Op::store || each.type != Type::f16) return false;
    const Instruction& stored = tape.instructions[each.operands[1]];
    return stored.op == Op::load || stored.op == Op::gather || stored.type != Type::f16;
  });
}

// Empty for what only moves data.
std::string_view work_of(Op op) {
  const bool only_moves =
      op == Op::load || op == Op::number || op == Op::is_before || op == Op::store;
  return only_moves ? "" : name_of(op);
}

class SourceWriter {
 public:
  SourceWriter(const Tape& tape, const Variant& variant) : tape_(tape), variant_(variant) {}

  std::string write() && {
    text_ = preamble_of(tape_, variant_.lanes, variant_.turns());
    write_arguments();
    line("extern \"C\" __global__ void __launch_bounds__({}) {}(const Arguments given) {{",
         variant_.grid == Grid::long_rows ? kMostRowThreads : kBlockThreads, kKernelName);
    if (tape_.has_segments) {
      write_walk_down_segments();
    } else {
      tape_.bands ? write_walk_down_band() : write_turns();
    }
    line("}}");
    return std::move(text_);
  }

 private:
  void write_turns() {
    line("  Lanes results[kTurns][{}]{{}};", tape_.instructions.size());
    // All loads go first, so that they are in flight together.
    for (const bool loads : {true, false}) {
      line("  _Pragma(\"unroll\") for (int turn = 0; turn < kTurns; ++turn) {{");
      line("  Lanes* const x = results[turn];");
      write_offsets(write_place());
      for (int index = 0; index < tape_.instructions.size(); ++index) {
        const auto& [op, type, operands] = tape_.instructions[index];
        if ((op == Op::load || op == Op::gather) == loads) write_instruction(index);
        if (!loads && (op == Op::load || op == Op::draw) && is_crossed(operands[0])) {
          line("  exchange(x[{0}], x[{0}], crossed_slot(), own_slot());", index);
        }
      }
      line("  }}");
    }
  }

  void write_walk_down_segments() {
    const auto* const sum =
        std::ranges::find(tape_.instructions, Op::segment_sum, &Instruction::op);
    line("  const u32 thread = blockIdx.x * {} + threadIdx.x;", kBlockThreads);
    line("  const u32 step = thread % given.steps, band = thread / given.steps;");
    line("  if (band >= given.bands) return;");
    line("  const u32 end = min(given.rows, (band + 1) * given.height);");
    line("  const u64* const order = (const u64*)given.base[{}];", sum->operands[2] + 1);
    line("  SegmentWalk walk{{step * kLanes, given.steps * kLanes, band, end, given.bands > 1}};");
    line("  for (u32 top = band * given.height; top < end; top += kTurns) {{");
    write_turns();
    line("  }}");
  }

  void write_walk_down_band() {
    line("  const u32 step = blockIdx.x % given.tiles * blockDim.x + threadIdx.x;");
    line("  const u32 band = blockIdx.x / given.tiles % given.bands;");
    line("  const u32 matrix = blockIdx.x / given.tiles / given.bands;");
    line("  const u32 end = min(given.rows, (band + 1) * given.height);");
    line("  Lanes totals[{}]{{}};", tape_.buffers.size());
    line(
        "  for (u32 top = band * given.height + threadIdx.y; top < end; top += kTurns * "
        "blockDim.y) {{");
    write_turns();
    line("  }}");
    line("  const u32 first_sum = (matrix * given.steps + step) * kLanes * given.bands + band;");
    for (const auto& [op, type, operands] : tape_.instructions) {
      if (op != Op::band_sum && op != Op::band_max) continue;
      line(
          "  store_band_sums<{1}>(totals[{0}], given.base[{0}], first_sum, given.bands, step < "
          "given.steps);",
          int{operands[0]}, op == Op::band_max);
    }
  }

  template <typename... Parts>
  void line(fmt::format_string<Parts...> format, Parts&&... parts) {
    fmt::format_to(std::back_inserter(text_), format, std::forward<Parts>(parts)...);
    text_ += '\n';
  }

  void write_arguments() {
    line("struct Arguments {{\n  char* base[{0}];\n  u32 stride[{0}][{1}];\n  Divisor size[{1}];",
         tape_.buffers.size(), tape_.box.dims);
    line("  u32 count;  // of threads, rows or tiles");
    if (variant_.grid == Grid::tiles) line("  u32 height, width;");
    if (tape_.bands) line("  u32 rows, height, bands, steps, tiles;");
    if (tape_.words.size() > 0) line("  u32 word[{}];", tape_.words.size());
    line("}};");
  }

  // Leaves `index`, to be divided among the outer dimensions, and returns how many those are.
  int write_place() {
    const int last = tape_.box.dims - 1;
    if (tape_.box.has_rows) {
      // Idle threads take part in the sums, so they read a place that exists.
      line("  const u32 row = blockIdx.x * blockDim.y + threadIdx.y;");
      line("  const bool is_active = row < given.count && threadIdx.x < given.size[{}].size;",
           last);
      line("  u32 index = is_active ? row : 0;");
      line("  const u32 at{} = is_active ? threadIdx.x * kLanes : 0;", last);
      return last;
    }
    if (variant_.grid == Grid::tiles) {
      line("  u32 index = blockIdx.x;");
      line("  const u32 left = {} * kAcross * kLanes;", coordinate(last));
      line("  const u32 top = {} * kDown;", coordinate(last - 1));
      write_place_in_tile("", "threadIdx.x / kAcross", "threadIdx.x % kAcross");
      write_place_in_tile("crossed_", "threadIdx.x % kDown", "threadIdx.x / kDown");
      return last - 1;
    }
    if (tape_.has_segments) {
      line("  const u32 row = top + turn;\n  const bool is_active = row < end;");
      line("  const u32 own = (is_active && order ? u32(order[row]) : row) * given.steps + step;");
    } else if (tape_.bands) {
      line("  const u32 row = top + turn * blockDim.y;");
      line("  const u32 own = (matrix * given.rows + row) * given.steps + step;");
      line("  const bool is_active = row < end && step < given.steps;");
    } else {
      line("  const u32 own = (blockIdx.x * kTurns + turn) * {} + threadIdx.x;", kBlockThreads);
      line("  const bool is_active = own < given.count;");
    }
    line("  u32 index = is_active ? own : 0;");
    line("  const u32 at{} = {} * kLanes;", last, coordinate(last));
    return last;
  }

  // Idle threads take part in the exchanges, so they too read a place that exists.
  void write_place_in_tile(const char* prefix, const char* down, const char* across) {
    line("  const u32 {0}down = top + {1}, {0}across = left + {2} * kLanes;", prefix, down, across);
    line("  const bool {0}is_active = {0}down < given.height && {0}across < given.width;", prefix);
    line("  const u32 {0}at{1} = {0}is_active ? {0}down : 0;", prefix, tape_.box.dims - 2);
    line("  const u32 {0}at{1} = {0}is_active ? {0}across : 0;", prefix, tape_.box.dims - 1);
  }

  bool is_crossed(int buffer) const { return variant_.steppings.at(buffer) == Stepping::crossed; }

  // Within the buffer's bounds, if it has any.
  std::string coordinate_in(int buffer, int dim) const {
    const bool differs = is_crossed(buffer) && dim >= tape_.box.dims - 2;
    const std::string name = fmt::format("{}at{}", differs ? "crossed_" : "", dim);
    const SliceBounds bounds = tape_.buffers[buffer].bounds;
    return dim == bounds.dim ? fmt::format("({} - given.word[{}])", name, bounds.word) : name;
  }

  static std::string coordinate(int dim) {
    return dim == 0 ? "index" : fmt::format("given.size[{}].take_remainder(index)", dim);
  }

  void write_offsets(int outer_dims) {
    const int last = tape_.box.dims - 1;
    for (int dim = outer_dims - 1; dim >= 0; --dim)
      line("  const u32 at{} = {};", dim, coordinate(dim));
    for (int buffer = 0; buffer < tape_.buffers.size(); ++buffer) {
      const Stepping stepping = variant_.steppings.at(buffer);
      const bool is_strided = stepping == Stepping::strided || stepping == Stepping::crossed;
      std::string sum = stepping == Stepping::packed ? coordinate_in(buffer, last) : "0";
      for (int dim = 0; dim < last + (is_strided ? 1 : 0); ++dim) {
        sum += fmt::format(" + {} * given.stride[{}][{}]", coordinate_in(buffer, dim), buffer, dim);
      }
      line("  const u32 offset{} = {};", buffer, sum);
    }
  }

  std::string place_of(int buffer) const {
    return fmt::format("given.base[{0}], offset{0}, given.stride[{0}][{1}]", buffer,
                       tape_.box.dims - 1);
  }

  const char* stepping_of(int buffer) const {
    return kSteppingNames.at(static_cast<size_t>(variant_.steppings.at(buffer)));
  }

  void write_if_within_bounds(int buffer) {
    if (const auto [dim, word] = tape_.buffers[buffer].bounds; dim >= 0) {
      line("  if ({} < given.word[{}])", coordinate_in(buffer, dim), word + 1);
    }
  }

  void write_instruction(int index) {
    const auto& [op, result_type, operands] = tape_.instructions[index];
    const char* const type = kTypeNames.at(static_cast<size_t>(result_type));
    const int first = operands[0];
    const int second = operands[1];
    if (op == Op::store && is_crossed(first)) {
      line("  exchange(x[{}], x[{}], own_slot(), crossed_slot());", second, index);
      line("  if (crossed_is_active) store<{}, strided>(x[{}], {});", type, index, place_of(first));
    } else if (op == Op::store) {
      line("  if (is_active) store<{}, {}>(x[{}], {});", type, stepping_of(first), second,
           place_of(first));
    } else if (op == Op::load) {
      write_if_within_bounds(first);
      line("  load<{}, {}>(x[{}], {});", type, stepping_of(first), index, place_of(first));
    } else if (op == Op::gather) {
      write_if_within_bounds(first);
      write_if_within_bounds(second);
      line("  gather<{}, {}, {}>(x[{}], {}, {}, given.word + {});", type, stepping_of(first),
           stepping_of(second), index, place_of(first), place_of(second), int{operands[2]});
    } else if (op == Op::segment_sum) {
      line(
          "  if (is_active) walk.add(x[{}], row, given.base[{}], given.base + {}, given.word + "
          "{});",
          second, first, int{operands[2]}, int{operands[3]});
    } else if (op == Op::number) {
      line("  EACH_LANE x[{}][lane] = __uint_as_float(given.word[{}]);", index, first);
    } else if (op == Op::is_before) {
      line("  EACH_LANE x[{}][lane] = at{} < given.word[{}];", index, first, second);
    } else if (op == Op::draw) {
      line("  draw<{}>(x[{}], {}, given.word + {});", stepping_of(first), index, place_of(first),
           second);
    } else if (op == Op::band_sum || op == Op::band_max) {
      line("  if (is_active) EACH_LANE add_to<{}>(totals[{}][lane], x[{}][lane]);",
           op == Op::band_max, first, second);
    } else if (op == Op::row_sum || op == Op::row_max) {
      line("  const float sum{} = reduce_row<{}>(x[{}], is_active) * x[{}][0];", index,
           op == Op::row_max, first, second);
      line("  EACH_LANE x[{0}][lane] = narrow(sum{0}, {1});", index, type);
    } else {
      std::string arguments = type;
      for (int i = 0; i < operand_count(op); ++i) {
        arguments += fmt::format(", x[{}][lane]", operands.at(i));
      }
      line("  EACH_LANE x[{}][lane] = narrow(of_{}({}), {});", index, name_of(op), arguments, type);
    }
  }

  const Tape& tape_;
  const Variant& variant_;
  std::string text_;
};

}  // namespace

std::string preamble_of(const Tape& tape, int lanes, int turns) {
  std::string text = fmt::format(
      "constexpr bool kKeepsNanBits = {};\n"
      "constexpr int kLanes = {}, kTurns = {}, kAcross = {}, kDown = {};{}\n",
      moves_fp16(tape), lanes, turns, kTileAcross, kTileDown, kPrelude);
  std::bitset<kFormulaCount> written;
  for (const Instruction& instruction : tape.instructions) {
    const auto op = static_cast<size_t>(instruction.op);
    if (op >= kFormulaCount || written[op]) continue;
    written[op] = true;
    text += fmt::format(
        "DEVICE float of_{}(Type type, float a, float b = 0, float c = 0, float d = 0) {{ {} }}\n",
        kNames.at(op), kFormulaBodies.at(op));
  }
  return text;
}

std::string source_of(const Tape& tape, const Variant& variant) {
  return SourceWriter(tape, variant).write();
}

std::string work_of(const Tape& tape) {
  std::string work;
  for (const Instruction& instruction : tape.instructions) {
    if (const std::string_view each = work_of(instruction.op); !each.empty()) {
      work.append(" ").append(each);
    }
  }
  return work.empty() ? " copy" : work;
}

std::string name_of(const Tape& tape, const Variant& variant) {
  constexpr std::array kGridNames{"elements", "rows", "long_rows", "tiles", "bands", "segments"};
  return fmt::format("{} x{}:{}", kGridNames.at(static_cast<size_t>(variant.grid)), variant.lanes,
                     work_of(tape));
}

}  // namespace dropcast::codegen
