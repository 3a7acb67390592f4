"""The JIT compiler: Python functions emit LLVM IR, which is compiled, cached and linked."""
