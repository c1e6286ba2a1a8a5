#include <ftw.h>
#include <glob.h>
#include <sys/stat.h>

#include <algorithm>
#include <fstream>
#include <numeric>
#include <set>
#include <sstream>
#include <string>
#include <vector>

#include "catch.h"
#include "kernels/codegen/interpreter.h"
#include "kernels/codegen/list_launches.h"
#include "kernels/codegen/prepared_tape.h"
#include "kernels/codegen/variant.h"
#include "kernels/runtime/code_store.h"
#include "tests/cpp/nvrtc.h"

namespace dropcast::codegen {
namespace {

namespace fs = std::filesystem;
using runtime::DiskCache;

// One load, one formula and one store, over two rows of `length`.
Tape short_tape(int32_t length, int32_t row_stride, uintptr_t address, Type type = Type::f32) {
  Tape tape;
  tape.box = {2, {2, length}};
  const uint8_t x =
      tape.instructions.add({Op::load, type, {tape.buffers.add({address, {row_stride, 1}, type})}});
  const uint8_t y = tape.instructions.add({Op::add, type, {x, x, 0}});
  tape.instructions.add({Op::store, type, {tape.buffers.add({0, {length, 1}, type}), y}});
  return tape;
}

std::string key_of(Tape tape) {
  arrange_dimensions(tape);
  std::string key;
  write_key(tape, variant_of(tape), key);
  return key;
}

// Every instruction, type and stepping.
Tape tape_of_everything(int32_t length, bool has_rows) {
  Tape tape;
  tape.box = {3, {2, 3, length}, has_rows};
  uint8_t last = tape.instructions.add({Op::number, Type::f32, {tape.words.add(0)}});
  constexpr std::array kTypes{Type::f32, Type::bf16, Type::f16, Type::boolean};
  const auto add_buffer = [&](Type type, int32_t inner) {
    return tape.buffers.add({0, {8 * length, 16 * length, inner}, type});
  };
  for (const Type type : kTypes) {
    for (const int32_t inner : {0, 1, 2}) {
      const uint8_t loaded = tape.instructions.add({Op::load, type, {add_buffer(type, inner)}});
      last = tape.instructions.add({Op::mul, type, {last, loaded}});
    }
  }
  const uint8_t draws = tape.words.size();
  for (int i = 0; i < kDrawWords; ++i) tape.words.add(0);
  const uint8_t drawn =
      tape.instructions.add({Op::draw, Type::boolean, {add_buffer(Type::boolean, 1), draws}});
  for (int op = 0; op < kFormulaCount; ++op) {
    last = tape.instructions.add({static_cast<Op>(op), kTypes.at(op % 3), {last, drawn, 0, 1}});
  }
  tape.buffers[1].bounds = {2, draws};
  last = tape.instructions.add(
      {Op::where,
       Type::f32,
       {tape.instructions.add({Op::is_before, Type::boolean, {1, draws}}), last, 0}});
  if (has_rows) {
    last = tape.instructions.add({Op::row_sum, Type::f32, {last, 0}});
    last = tape.instructions.add({Op::row_max, Type::f32, {last, 0}});
  }
  for (const Type type : kTypes) {
    tape.instructions.add({Op::store, type, {add_buffer(type, type == Type::f16 ? 2 : 1), last}});
  }
  return tape;
}

// Picks rows of a table, and ends with a sum over bands.
Tape tape_of_bands(Op sum) {
  constexpr int32_t kRows = 100;
  constexpr int32_t kWidth = 24;
  Tape tape;
  tape.box = {2, {kRows, kWidth}};
  tape.has_segments = sum == Op::segment_sum;
  tape.bands = tape.has_segments ? bands_of_segments(kRows, kWidth) : bands_of(1, kRows, kWidth);
  for (int i = 0; i < 3; ++i) tape.words.add(0);
  const uint8_t table = tape.buffers.add({0, {0, 1}, Type::bf16, {}, kWidth});
  const auto pick = [&](Extents strides) {
    const uint8_t indices = tape.buffers.add({0, strides, Type::index});
    return tape.instructions.add({Op::gather, Type::bf16, {table, indices, 0}});
  };
  const uint8_t terms = tape.instructions.add({Op::mul, Type::f32, {pick({1, 0}), pick({0, 1})}});
  const auto sums = static_cast<uint8_t>(tape.buffers.size());
  for (int i = 0; i < 4; ++i) tape.buffers.add({0, {}, Type::f32});
  tape.instructions.add({sum, Type::f32, {sums, terms, static_cast<uint8_t>(sums + 1), 0}});
  return tape;
}

// In POSIX calls: the copies of remove_all and directory_iterator that libtorch exports crash.
struct ScratchFolder {
  ScratchFolder() { REQUIRE(mkdtemp(name.data()) != nullptr); }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    const auto erase = [](const char* path, const struct stat*, int, FTW*) {
      return std::remove(path);
    };
    nftw(name.c_str(), erase, 4, FTW_DEPTH | FTW_PHYS);
  }
  fs::path cache() const { return fs::path(name) / "deep/kernels"; }
  std::vector<fs::path> entries() const {
    glob_t found{};
    glob((cache() / "*").c_str(), 0, nullptr, &found);
    std::vector<fs::path> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
    globfree(&found);
    return paths;
  }

