#include "kernels/jit/source.h"

#include <fmt/format.h>

#include <bitset>
#include <iterator>
#include <string_view>

#include "kernels/jit/prelude.h"

namespace dropcast::jit {
namespace {

struct FormulaText {
  std::string_view name;
  std::string_view body;
};
#define DROPCAST_TEXT(name, operands, ...) FormulaText{#name, #__VA_ARGS__},
constexpr std::array kFormulaTexts{DROPCAST_FORMULAS(DROPCAST_TEXT)};
#undef DROPCAST_TEXT

constexpr std::array kTypeNames{"Type::f32", "Type::bf16", "Type::f16", "Type::boolean"};
constexpr std::array kSteppingNames{"packed", "same", "strided"};

class SourceWriter {
 public:
  SourceWriter(const Tape& tape, const Variant& variant) : tape_(tape), variant_(variant) {}

  std::string write() && {
    line("constexpr int kLanes = {};{}", variant_.lanes, kPrelude);
    write_formulas();
    write_arguments();
    write_entry();
    write_offsets();
    // All loads go first, so that they are in flight together.
    for (const bool loads : {true, false}) {
      for (int index = 0; index < tape_.instructions.size(); ++index) {
        if ((tape_.instructions[index].op == Op::load) == loads) write_instruction(index);
      }
    }
    line("}}");
    return std::move(text_);
  }

 private:
  template <typename... Parts>
  void line(fmt::format_string<Parts...> format, Parts&&... parts) {
    fmt::format_to(std::back_inserter(text_), format, std::forward<Parts>(parts)...);
    text_ += '\n';
  }

  void write_formulas() {
    std::bitset<kFormulaCount> written;
    for (const Instruction& instruction : tape_.instructions) {
      const auto op = static_cast<size_t>(instruction.op);
      if (op >= kFormulaCount || written[op]) continue;
      written[op] = true;
      line("DEVICE float of_{}(Type type, float a, float b = 0, float c = 0, float d = 0) {{ {} }}",
           kFormulaTexts.at(op).name, kFormulaTexts.at(op).body);
    }
  }

  void write_arguments() {
    line("struct Arguments {{\n  char* base[{0}];\n  u32 stride[{0}][{1}];\n  Divisor size[{1}];",
         tape_.buffers.size(), tape_.box.dims);
    line("  u32 count;  // of threads, or of rows");
    if (tape_.words.size() > 0) line("  u32 word[{}];", tape_.words.size());
    line("}};");
  }

  // Leaves `index`, to be divided among the outer dimensions, and the innermost coordinate.
  void write_entry() {
    line("extern \"C\" __global__ void __launch_bounds__({}) {}(const Arguments given) {{",
         variant_.grid == Grid::long_rows ? kMostRowThreads : kBlockThreads, kKernelName);
    const int last = tape_.box.dims - 1;
    if (tape_.box.has_rows) {
      // Idle threads take part in the sums, so they read a place that exists.
      line("  const u32 row = blockIdx.x * blockDim.y + threadIdx.y;");
      line("  const bool is_active = row < given.count && threadIdx.x < given.size[{}].size;",
           last);
      line("  u32 index = is_active ? row : 0;");
      return line("  const u32 at{} = is_active ? threadIdx.x * kLanes : 0;", last);
    }
    line("  u32 index = blockIdx.x * {} + threadIdx.x;", kBlockThreads);
    line("  if (index >= given.count) return;\n  constexpr bool is_active = true;");
    line("  const u32 at{} = {} * kLanes;", last, coordinate(last));
  }

  static std::string coordinate(int dim) {
    return dim == 0 ? "index" : fmt::format("given.size[{}].take_remainder(index)", dim);
  }

  void write_offsets() {
    const int last = tape_.box.dims - 1;
    for (int dim = last - 1; dim >= 0; --dim) line("  const u32 at{} = {};", dim, coordinate(dim));
    for (int buffer = 0; buffer < tape_.buffers.size(); ++buffer) {
      const Stepping stepping = variant_.steppings.at(buffer);
      const auto at = [&bounds = tape_.buffers[buffer].bounds](int dim) {
        return dim == bounds.dim ? fmt::format("(at{} - given.word[{}])", dim, bounds.word)
                                 : fmt::format("at{}", dim);
      };
      std::string sum = stepping == Stepping::packed ? at(last) : "0";
      for (int dim = 0; dim < last + (stepping == Stepping::strided ? 1 : 0); ++dim) {
        sum += fmt::format(" + {} * given.stride[{}][{}]", at(dim), buffer, dim);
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

  void write_instruction(int index) {
    const auto& [op, result_type, operands] = tape_.instructions[index];
    const char* const type = kTypeNames.at(static_cast<size_t>(result_type));
    const int first = operands[0];
    const int second = operands[1];
    if (op == Op::store) {
      return line("  if (is_active) store<{}, {}>(x{}, {});", type, stepping_of(first), second,
                  place_of(first));
    }
    line("  Lanes x{}{{}};", index);
    if (op == Op::load) {
      if (const auto [dim, word] = tape_.buffers[first].bounds; dim >= 0) {
        line("  if (at{} - given.word[{}] < given.word[{}])", int{dim}, word, word + 1);
      }
      line("  load<{}, {}>(x{}, {});", type, stepping_of(first), index, place_of(first));
    } else if (op == Op::number) {
      line("  EACH_LANE x{}[lane] = __uint_as_float(given.word[{}]);", index, first);
    } else if (op == Op::is_before) {
      line("  EACH_LANE x{}[lane] = at{} < given.word[{}];", index, first, second);
    } else if (op == Op::draw) {
      line("  draw<{}>(x{}, {}, given.word + {});", stepping_of(first), index, place_of(first),
           second);
    } else if (op == Op::row_sum) {
      line("  const float sum{} = sum_of_row(x{}, is_active) * x{}[0];", index, first, second);
      line("  EACH_LANE x{0}[lane] = narrow(sum{0}, {1});", index, type);
    } else {
      std::string arguments = type;
      for (int i = 0; i < operand_count(op); ++i) {
        arguments += fmt::format(", x{}[lane]", operands.at(i));
      }
      line("  EACH_LANE x{}[lane] = narrow(of_{}({}), {});", index,
           kFormulaTexts.at(static_cast<size_t>(op)).name, arguments, type);
    }
  }

  const Tape& tape_;
  const Variant& variant_;
  std::string text_;
};

}  // namespace

std::string source_of(const Tape& tape, const Variant& variant) {
  return SourceWriter(tape, variant).write();
}

}  // namespace dropcast::jit
