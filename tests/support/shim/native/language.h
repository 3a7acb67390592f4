// The part of CUDA C that needs no #include. Standard headers would slow every compilation down.
#pragma once
#include "scheduler.h"

#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __shared__ static __attribute__((used))

#define __syncthreads() shim_wait_for_block(__LINE__)
#define __shfl_xor_sync(mask, value, lane_mask) shim_shuffle<(unsigned)(mask)>(value, lane_mask, __LINE__)

template <unsigned mask, class Value>
Value shim_shuffle(Value value, int lane_mask, int line) {
    static_assert(mask == 0xffffffff, "the shim runs only shuffles of a whole warp");
    unsigned long long bits = 0;
    __builtin_memcpy(&bits, &value, sizeof value);
    bits = shim_exchange_in_warp(bits, lane_mask, line);
    __builtin_memcpy(&value, &bits, sizeof value);
    return value;
}

#define memcpy __builtin_memcpy

struct alignas(8) uint2 {
    unsigned x, y;
};
struct alignas(16) uint4 {
    unsigned x, y, z, w;
};

template <class Value>
void __stwb(Value* at, Value value) {
    *at = value;
}

// Writes are seen at once, so there is nothing to order.
inline void __threadfence() {}

// Another block may act on the new value before any other thread of this one has moved.
inline unsigned atomicAdd(unsigned* at, unsigned value) {
    unsigned old = *at;
    *at = old + value;
    shim_let_other_blocks_run();
    return old;
}

inline float __int_as_float(int bits) { return __builtin_bit_cast(float, bits); }
inline int __float_as_int(float value) { return __builtin_bit_cast(int, value); }

inline int __dp4a(int a, int b, int total) {
    for (int bit = 0; bit < 32; bit += 8) total += (signed char)(a >> bit) * (signed char)(b >> bit);
    return total;
}

#pragma GCC visibility push(default)
extern "C" {
float expf(float), expm1f(float), logf(float), log1pf(float), tanhf(float), sqrtf(float), erff(float);
float fabsf(float), floorf(float), ceilf(float), truncf(float), rintf(float);
float copysignf(float, float), fminf(float, float), fmaxf(float, float), powf(float, float);
float fmaf(float, float, float), sinf(float), cosf(float), log2f(float), log10f(float);
double sqrt(double);
}
#pragma GCC visibility pop

// As in CUDA, the floating-point overloads pass over a NaN.
inline float min(float a, float b) { return __builtin_fminf(a, b); }
inline float max(float a, float b) { return __builtin_fmaxf(a, b); }
inline double min(double a, double b) { return __builtin_fmin(a, b); }
inline double max(double a, double b) { return __builtin_fmax(a, b); }
inline int min(int a, int b) { return a < b ? a : b; }
inline int max(int a, int b) { return a > b ? a : b; }
inline unsigned min(unsigned a, unsigned b) { return a < b ? a : b; }
inline unsigned max(unsigned a, unsigned b) { return a > b ? a : b; }
inline long long min(long long a, long long b) { return a < b ? a : b; }
inline long long max(long long a, long long b) { return a > b ? a : b; }
