// What the backend library offers to the shim.
#ifndef DROPCAST_BACKEND_H_
#define DROPCAST_BACKEND_H_

#define DROPCAST_INSIDE_LIBRARY
#include "dispatcher/api/dropcast.h"

#ifdef __cplusplus
extern "C" {
#endif

struct dropcast_backend {
  const char* (*enable)(const char* dtype, const char* devices, const char* outputs);
  const char* (*disable)(void);
  const char* (*open_scope)(const char* dtype, const char* devices, const char* outputs,
                            struct dropcast_scope* scope);
  const char* (*close_scope)(const struct dropcast_scope* scope);
  const char* (*clear_cache)(void);
  const char* (*query)(const char* topic, const char** json);
  const char* (*set_rules)(const char* rules);
  const char* (*set_check)(int on);
  // Switches on if DROPCAST says so, unless the process has been switched before.
  void (*obey_variable)(void);
};

// Reads the settings, and ends the process if one is not valid. It switches nothing. Call it once.
DROPCAST_API const struct dropcast_backend* dropcast_backend_start(void);
// For `dropcast_watch_addresses`. It may come first, since the job may yet change its settings.
DROPCAST_API void dropcast_backend_watch(void);

#ifdef __cplusplus
}
#endif

#endif  // DROPCAST_BACKEND_H_
