#include "dispatcher/api/backend_file.h"

#include <dirent.h>
#include <dlfcn.h>
#include <fnmatch.h>
#include <link.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void* loaded_library(const char* name) {
  return dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
}

// It has the encoding of TORCH_ABI_VERSION. Old releases lack it.
static void read_number(struct torch_build* torch) {
  uint64_t (*query)(void) = NULL;
  *(void**)&query = dlsym(loaded_library("libtorch_cpu.so"), "aoti_torch_abi_version");
  if (query == NULL) return;
  const uint64_t number = query();
  (void)snprintf(torch->version, sizeof torch->version, "%d.%d.%d", (uint8_t)(number >> 56U),
                 (uint8_t)(number >> 48U), (uint8_t)(number >> 40U));
}

// Reads the version.py of the Python package whose lib folder holds the library.
static bool read_package(const char* library_name, struct torch_build* torch) {
  struct link_map* library = NULL;
  void* const handle = loaded_library(library_name);
  if (handle == NULL || dlinfo(handle, RTLD_DI_LINKMAP, (void*)&library) != 0) return false;
  char text[PATH_MAX];
  const char* const name = strrchr(library->l_name, '/');
  (void)snprintf(text, sizeof text, "%.*s/../version.py",
                 name == NULL ? 0 : (int)(name - library->l_name), library->l_name);
  FILE* const file = fopen(text, "re");
  if (file == NULL) return false;
  while (fgets(text, sizeof text, file) != NULL) {
    (void)sscanf(text, "__version__ = %*1['\"]%63[^+'\"]", torch->version);
    (void)sscanf(text, "git_version = %*1['\"]%12[0-9a-f]", torch->commit);
  }
  (void)fclose(file);
  return true;
}

struct torch_build loaded_torch(void) {
  struct torch_build torch = {.version = "of an old release"};
  read_number(&torch);
  torch.is_in_python = loaded_library("libtorch_python.so") != NULL;
  torch.has_only_number =
      !read_package("libtorch_python.so", &torch) && !read_package("libtorch_cpu.so", &torch);
  return torch;
}

// `suffix` and `commit` are patterns.
static bool find_file(const char* folder, const struct torch_build* torch, const char* suffix,
                      const char* commit, char path[PATH_MAX]) {
  char pattern[NAME_MAX];
  (void)snprintf(pattern, sizeof pattern,
                 "libdropcast_backend-" DROPCAST_VERSION "-torch-%s%s-%s.so", torch->version,
                 suffix, commit);
  DIR* const entries = opendir(folder);
  if (entries == NULL) return false;
  const struct dirent* entry = readdir(entries);
  while (entry != NULL && fnmatch(pattern, entry->d_name, 0) != 0) entry = readdir(entries);
  const bool is_found =
      entry != NULL && snprintf(path, PATH_MAX, "%s/%s", folder, entry->d_name) < PATH_MAX;
  (void)closedir(entries);
  return is_found;
}

static bool find_with_commit(const char* folder, const struct torch_build* torch,
                             const char* commit, char path[PATH_MAX]) {
  // A nightly's version only begins with its number.
  return find_file(folder, torch, "", commit, path) ||
         (torch->has_only_number && find_file(folder, torch, "[!0-9]*", commit, path));
}

static bool find_in(const char* folder, const struct torch_build* torch, char path[PATH_MAX]) {
  // PyTorch's own libtorch archives do not tell their commit, but its own Python packages all do.
  const bool may_be_any = torch->has_only_number && !torch->is_in_python;
  return (torch->commit[0] != '\0' && find_with_commit(folder, torch, torch->commit, path)) ||
         find_with_commit(folder, torch, "unknown", path) ||
         (may_be_any && find_with_commit(folder, torch, "*", path));
}

bool find_backend_file(const char* own_folder, const struct torch_build* torch,
                       char path[PATH_MAX]) {
  if (find_in(own_folder, torch, path)) return true;
  const char* const cache = secure_getenv("XDG_CACHE_HOME");
  const bool has_cache = cache != NULL && cache[0] == '/';
  const char* const root = has_cache ? cache : secure_getenv("HOME");
  if (root == NULL || root[0] != '/') return false;
  char folder[PATH_MAX];
  (void)snprintf(folder, sizeof folder, "%s%s/dropcast/backends", root, has_cache ? "" : "/.cache");
  return find_in(folder, torch, path);
}
