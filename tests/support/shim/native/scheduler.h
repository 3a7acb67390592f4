// What the scheduler offers to a compiled kernel.
#pragma once
#pragma GCC visibility push(default)

struct dim3 {
    unsigned x, y, z;
};

// No thread ever sees these change, and g++ does not instrument the reading of a constant.
#ifndef SHIM_PER_THREAD
#define SHIM_PER_THREAD const
#endif

extern "C" {
extern SHIM_PER_THREAD dim3 threadIdx, blockIdx, blockDim, gridDim;
extern char* SHIM_PER_THREAD shim_dynamic_shared;

void shim_wait_for_block(int line);
unsigned long long shim_exchange_in_warp(unsigned long long bits, int lane_mask, int line);
void shim_let_other_blocks_run();
}

#pragma GCC visibility pop

struct ShimKernel {
    void (*run_thread)(void** arguments);
    char* shared_begin;
    char* shared_end;
};
