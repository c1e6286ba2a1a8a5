// Finds the backend for the torch that is in the process.
//
// A backend uses libtorch's C++ ABI, so it suits one build of torch, and its name says which:
// libdropcast_backend-0.2.0-torch-2.11.0-70d99e998b49.so. The last part is torch's commit, or
// "unknown". A release's CPU and CUDA wheels share a commit. Nightly and vendor builds may bear a
// release's number, but have another commit, or none, as conda's do. python/dropcast/_backends.py
// reads the same names.
#ifndef DROPCAST_BACKEND_FILE_H_
#define DROPCAST_BACKEND_FILE_H_

#include <limits.h>
#include <stdbool.h>

enum { kLongestVersion = 64, kCommitDigits = 12 };

struct torch_build {
  char version[kLongestVersion];   // without a local part, such as +cu130
  char commit[kCommitDigits + 1];  // empty if it is not known
  bool has_only_number;            // as when libtorch came without the Python package
  bool is_in_python;
};

// Null unless it is in the process already.
void* loaded_library(const char* name);

// libtorch must be loaded.
struct torch_build loaded_torch(void);

// Looks in the shim's folder, and then in the user's cache, where `dropcast build` puts a backend
// if it cannot write to the former.
bool find_backend_file(const char* own_folder, const struct torch_build* torch,
                       char path[PATH_MAX]);

#endif  // DROPCAST_BACKEND_FILE_H_
