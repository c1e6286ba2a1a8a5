// Integers of fixed width, for files that NVRTC compiles too. It has no standard headers.
#pragma once

#ifdef __CUDACC_RTC__
using uint8_t = unsigned char;
using uint16_t = unsigned short;
using uint32_t = unsigned;
using int64_t = long long;
using uintptr_t = unsigned long long;
#else
#include <cstddef>
#include <cstdint>
#endif
