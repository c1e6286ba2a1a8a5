// Keeps every thread on the mode that it should have. See Note [Thread modes].
#pragma once

#include "dispatcher/state/thread_mode.h"

namespace dropcast {

Mode process_mode();

// Other threads follow at their next operator.
void set_process_mode(Mode mode);

// Brings the calling thread up to date. libtorch calls it before each operator.
void sync_thread();

}  // namespace dropcast
