// Keeps every thread on the setting that it should have.
#pragma once

#include "dispatcher/thread_setting.h"

namespace dropcast {

Setting process_setting();

// Other threads follow at their next operator.
void set_process_setting(Setting setting);

// Brings the calling thread up to date. libtorch calls it before each operator.
void sync_thread();

}  // namespace dropcast