  std::string name = fs::temp_directory_path() / "dropcast-XXXXXX";
};

}  // namespace

TEST_CASE("sizes and addresses make no new kernel, but alignment and types do") {
  REQUIRE(key_of(short_tape(64, 64, 256)) == key_of(short_tape(4000, 4000, 1024)));
  REQUIRE(key_of(short_tape(64, 128, 256)) == key_of(short_tape(8, 4000, 0)));
  const std::set<std::string> keys{
      key_of(short_tape(64, 64, 0)),  key_of(short_tape(64, 64, 4)),
      key_of(short_tape(64, 128, 0)), key_of(short_tape(64, 65, 0)),
      key_of(short_tape(63, 128, 0)), key_of(short_tape(64, 64, 0, Type::bf16))};
  REQUIRE(keys.size() == 6);
}

TEST_CASE("the interpreter follows strides, and rounds each result") {
  const std::vector<float> x{1, 1.001F, -1, 3, 4};
  std::vector<float> y(4);
  Tape tape;
  tape.box = {2, {2, 2}};
  const auto buffer = [&](const float* data, Extents strides) {
    return tape.buffers.add({reinterpret_cast<uintptr_t>(data), strides, Type::f32});
  };
  tape.instructions.add({Op::load, Type::f32, {buffer(x.data(), {3, 1})}});
  tape.instructions.add({Op::copy, Type::bf16, {0}});
  tape.instructions.add({Op::square, Type::f32, {1}});
  tape.instructions.add({Op::store, Type::f32, {buffer(y.data(), {1, 2}), 2}});
  interpret(tape);
  REQUIRE(y == std::vector<float>{1, 9, 1, 16});
}

TEST_CASE("a transpose is tiled, with whole lanes, and arranging it changes no result") {
  constexpr int32_t kChannels = 64;
  constexpr int32_t kPixels = 49;
  std::vector<float> x(size_t{2} * kChannels * kPixels);
  std::iota(x.begin(), x.end(), 0);
  std::vector<float> y(x.size());
  Tape tape;
  tape.box = {3, {kChannels, 2, kPixels}};
  const auto buffer = [&](const float* data, Extents strides) {
    return tape.buffers.add({reinterpret_cast<uintptr_t>(data), strides, Type::f32});
  };
  tape.instructions.add(
      {Op::load, Type::f32, {buffer(x.data(), {1, kChannels * kPixels, kChannels})}});
  tape.instructions.add({Op::is_before, Type::boolean, {0, tape.words.add(8)}});
  tape.instructions.add({Op::mul, Type::f32, {0, 1}});
  tape.instructions.add({Op::store, Type::f32, {buffer(y.data(), {2 * kPixels, kPixels, 1}), 2}});
  interpret(tape);
  const std::vector<float> want = y;
  std::ranges::fill(y, -1);
  arrange_dimensions(tape);
  interpret(tape);
  REQUIRE(y == want);
  const Variant variant = variant_of(tape);
  REQUIRE((variant.grid == Grid::tiles && variant.lanes == 4));
  REQUIRE((variant.steppings[0] == Stepping::packed && variant.steppings[1] == Stepping::crossed));
}

