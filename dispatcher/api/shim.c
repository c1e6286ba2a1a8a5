// libdropcast.so. Under LD_PRELOAD every child process loads it, so it needs only libc. It loads
// the backend once the libtorch that the backend was built for is in the process.
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "dispatcher/api/backend.h"

static pthread_once_t load_once = PTHREAD_ONCE_INIT;
static pthread_once_t start_once = PTHREAD_ONCE_INIT;
static void* backend_library;
static atomic_bool has_seen_torch;
static const struct dropcast_backend* backend;
static char load_error[1024];
static char backend_path[PATH_MAX];

static void* loaded_library(const char* name) {
  return dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
}

// The same encoding as TORCH_ABI_VERSION. Old releases give 0.
static uint64_t version_of(void* torch) {
  uint64_t (*query)(void) = NULL;
  *(void**)&query = dlsym(torch, "aoti_torch_abi_version");
  return query == NULL ? 0 : query();
}

static void ask_for_rebuild(const char* problem) {
  (void)snprintf(load_error, sizeof load_error,
                 "built for torch " DROPCAST_TORCH_BUILD
                 ", but %s. Rebuild it in its source "
                 "folder: " DROPCAST_REBUILD_COMMAND,
                 problem);
}

// Nightly and vendor builds bear a release's number, with other code. The version.py of torch's
// Python package tells them apart. Says which build it is, if it is another one.
static bool is_another_build(char* description, size_t size) {
  struct link_map* library = NULL;
  void* const bindings = loaded_library("libtorch_python.so");
  if (bindings == NULL || dlinfo(bindings, RTLD_DI_LINKMAP, (void*)&library) != 0) return false;
  char text[PATH_MAX];
  const char* const name = strrchr(library->l_name, '/');
  (void)snprintf(text, sizeof text, "%.*s/../version.py",
                 name == NULL ? 0 : (int)(name - library->l_name), library->l_name);
  FILE* const file = fopen(text, "re");
  if (file == NULL) return false;
  char build[64] = DROPCAST_TORCH_BUILD;
  char commit[64] = "";
  while (fgets(text, sizeof text, file) != NULL) {
    (void)sscanf(text, "__version__ = %*1['\"]%63[^+'\"]", build);
    (void)sscanf(text, "git_version = %*1['\"]%63[0-9a-f]", commit);
  }
  (void)fclose(file);
  (void)snprintf(description, size, "found torch %s, of commit %.12s", build, commit);
  const bool knows_commits = commit[0] != '\0' && strlen(DROPCAST_TORCH_COMMIT) > 0;
  return strcmp(build, DROPCAST_TORCH_BUILD) != 0 ||
         (knows_commits && strcmp(commit, DROPCAST_TORCH_COMMIT) != 0);
}

static void load_backend(void) {
  if (loaded_library("libtorch_hip.so") != NULL) {
    (void)snprintf(load_error, sizeof load_error,
                   "this torch is for ROCm, which dropcast does not support. Use torch.autocast");
    return;
  }
  char problem[512];
  const uint64_t version = version_of(loaded_library("libtorch_cpu.so"));
  (void)snprintf(problem, sizeof problem, "%d.%d.%d", (uint8_t)(version >> 56U),
                 (uint8_t)(version >> 48U), (uint8_t)(version >> 40U));
  if (strcmp(problem, DROPCAST_TORCH_VERSION) != 0) {
    char found[64];
    (void)snprintf(found, sizeof found, "found torch %.20s", problem);
    ask_for_rebuild(version == 0 ? "found an older torch" : found);
    return;
  }
  if (is_another_build(problem, sizeof problem)) {
    ask_for_rebuild(problem);
    return;
  }
  backend_library = dlopen(backend_path, RTLD_NOW);
  if (backend_library == NULL) {
    (void)snprintf(problem, sizeof problem, "its backend does not load (%s)", dlerror());
    ask_for_rebuild(problem);
  }
}

// Null if the backend does not load, and `load_error` then says why.
static void* find_in_backend(const char* symbol) {
  pthread_once(&load_once, load_backend);
  if (backend_library == NULL) return NULL;
  void* const found = dlsym(backend_library, symbol);
  if (found == NULL) ask_for_rebuild("its backend does not load (it is of another build)");
  return found;
}

static void start_backend(void) {
  const struct dropcast_backend* (*start)(void) = NULL;
  *(void**)&start = find_in_backend("dropcast_backend_start");
  if (start != NULL) backend = start();
}

