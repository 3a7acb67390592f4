// Runs the threads of a grid one after another on the calling thread, so that runs are repeatable.
//
// Speeds are as unequal as they can be, which is what makes a missing barrier show. Each warp runs as far
// ahead of the others as its barriers allow. The blocks of an ordinary launch run one at a time. Those of a
// cooperative launch are all resident, and one runs only while all those before it spin or have finished.

// The fortified longjmp refuses to jump between stacks.
#undef _FORTIFY_SOURCE
#define SHIM_PER_THREAD

#include "scheduler.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#include <deque>
#include <vector>

dim3 threadIdx, blockIdx, blockDim, gridDim;
char* shim_dynamic_shared;

struct Span {
    const char *begin, *end;
};

// As in kernel.py.
struct Launch {
    const ShimKernel* kernel;
    void** arguments;
    const Span* allocations;  // One for each argument, and empty for a number.
    unsigned argument_count, blocks, threads, shared_bytes;
    bool synchronises, cooperative, reversed;
};

// The fault's kind comes before the colon.
[[noreturn]] __attribute__((format(printf, 1, 2))) static void fail(const char* format, ...);

namespace {

constexpr unsigned warp_size = 32;
constexpr unsigned stack_bytes = 128 * 1024;
constexpr unsigned polls_in_a_spin = 16;

enum class State { ready, spinning, at_shuffle, at_barrier, finished };

struct Fibre {
    jmp_buf position;
    char* stack;
    bool created;
    State state;
    int line;
    unsigned long long offered, received;
    unsigned partner;
    unsigned polls;  // Volatile reads since `writes` was `polled_at`.
    unsigned long long polled_at;
};

struct Block {
    unsigned index;
    Fibre* fibres;
    std::vector<char> static_shared, dynamic_shared;
    bool finished;
    unsigned long long stalled_at;  // It cannot go on while `writes` has this value.
};

constexpr unsigned most_threads = 1024;
struct Threads {
    Fibre fibres[most_threads];
};

Launch launch;
std::deque<Threads> fibre_pool;
std::vector<Block> resident;
Fibre* fibres;  // Of the running block.
const char* stack_top;
unsigned long long writes;
bool preempted;
jmp_buf scheduler_position, launch_position;
char fault[300];

unsigned in_order(unsigned turn, unsigned count) { return launch.reversed ? count - 1 - turn : turn; }

// Switches use longjmp because swapcontext makes a system call each time.
void pause_thread(State state, int line = 0) {
    Fibre& fibre = fibres[threadIdx.x];
    fibre.state = state;
    fibre.line = line;
    fibre.polls = 0;
    if (!_setjmp(fibre.position)) _longjmp(scheduler_position, 1);
}

void serve_threads() {
    while (true) {
        launch.kernel->run_thread(launch.arguments);
        pause_thread(State::finished);
    }
}

void start_fibre(Fibre& fibre) {
    static ucontext_t context;
    getcontext(&context);
    context.uc_stack.ss_sp = fibre.stack;
    context.uc_stack.ss_size = stack_bytes;
    makecontext(&context, serve_threads, 0);
    fibre.created = true;
    setcontext(&context);
}

void resume_thread(unsigned thread) {
    Fibre& fibre = fibres[thread];
    if (!fibre.stack) fibre.stack = static_cast<char*>(malloc(stack_bytes));
    threadIdx.x = thread;
    stack_top = fibre.stack + stack_bytes;
    if (_setjmp(scheduler_position)) return;
    if (fibre.created) _longjmp(fibre.position, 1);
    start_fibre(fibre);
}

// Lets the threads from `begin` to `end` go on if they wait in `state`. If one does, all must, on one line.
bool release(State state, unsigned begin, unsigned end) {
    unsigned waiting = begin;
    while (waiting < end && waiting < blockDim.x && fibres[waiting].state != state) ++waiting;
    if (waiting == end || waiting == blockDim.x) return false;
    for (unsigned thread = begin; thread < end; ++thread) {
        bool exists = thread < blockDim.x;
        if (!exists || fibres[thread].state != state || fibres[thread].line != fibres[waiting].line)
            fail("divergence:thread %u of block %u waits at the %s on line %d, but thread %u %s", waiting, blockIdx.x,
                 state == State::at_barrier ? "barrier" : "shuffle", fibres[waiting].line, thread,
                 exists ? "never gets there" : "does not exist");
    }
    for (unsigned thread = begin; thread < end; ++thread) fibres[thread].state = State::ready;
    return true;
}

// Whether the warp got to a barrier or to its end.
bool advance_warp(unsigned begin) {
    while (true) {
        bool spins = false;
        for (unsigned turn = 0; turn < warp_size; ++turn) {
            unsigned thread = begin + in_order(turn, warp_size);
            if (thread >= blockDim.x || fibres[thread].state > State::spinning) continue;
            resume_thread(thread);
            if (preempted) return false;
            spins |= fibres[thread].state == State::spinning;
        }
        if (spins) return false;
        if (!release(State::at_shuffle, begin, begin + warp_size)) return true;
        for (unsigned thread = begin; thread < begin + warp_size; ++thread)
            fibres[thread].received = fibres[fibres[thread].partner].offered;
    }
}

// Whether the block got to its end.
bool advance_block() {
    unsigned warps = (blockDim.x + warp_size - 1) / warp_size;
    do {
        bool all_arrived = true;
        for (unsigned turn = 0; turn < warps && !preempted; ++turn)
            all_arrived &= advance_warp(in_order(turn, warps) * warp_size);
        if (!all_arrived) return false;
    } while (release(State::at_barrier, 0, blockDim.x));
    return true;
}

void run_block_directly() {
    stack_top = static_cast<char*>(__builtin_frame_address(0));
    for (unsigned turn = 0; turn < blockDim.x; ++turn) {
        threadIdx.x = in_order(turn, blockDim.x);
        launch.kernel->run_thread(launch.arguments);
    }
}

void admit(unsigned place, unsigned index) {
    if (place == fibre_pool.size()) fibre_pool.emplace_back();
    Block& block = resident[place];
    block.index = index;
    block.fibres = fibre_pool[place].fibres;
    block.finished = false;
    block.stalled_at = writes - 1;
    // NaN in one order and a huge number in the other, so that a result that depends on it differs.
    char garbage = launch.reversed ? 0x7b : 0xff;
    block.static_shared.assign(launch.kernel->shared_end - launch.kernel->shared_begin, garbage);
    block.dynamic_shared.assign(launch.shared_bytes, garbage);
    if (launch.synchronises)
        for (unsigned thread = 0; thread < blockDim.x; ++thread) block.fibres[thread].state = State::ready;
}

void give_turn(Block& block) {
    blockIdx.x = block.index;
    fibres = block.fibres;
    shim_dynamic_shared = block.dynamic_shared.data();
    // The kernel has one copy of its __shared__ variables, so the blocks take turns with it.
    memcpy(launch.kernel->shared_begin, block.static_shared.data(), block.static_shared.size());
    unsigned long long before = writes;
    preempted = false;
    if (!launch.synchronises) run_block_directly();
    block.finished = !launch.synchronises || advance_block();
    if (!preempted) block.stalled_at = before;
    memcpy(block.static_shared.data(), launch.kernel->shared_begin, block.static_shared.size());
}

void run_resident_blocks() {
    for (auto block = resident.begin(); block != resident.end();) {
        if (block->finished || block->stalled_at == writes) {
            ++block;
        } else {
            give_turn(*block);
            block = resident.begin();
        }
    }
    for (const Block& block : resident)
        if (!block.finished)
            fail("deadlock:block %u waits for a write that never comes%s", block.index,
                 launch.cooperative ? "" : ". Only in a cooperative launch may blocks wait for each other");
}

void notice_poll() {
    Fibre& fibre = fibres[threadIdx.x];
    if (fibre.polled_at != writes) fibre.polls = 0;
    fibre.polled_at = writes;
    if (++fibre.polls > polls_in_a_spin) pause_thread(State::spinning);
}

}  // namespace

