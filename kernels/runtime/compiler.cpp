#include "kernels/runtime/compiler.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <climits>
#include <memory>
#include <stdexcept>

#include "support/library.h"

namespace dropcast::runtime {
namespace {

// A product and a sum of two operators must round as they would in separate kernels.
constexpr std::array kCompilerFlags{"--std=c++17", "--fmad=false"};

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

}  // namespace

std::string compile(const std::string& source, int architecture) {
  const Nvrtc& api = nvrtc();
  void* program = nullptr;
  api.create(&program, source.c_str(), "generated.cu", 0, nullptr, nullptr);
  const auto destroy = [&](void* ended) { api.destroy(&ended); };
  const std::unique_ptr<void, decltype(destroy)> owner(program, destroy);
  const std::string target = fmt::format("--gpu-architecture=sm_{}", architecture);
  const std::array flags{target.c_str(), kCompilerFlags[0], kCompilerFlags[1]};
  if (api.compile(program, flags.size(), flags.data()) != 0) {
    throw std::runtime_error(fmt::format("NVRTC could not compile for sm_{}: {}", architecture,
                                         output_of(program, api.log_size, api.log).c_str()));
  }
  return output_of(program, api.code_size, api.code);
}

std::string describe_compiler(int architecture) {
  return fmt::format("NVRTC {} sm_{} {}", nvrtc().release(), architecture,
                     fmt::join(kCompilerFlags, " "));
}

}  // namespace dropcast::runtime