static const char* require_backend(void) {
  if (loaded_library("libtorch_cpu.so") == NULL) return "libtorch is not loaded in this process";
  // If this is the first sight, the next operator would have obeyed the variable, and now will not.
  const bool is_first_sight = !atomic_exchange(&has_seen_torch, true);
  pthread_once(&start_once, start_backend);
  if (backend != NULL && is_first_sight) backend->obey_variable();
  return backend == NULL ? load_error : NULL;
}

static bool has_settings(void) {
  for (char** entry = environ; *entry != NULL; ++entry) {
    if (strncmp(*entry, "DROPCAST", strlen("DROPCAST")) == 0) return true;
  }
  return false;
}

// For the Python package, which opens this library without switching it on.
DROPCAST_API void dropcast_obey_environment(void);
void dropcast_obey_environment(void) {
  if (!has_settings()) return;
  const char* const error = require_backend();
  static atomic_bool has_complained;
  if (error == NULL) {
    backend->obey_variable();
  } else if (!atomic_exchange(&has_complained, true)) {
    (void)fprintf(stderr, "dropcast: not casting: %s\n", error);
  }
}

// Other threads do not wait here: they may hold the loader's lock, which the load needs.
static void on_first_sight_of_torch(void) {
  if (!atomic_exchange(&has_seen_torch, true)) dropcast_obey_environment();
}

// Serves torch.ops.load_library, and programs that link libtorch.
__attribute__((constructor)) static void on_load(void) {
  // The path is resolved now, because it may be relative and the job may change directory.
  Dl_info self;
  char folder[PATH_MAX];
  if (dladdr(&load_once, &self) != 0 && realpath(self.dli_fname, folder) != NULL) {
    *strrchr(folder, '/') = '\0';
    (void)snprintf(backend_path, sizeof backend_path, "%.*s/libdropcast_backend.so", PATH_MAX - 32,
                   folder);
  }
  if (getenv("_DROPCAST_OPENED_BY_PACKAGE") != NULL) has_seen_torch = true;
  if (loaded_library("libtorch_cpu.so") != NULL) on_first_sight_of_torch();
  (void)dlerror();  // the program must not find our failed look-up there
}

// c10::initLogging, which `import torch` calls as soon as its libraries are loaded.
DROPCAST_API void on_torch_import(void) __asm__("_ZN3c1011initLoggingEv");
void on_torch_import(void) {
  void* const c10 = loaded_library("libc10.so");
  void (*original)(void) = NULL;
  *(void**)&original = dlsym(c10 == NULL ? RTLD_NEXT : c10, "_ZN3c1011initLoggingEv");
  if (original != NULL) original();
  if (loaded_library("libtorch_python.so") != NULL) on_first_sight_of_torch();
}

// The weak initialiser that libtorch calls before each operator (see Note [Thread modes]). It
// serves programs that open libtorch later and have no Python. The backend then takes the calls
// over.
DROPCAST_API void on_operator(void) __asm__("_ZTHN3c104impl26raw_local_dispatch_key_setE");
void on_operator(void) {
  if (!atomic_load_explicit(&has_seen_torch, memory_order_relaxed) && backend_path[0] != '\0') {
    on_first_sight_of_torch();
  }
}

void dropcast_watch_addresses(void) {
  if (loaded_library("libtorch_cpu.so") == NULL) return;
  void (*watch)(void) = NULL;
  *(void**)&watch = find_in_backend("dropcast_backend_watch");
  if (watch != NULL) watch();
}

const char* dropcast_enable_with(const char* dtype, const char* devices, const char* outputs) {
  const char* const error = require_backend();
  return error != NULL ? error : backend->enable(dtype, devices, outputs);
}

const char* dropcast_disable(void) {
  return backend == NULL ? NULL : backend->disable();
}

const char* dropcast_open_scope_with(const char* dtype, const char* devices, const char* outputs,
                                     struct dropcast_scope* scope) {
  const char* const error = backend == NULL ? require_backend() : NULL;
  return error != NULL ? error : backend->open_scope(dtype, devices, outputs, scope);
}

const char* dropcast_close_scope(const struct dropcast_scope* scope) {
  return backend == NULL ? "no scope is open" : backend->close_scope(scope);
}

const char* dropcast_clear_cache(void) {
  return backend == NULL ? NULL : backend->clear_cache();
}

const char* dropcast_set_rules(const char* rules) {
  const char* const error = require_backend();
  return error != NULL ? error : backend->set_rules(rules);
}

const char* dropcast_query(const char* topic, const char** json) {
  const char* const error = require_backend();
  return error != NULL ? error : backend->query(topic, json);
}
