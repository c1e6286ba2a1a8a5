// SIGTERM, as schedulers and torchrun send it.
#pragma once

namespace dropcast {

// Runs `action` on another thread, for a few seconds at most, and then lets the signal end the
// process. A job that handles or ignores the signal, now or later, keeps its own way.
void call_before_termination(void (*action)());

}  // namespace dropcast