TEST_CASE("NVRTC compiles every instruction in each kind of grid") {
  if (!has_nvrtc()) return;
  Tape of_tiles = tape_of_everything(16, false);
  of_tiles.box.sizes[1] = 16;
  for (Buffer& buffer : of_tiles.buffers) buffer.strides[1] = 1;
  Tape of_long_rows = short_tape(4096, 4096, 0, Type::bf16);
  of_long_rows.box.has_rows = true;
  const std::vector<std::pair<Tape, Grid>> samples{
      {tape_of_everything(7, false), Grid::elements},
      {tape_of_everything(12, true), Grid::rows},
      {of_tiles, Grid::tiles},
      {of_long_rows, Grid::long_rows},
      {tape_of_bands(Op::band_sum), Grid::bands},
      {tape_of_bands(Op::band_max), Grid::bands},
      {tape_of_bands(Op::segment_sum), Grid::segments}};
  for (size_t i = 0; i < samples.size(); ++i) {
    const auto& [tape, grid] = samples[i];
    REQUIRE(variant_of(tape).grid == grid);
    compiled(*PreparedTape(tape).launch().kernel,
             kTestedArchitectures[i % kTestedArchitectures.size()]);
  }
  REQUIRE_THROWS_AS(runtime::compile({"", "entry", "not CUDA", Rounding::fused}, 90),
                    std::runtime_error);
}

TEST_CASE("the launches for lists cover each position once, and their kernel compiles") {
  Tape tape;
  for (int list = 0; list < 5; ++list) {
    tape.instructions.add({Op::load, Type::f32, {tape.buffers.add({0, {1}, Type::f32})}});
  }
  tape.instructions.add({Op::number, Type::f32, {tape.words.add(0)}});
  tape.instructions.add(
      {Op::store, Type::f32, {1, tape.instructions.add({Op::lerp, Type::f32, {1, 4, 5}})}});
  const std::vector<int32_t> sizes(150, 2049);
  const std::vector<uintptr_t> addresses(6 * sizes.size());
  const Kernel& kernel = kernel_for_lists(tape);
  std::vector<uint32_t> grids;
  for (ListPositions left{sizes, addresses}; !left.sizes.empty();) {
    Launch launch;
    take_launch(kernel, tape, left, launch);
    grids.push_back(launch.blocks);
  }
  REQUIRE(grids == std::vector<uint32_t>{106, 106, 88});
  if (!has_nvrtc()) return;
  for (const int architecture : kTestedArchitectures) compiled(kernel, architecture);
}

TEST_CASE("a prepared tape that is given new addresses and words equals one prepared with them") {
  const int32_t length = GENERATE(1000, (1 << 20) + 3);
  const auto tape_with = [&](uintptr_t input, uintptr_t output, uint32_t word) {
    Tape tape;
    tape.box = {1, {length}};
    tape.instructions.add({Op::load, Type::bf16, {tape.buffers.add({input, {1}, Type::bf16})}});
    tape.instructions.add({Op::number, Type::f32, {tape.words.add(word)}});
    tape.instructions.add({Op::mul, Type::f32, {0, 1}});
    tape.instructions.add({Op::store, Type::f32, {tape.buffers.add({output, {1}, Type::f32}), 2}});
    return tape;
  };
  const auto contents_of = [](const PreparedTape& prepared) {
    std::vector<Launch> launches{prepared.launch()};
    launches.insert(launches.end(), prepared.remainder().begin(), prepared.remainder().end());
    std::vector<std::tuple<const Kernel*, uint32_t, std::vector<std::byte>>> contents;
    for (const Launch& each : launches) {
      const std::byte* const bytes = each.argument.data();
      contents.emplace_back(each.kernel, each.blocks,
                            std::vector(bytes, bytes + each.argument_bytes));
    }
    return contents;
  };
  PreparedTape prepared(tape_with(0x1000, 0x2000, 5));
  REQUIRE(prepared.remainder().size() == (length == 1000 ? 0 : 1));
  REQUIRE(prepared.launch().kernel->name == "elements x8: mul");
  const auto want = contents_of(PreparedTape(tape_with(0x70000000010, 0x9020, 6)));
  REQUIRE((contents_of(prepared) != want));
  prepared.set_address(0, 0x70000000010);
  prepared.set_address(1, 0x9020);
  prepared.set_words(std::array{6U});
  REQUIRE((contents_of(prepared) == want));
  REQUIRE_THROWS_AS(prepared.set_address(1, 0x9024), std::logic_error);
}