#include "accesses.h"

static void fail(const char* format, ...) {
    va_list values;
    va_start(values, format);
    vsnprintf(fault, sizeof fault, format, values);
    va_end(values);
    _longjmp(launch_position, 1);
}

void shim_wait_for_block(int line) { pause_thread(State::at_barrier, line); }

unsigned long long shim_exchange_in_warp(unsigned long long bits, int lane_mask, int line) {
    Fibre& fibre = fibres[threadIdx.x];
    fibre.offered = bits;
    fibre.partner = threadIdx.x ^ (lane_mask & (warp_size - 1));
    pause_thread(State::at_shuffle, line);
    return fibre.received;
}

void shim_let_other_blocks_run() {
    if (!launch.cooperative) return;
    preempted = true;
    pause_thread(State::ready);
}

// Returns null, or else what went wrong.
extern "C" const char* shim_run_grid(const Launch* given) {
    launch = *given;
    gridDim = {launch.blocks, 1, 1};
    blockDim = {launch.threads, 1, 1};
    if (_setjmp(launch_position)) {
        for (Threads& threads : fibre_pool)
            for (Fibre& fibre : threads.fibres) fibre.created = false;
        return fault;
    }
    resident.resize(launch.cooperative ? launch.blocks : 1);
    for (unsigned turn = 0; turn < launch.blocks;) {
        for (unsigned place = 0; place < resident.size(); ++place) admit(place, in_order(turn++, launch.blocks));
        run_resident_blocks();
    }
    return nullptr;
}
