// Runs the threads of a grid one after another on the calling thread, so that runs are repeatable.
//
// Blocks take turns. Each warp runs as far ahead of the others as its barriers allow, which is
// what makes a missing barrier show.

// The fortified longjmp refuses to jump between stacks.
#undef _FORTIFY_SOURCE

#include "scheduler.h"

#include <setjmp.h>
#include <stdio.h>
#include <string.h>
#include <ucontext.h>

dim3 threadIdx, blockIdx, blockDim, gridDim;

namespace {

constexpr unsigned warp_size = 32;
constexpr unsigned most_threads = 1024;
constexpr unsigned stack_bytes = 128 * 1024;

enum class State { finished, at_shuffle, at_barrier };

struct Fibre {
    jmp_buf position;
    bool created;
    State state;
    int line;
    unsigned long long offered, received;
    unsigned partner;
};

struct Divergence {
    unsigned waiting, absent;
};

Fibre fibres[most_threads];
alignas(16) char stacks[most_threads][stack_bytes];
jmp_buf scheduler_position;

const ShimKernel* kernel;
void** arguments;
bool reversed;

unsigned in_order(unsigned turn, unsigned count) { return reversed ? count - 1 - turn : turn; }

// Switches use longjmp because swapcontext makes a system call each time.
void pause_thread(State state, int line) {
    Fibre& fibre = fibres[threadIdx.x];
    fibre.state = state;
    fibre.line = line;
    if (!_setjmp(fibre.position)) _longjmp(scheduler_position, 1);
}

void serve_threads() {
    while (true) {
        kernel->run_thread(arguments);
        pause_thread(State::finished, 0);
    }
}

void start_fibre(unsigned thread) {
    static ucontext_t context;
    getcontext(&context);
    context.uc_stack.ss_sp = stacks[thread];
    context.uc_stack.ss_size = stack_bytes;
    makecontext(&context, serve_threads, 0);
    fibres[thread].created = true;
    setcontext(&context);
}

void resume_thread(unsigned thread) {
    threadIdx.x = thread;
    if (_setjmp(scheduler_position)) return;
    if (fibres[thread].created) _longjmp(fibres[thread].position, 1);
    start_fibre(thread);
}

// Whether the threads from `begin` to `end` wait in `state`. If one does, all must, on the same line.
bool all_wait(State state, unsigned begin, unsigned end) {
    unsigned waiting = begin;
    while (waiting < end && fibres[waiting].state != state) ++waiting;
    if (waiting == end) return false;
    for (unsigned thread = begin; thread < end; ++thread) {
        bool arrived = thread < blockDim.x && fibres[thread].state == state;
        if (!arrived || fibres[thread].line != fibres[waiting].line) throw Divergence{waiting, thread};
    }
    return true;
}

void run_warp_to_barrier(unsigned begin) {
    unsigned end = begin + warp_size;
    while (true) {
        for (unsigned turn = 0; turn < warp_size; ++turn) {
            unsigned thread = begin + in_order(turn, warp_size);
            if (thread < blockDim.x) resume_thread(thread);
        }
        if (!all_wait(State::at_shuffle, begin, end)) return;
        for (unsigned thread = begin; thread < end; ++thread)
            fibres[thread].received = fibres[fibres[thread].partner].offered;
    }
}

void run_block_on_fibres() {
    unsigned warps = (blockDim.x + warp_size - 1) / warp_size;
    do {
        for (unsigned turn = 0; turn < warps; ++turn) run_warp_to_barrier(in_order(turn, warps) * warp_size);
    } while (all_wait(State::at_barrier, 0, blockDim.x));
}

void run_block_directly() {
    for (unsigned turn = 0; turn < blockDim.x; ++turn) {
        threadIdx.x = in_order(turn, blockDim.x);
        kernel->run_thread(arguments);
    }
}

// NaN in one order and a huge number in the other, so that a result that depends on it differs.
void spoil_shared_memory() {
    memset(kernel->shared_begin, reversed ? 0x7b : 0xff, kernel->shared_end - kernel->shared_begin);
}

const char* describe(Divergence divergence) {
    static char message[200];
    const Fibre& fibre = fibres[divergence.waiting];
    snprintf(message, sizeof message, "thread %u of block %u waits at the %s on line %d, but thread %u %s",
             divergence.waiting, blockIdx.x, fibre.state == State::at_barrier ? "barrier" : "shuffle",
             fibre.line, divergence.absent, divergence.absent < blockDim.x ? "never gets there" : "does not exist");
    return message;
}

void abandon_fibres() {
    for (Fibre& fibre : fibres) {
        fibre.created = false;
        fibre.state = State::finished;
    }
}

}  // namespace

void shim_wait_for_block(int line) { pause_thread(State::at_barrier, line); }

unsigned long long shim_exchange_in_warp(unsigned long long bits, int lane_mask, int line) {
    Fibre& fibre = fibres[threadIdx.x];
    fibre.offered = bits;
    fibre.partner = threadIdx.x ^ (lane_mask & (warp_size - 1));
    pause_thread(State::at_shuffle, line);
    return fibre.received;
}

// Returns null, or else what went wrong.
extern "C" const char* shim_run_grid(const ShimKernel* launched, void** values, unsigned blocks, unsigned threads,
                                     bool synchronises, bool in_reverse) {
    kernel = launched;
    arguments = values;
    reversed = in_reverse;
    gridDim = {blocks, 1, 1};
    blockDim = {threads, 1, 1};
    try {
        for (unsigned turn = 0; turn < blocks; ++turn) {
            blockIdx.x = in_order(turn, blocks);
            spoil_shared_memory();
            synchronises ? run_block_on_fibres() : run_block_directly();
        }
    } catch (Divergence divergence) {
        const char* message = describe(divergence);
        abandon_fibres();
        return message;
    }
    return nullptr;
}
