#include "sluice/ml/simd/kernel_table.hpp"

#ifdef __x86_64__
#define SLUICE_LANES 8
#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx512f,avx512dq,avx512vl,fma"))), apply_to = function)
#include "sluice/ml/simd/bodies.hpp"
#pragma clang attribute pop
#else
#pragma GCC push_options
#pragma GCC target("avx512f,avx512dq,avx512vl,fma")
#include "sluice/ml/simd/bodies.hpp"
#pragma GCC pop_options
#endif

constinit const sluice::ml::simd::KernelTable sluice::ml::simd::kAvx512 = kBodies;
#endif
