// Part of scheduler.cpp: checks every access that a kernel makes to memory.
//
// Kernels are compiled for g++'s sanitizers, which put a call before each access. These functions take
// those calls, in place of the sanitizers' own libraries.

namespace {

bool holds(Span span, const char* at, size_t bytes) { return at >= span.begin && at + bytes <= span.end; }

[[noreturn]] void report_stray(const char* at, size_t bytes, const char* verb) {
    char name[40] = "dynamic shared memory";
    Span nearest = {shim_dynamic_shared, shim_dynamic_shared + launch.shared_bytes};
    auto distance = [at](Span span) { return at < span.begin ? span.begin - at : at - span.end; };
    for (unsigned position = 0; position < launch.argument_count; ++position) {
        if (!launch.allocations[position].begin || distance(launch.allocations[position]) >= distance(nearest)) continue;
        nearest = launch.allocations[position];
        snprintf(name, sizeof name, "the allocation of argument %u", position);
    }
    fail("access:thread %u of block %u %s %zu bytes at offset %td of %s, which has %td", threadIdx.x, blockIdx.x, verb,
         bytes, at - nearest.begin, name, nearest.end - nearest.begin);
}

inline void check(const char* at, size_t bytes, size_t alignment, bool is_write) {
    const char* verb = is_write ? "writes" : "reads";
    if (holds({static_cast<char*>(__builtin_frame_address(0)), stack_top}, at, bytes)) return;
    if (reinterpret_cast<size_t>(at) % alignment)
        fail("access:thread %u of block %u %s %zu bytes at a misaligned address", threadIdx.x, blockIdx.x, verb, bytes);
    writes += is_write;
    if (holds({shim_dynamic_shared, shim_dynamic_shared + launch.shared_bytes}, at, bytes)) return;
    if (holds({launch.kernel->shared_begin, launch.kernel->shared_end}, at, bytes)) return;
    for (unsigned position = 0; position < launch.argument_count; ++position)
        if (holds(launch.allocations[position], at, bytes)) return;
    report_stray(at, bytes, verb);
}

struct SourceLocation {
    const char* file;
    unsigned line;
};

}  // namespace

// A GPU needs an access of each of these sizes to be aligned to that size.
#define ACCESSES_OF(n)                                                             \
    void __tsan_read##n(const char* at) { check(at, n, n, false); }                \
    void __tsan_write##n(const char* at) { check(at, n, n, true); }                \
    void __tsan_volatile_read##n(const char* at) { notice_poll(), check(at, n, n, false); } \
    void __tsan_volatile_write##n(const char* at) { check(at, n, n, true); }

extern "C" {
ACCESSES_OF(1)
ACCESSES_OF(2)
ACCESSES_OF(4)
ACCESSES_OF(8)
ACCESSES_OF(16)

void __tsan_init() {}
void __tsan_read_range(const char* at, size_t bytes) { check(at, bytes, 1, false); }
void __tsan_write_range(const char* at, size_t bytes) { check(at, bytes, 1, true); }

void __ubsan_handle_out_of_bounds(const SourceLocation* where, ptrdiff_t) {
    fail("access:thread %u of block %u indexes beyond an array on line %u", threadIdx.x, blockIdx.x, where->line);
}
}
