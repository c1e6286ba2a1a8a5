// libdropcast.so. Under LD_PRELOAD every child process loads it, so it needs only libc. It loads
// a backend once libtorch is in the process, and picks the one that was built for that libtorch.
#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "dispatcher/api/backend.h"
#include "dispatcher/api/backend_file.h"

static pthread_once_t load_once = PTHREAD_ONCE_INIT;
static pthread_once_t start_once = PTHREAD_ONCE_INIT;
static void* backend_library;
static atomic_bool has_seen_torch;
static const struct dropcast_backend* backend;
static char load_error[1024];
static char own_folder[PATH_MAX];

static void ask_for_backend(const char* problem) {
  const struct torch_build torch = loaded_torch();
  (void)snprintf(load_error, sizeof load_error,
                 "found torch %s%s%s, and %s. To compile one, run: " DROPCAST_BUILD_COMMAND,
                 torch.version, torch.commit[0] == '\0' ? "" : ", of commit ", torch.commit,
                 problem);
}

static void load_backend(void) {
  if (loaded_library("libtorch_hip.so") != NULL) {
    (void)snprintf(load_error, sizeof load_error,
                   "this torch is for ROCm, which dropcast does not support. Use torch.autocast");
    return;
  }
  const struct torch_build torch = loaded_torch();
  char path[PATH_MAX];
  if (!find_backend_file(own_folder, &torch, path)) {
    ask_for_backend("there is no backend for it");
    return;
  }
  backend_library = dlopen(path, RTLD_NOW);
  if (backend_library == NULL) {
    char problem[768];
    (void)snprintf(problem, sizeof problem, "its backend does not load (%s)", dlerror());
    ask_for_backend(problem);
  }
}

// Null if the backend does not load, and `load_error` then says why.
static void* find_in_backend(const char* symbol) {
  pthread_once(&load_once, load_backend);
  if (backend_library == NULL) return NULL;
  void* const found = dlsym(backend_library, symbol);
  if (found == NULL) ask_for_backend("its backend does not load (it is of another build)");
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
  if (dladdr(&load_once, &self) != 0 && realpath(self.dli_fname, own_folder) != NULL) {
    *strrchr(own_folder, '/') = '\0';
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
  if (!atomic_load_explicit(&has_seen_torch, memory_order_relaxed) && own_folder[0] != '\0') {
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

const char* dropcast_set_check(int on) {
  const char* const error = require_backend();
  return error != NULL ? error : backend->set_check(on);
}

const char* dropcast_query(const char* topic, const char** json) {
  const char* const error = require_backend();
  return error != NULL ? error : backend->query(topic, json);
}
