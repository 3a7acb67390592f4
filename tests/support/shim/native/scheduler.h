// What the scheduler offers to a compiled kernel.
#pragma once
#pragma GCC visibility push(default)

struct dim3 {
    unsigned x, y, z;
};

extern "C" {
extern dim3 threadIdx, blockIdx, blockDim, gridDim;

void shim_wait_for_block(int line);
unsigned long long shim_exchange_in_warp(unsigned long long bits, int lane_mask, int line);
}

#pragma GCC visibility pop

struct ShimKernel {
    void (*run_thread)(void** arguments);
    char* shared_begin;
    char* shared_end;
};
