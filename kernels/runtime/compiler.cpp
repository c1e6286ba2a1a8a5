#include "kernels/runtime/compiler.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <climits>
#include <memory>
#include <stdexcept>

#include "support/library.h"

namespace dropcast::runtime {
namespace {

// Loads a library from the folder of one that is loaded, if there is such a file.
void load_beside(void* loaded, const std::string& name) {
  std::array<char, PATH_MAX> folder{};
  if (loaded != nullptr && dlinfo(loaded, RTLD_DI_ORIGIN, folder.data()) == 0) {
    dlopen(fmt::format("{}/{}", folder.data(), name).c_str(), RTLD_LAZY);
  }
}

void* find_nvrtc() {
  // Python's torch has loaded it. In a C++ program, this stub of libtorch's knows where it is.
  load_beside(dlopen("libtorch_cuda.so", RTLD_LAZY | RTLD_NOLOAD), "libcaffe2_nvrtc.so");
  // The loaded one first, since that matches the driver.
  for (const int how : {RTLD_NOLOAD, 0}) {
    for (const char* name : {"libnvrtc.so.13", "libnvrtc.so.12"}) {
      if (void* const library = dlopen(name, RTLD_LAZY | how)) return library;
    }
  }
  throw std::runtime_error("libnvrtc.so was not found; put its folder on LD_LIBRARY_PATH");
}

struct Nvrtc {
  // It opens its other half by name alone, and a wheel's folder is on no search path.
  Nvrtc() { load_beside(library, "libnvrtc-builtins.so." + release()); }

  std::string release() const {
    int major = 0;
    int minor = 0;
    version(&major, &minor);
    return fmt::format("{}.{}", major, minor);
  }

  void* library = find_nvrtc();
  Function<int*, int*> version{library, "nvrtcVersion"};
  Function<void**, const char*, const char*, int, const void*, const void*> create{
      library, "nvrtcCreateProgram"};
  Function<void*, const char*> ask_for{library, "nvrtcAddNameExpression"};
  Function<void*, const char*, const char**> symbol_of{library, "nvrtcGetLoweredName"};
  Function<void*, int, const char* const*> compile{library, "nvrtcCompileProgram"};
  Function<void*, size_t*> log_size{library, "nvrtcGetProgramLogSize"};
  Function<void*, char*> log{library, "nvrtcGetProgramLog"};
  Function<void*, size_t*> code_size{library, "nvrtcGetCUBINSize"};
  Function<void*, char*> code{library, "nvrtcGetCUBIN"};
  Function<void**> destroy{library, "nvrtcDestroyProgram"};
};

const Nvrtc& nvrtc() {
  static const Nvrtc api;
  return api;
}

std::string output_of(void* program, const Function<void*, size_t*>& size_of_output,
                      const Function<void*, char*>& copy) {
  size_t size = 0;
  size_of_output(program, &size);
  std::string output(size, '\0');
  copy(program, output.data());
  return output;
}

std::array<std::string, 4> flags_for(const Kernel& kernel, int architecture) {
  // The third lets files that the host compiles too do without `__device__`.
  return {fmt::format("--gpu-architecture=sm_{}", architecture), "--std=c++17", "-default-device",
          fmt::format("--fmad={}", kernel.rounding == Rounding::fused)};
}

}  // namespace

std::string nvrtc_release() {
  return nvrtc().release();
}

MachineCode compile(const Kernel& kernel, int architecture) {
  const Nvrtc& api = nvrtc();
  void* program = nullptr;
  api.create(&program, kernel.source().c_str(), "dropcast.cu", 0, nullptr, nullptr);
  const auto destroy = [&](void* ended) { api.destroy(&ended); };
  const std::unique_ptr<void, decltype(destroy)> owner(program, destroy);
  api.ask_for(program, kernel.entry.c_str());
  const auto flags = flags_for(kernel, architecture);
  std::array<const char*, std::tuple_size_v<decltype(flags)>> texts{};
  std::ranges::transform(flags, texts.begin(),
                         [](const std::string& flag) { return flag.c_str(); });
  const char* symbol = nullptr;
  if (api.compile(program, texts.size(), texts.data()) != 0 ||
      api.symbol_of(program, kernel.entry.c_str(), &symbol) != 0) {
    throw std::runtime_error(fmt::format("NVRTC could not compile for sm_{}: {}", architecture,
                                         output_of(program, api.log_size, api.log).c_str()));
  }
  return {symbol, output_of(program, api.code_size, api.code)};
}

std::string recipe_of(const Kernel& kernel, int architecture) {
  return fmt::format("// Kernel: {}\n// NVRTC {} {}\n{}// End of source.\n", kernel.name,
                     nvrtc_release(), fmt::join(flags_for(kernel, architecture), " "),
                     kernel.source());
}

}  // namespace dropcast::runtime