TEST_CASE("a kernel is compiled once for each architecture, and its entry can be read") {
  if (!has_nvrtc()) return;
  const ScratchFolder scratch;
  const Kernel& kernel = *PreparedTape(short_tape(64, 64, 0)).launch().kernel;
  static runtime::CodeStore& store = *new runtime::CodeStore(scratch.cache());
  const runtime::MachineCode cold = store.code_of(kernel, 90);
  const runtime::MachineCode warm = store.code_of(kernel, 90);
  REQUIRE((warm.symbol == cold.symbol && warm.cubin == cold.cubin));
  REQUIRE((store.counts().compiled == 1 && store.counts().loaded == 1));
  const std::string entry =
      (std::ostringstream() << std::ifstream(scratch.entries().at(0)).rdbuf()).str();
  REQUIRE(mentions(entry, ("// Kernel: " + kernel.name).c_str()));
  REQUIRE(mentions(entry, (kernel.source() + "// End of source.").c_str()));
  REQUIRE((store.code_of(kernel, 75).cubin != cold.cubin));
}

TEST_CASE("the kernel cache gives back what was put, and nothing that is damaged") {
  const ScratchFolder scratch;
  const std::string code("\0\r\n\xff", 4);
  DiskCache(scratch.cache()).put("key", code);
  DiskCache cache(scratch.cache());
  REQUIRE(cache.find("key") == code);
  REQUIRE_FALSE(cache.find("ke"));
  REQUIRE(scratch.entries().size() == 1);
  const fs::path entry = scratch.entries()[0];
  constexpr fs::perms kOthers = fs::perms::group_all | fs::perms::others_all;
  REQUIRE(((fs::status(entry).permissions() | fs::status(scratch.cache()).permissions()) &
           kOthers) == fs::perms::none);

  const auto size = static_cast<int64_t>(fs::file_size(entry));
  for (int64_t place = 0; place < size; ++place) {
    (std::fstream(entry).seekp(place) << '?').flush();
    REQUIRE_FALSE(cache.find("key"));
    fs::resize_file(entry, place);
    REQUIRE_FALSE(cache.find("key"));
    cache.put("key", code);
    REQUIRE(cache.find("key") == code);
  }
}

TEST_CASE("the kernel cache stays under its limit, and keeps what is in use") {
  const ScratchFolder scratch;
  constexpr uintmax_t kLimit = 16000;
  DiskCache cache(scratch.cache(), kLimit);
  std::ofstream(scratch.cache() / "the user's notes") << "kept";
  cache.put("in use", "code");
  for (int i = 0; i < 100; ++i) {
    for (const fs::path& entry : scratch.entries()) {
      fs::last_write_time(entry, fs::last_write_time(entry) - std::chrono::seconds(1));
    }
    REQUIRE(cache.find("in use"));
    cache.put(std::to_string(i), std::string(500, 'x'));
    uintmax_t total = 0;
    for (const fs::path& entry : scratch.entries()) total += fs::file_size(entry);
    REQUIRE(total <= kLimit);
  }
  REQUIRE(cache.find("99"));
  REQUIRE_FALSE(cache.find("0"));
  REQUIRE(fs::exists(scratch.cache() / "the user's notes"));
}

TEST_CASE("trimming the kernel cache deletes nothing but its entries") {
  const ScratchFolder scratch;
  DiskCache cache(scratch.cache(), 1000);
  constexpr std::array kNames{"kernel-notes.md", "kernel-0123456789abcdef",
                              "kernel-0123456789abcdef.backup"};
  for (const char* const name : kNames)
    std::ofstream(scratch.cache() / name) << std::string(900, 'x');
  for (int i = 0; i < 20; ++i) cache.put(std::to_string(i), std::string(600, 'x'));
  for (const char* const name : kNames) REQUIRE(fs::exists(scratch.cache() / name));
  REQUIRE(scratch.entries().size() == kNames.size());
}

TEST_CASE("a kernel cache that cannot be trusted or made is left alone") {
  const ScratchFolder scratch;
  DiskCache(scratch.cache()).put("key", "code");
  fs::permissions(scratch.cache(), fs::perms::others_write, fs::perm_options::add);
  for (const fs::path& folder : {scratch.cache(), scratch.entries()[0] / "below", fs::path()}) {
    DiskCache cache(folder);
    cache.put("other", "code");
    REQUIRE_FALSE(cache.problem().empty());
    REQUIRE_FALSE(cache.find("key"));
  }
  REQUIRE(scratch.entries().size() == 1);
}

}  // namespace dropcast::codegen
