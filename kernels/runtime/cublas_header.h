// NVIDIA's cublasLt.h, from torch's wheels or from a toolkit.
//
// It includes four headers that need parts of the toolkit which the wheels lack. Those give only
// the names of the types below, so their guards are set here and they stay out.
#pragma once

#define __DRIVER_TYPES_H__
#define CU_COMPLEX_H_
#define __CUDA_FP16_H__
#define __CUDA_BF16_H__

#include <cstddef>

using cudaStream_t = struct CUstream_st*;
struct cuComplex;
struct cuDoubleComplex;
struct __half;
struct __nv_bfloat16;

#include <cublasLt.h>
