// Follows a kernel's source, and exports what Python needs to check and run SHIM_KERNEL.

// The linker's bounds of the zero-initialised data, where only the __shared__ variables live.
extern "C" __attribute__((visibility("hidden"))) char __bss_start[], _end[];

namespace shim {

template <class... Parameters>
const char* parameter_types(void (*)(Parameters...)) {
    return __PRETTY_FUNCTION__;
}

template <class... Parameters>
struct Call {
    Call(void (*kernel)(Parameters...), Parameters... values) { kernel(values...); }
};

template <class... Parameters>
__attribute__((no_sanitize("thread"))) void call(void (*kernel)(Parameters...), void** arguments) {
    // Braces evaluate their items from left to right.
    Call<Parameters...>{kernel, *static_cast<Parameters*>(*arguments++)...};
}

void run_thread(void** arguments) { call(SHIM_KERNEL, arguments); }

}  // namespace shim

#pragma GCC visibility push(default)
extern "C" {
ShimKernel shim_kernel = {shim::run_thread, __bss_start, _end};
const char* shim_parameter_types() { return shim::parameter_types(SHIM_KERNEL); }
int shim_thread_limit() { return SHIM_THREAD_LIMIT; }
}
#pragma GCC visibility pop
