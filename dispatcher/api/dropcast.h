// dropcast for C++ programs that use libtorch:
//
//   dropcast::enable();                                 // every thread, until disable()
//   { dropcast::Scope scope; auto y = model(x); }       // this thread, within the braces
//
// Link with dropcast::dropcast, from find_package(dropcast).
#ifndef DROPCAST_H_
#define DROPCAST_H_

#include <stdint.h>  // NOLINT(modernize-deprecated-headers): also a C header

#define DROPCAST_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

// The C interface. `dtype`, `devices` and `outputs` take the values of DROPCAST, DROPCAST_DEVICES
// and DROPCAST_OUTPUTS. Null means "as the environment says", but for a scope's `outputs` "as
// around it". The result is null, or an error message that stays valid until the thread's next
// call.
struct dropcast_scope {
  uint64_t opaque[8];
};
DROPCAST_API const char* dropcast_enable_with(const char* dtype, const char* devices,
                                              const char* outputs);
DROPCAST_API const char* dropcast_disable(void);
DROPCAST_API const char* dropcast_open_scope_with(const char* dtype, const char* devices,
                                                  const char* outputs,
                                                  struct dropcast_scope* scope);
DROPCAST_API const char* dropcast_close_scope(const struct dropcast_scope* scope);
DROPCAST_API const char* dropcast_clear_cache(void);
DROPCAST_API const char* dropcast_set_rules(const char* rules);
// Starts the check afresh, or stops it. The report has its findings.
DROPCAST_API const char* dropcast_set_check(int on);
// Sets `*json` to the answer. `topic` is "report", "operators", "groups", "patches", "state",
// "health", "obstacles", or "explain " and an operator.
DROPCAST_API const char* dropcast_query(const char* topic, const char** json);
// Switches nothing. Weights that were made before this, or before dropcast was first on, are cast
// at each use, since other code may have their addresses. C++ programs need not call it.
DROPCAST_API void dropcast_watch_addresses(void);

#ifdef __cplusplus
}  // extern "C"

#include <stdexcept>
#include <string>

namespace dropcast {
namespace detail {
inline void check(const char* error) {
  if (error != nullptr) throw std::runtime_error(std::string("dropcast: ") + error);
}
#ifndef DROPCAST_INSIDE_LIBRARY
inline const bool watches_addresses = (dropcast_watch_addresses(), true);
#endif
}  // namespace detail

// Casts in every thread. `dtype` is "bf16", "fp16", "fp8" or "auto"; `devices` is "cuda", "cpu" or
// "cuda,cpu". Both default to the environment's, and then to "auto" and "cuda". With
// `outputs` "lowered", layers hand back 16 bits.
inline void enable(const char* dtype = nullptr, const char* devices = nullptr,
                   const char* outputs = nullptr) {
  detail::check(dropcast_enable_with(dtype, devices, outputs));
}

inline void disable() {
  detail::check(dropcast_disable());
}

// Frees the 16-bit copies of weights.
inline void clear_cache() {
  detail::check(dropcast_clear_cache());
}

// Replaces the rules in every thread. They are written as for DROPCAST_RULES, and null restores
// that variable's. If they are not valid, it throws and the former ones stay.
inline void set_rules(const char* rules) {
  detail::check(dropcast_set_rules(rules));
}

// Starts looking for calls that lose digits or make Inf or NaN, and forgets earlier findings.
inline void start_check() {
  detail::check(dropcast_set_check(1));
}

// The findings stay in the report.
inline void stop_check() {
  detail::check(dropcast_set_check(0));
}

// What has been cast so far, as JSON.
inline std::string report() {
  const char* json = nullptr;
  detail::check(dropcast_query("report", &json));
  return json;
}

// Casts in this thread while it lives. `Scope("off")` keeps a stretch of code in fp32.
class Scope {
 public:
  explicit Scope(const char* dtype = nullptr, const char* devices = nullptr,
                 const char* outputs = nullptr) {
    detail::check(dropcast_open_scope_with(dtype, devices, outputs, &saved_));
  }
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope() { dropcast_close_scope(&saved_); }

 private:
  dropcast_scope saved_{};
};

}  // namespace dropcast
#endif  // __cplusplus

#endif  // DROPCAST_H_
