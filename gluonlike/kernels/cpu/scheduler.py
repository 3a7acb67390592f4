"""The native work-stealing scheduler of the thread pool, which runs a table of launches.

A launch's tasks are split into one range for each thread that it asks for. A thread takes from the front of
its own range, so it meets the same data launch after launch, and then steals from the back of the others'.
Nobody waits for a thread that is asleep or preempted unless it holds a task.
"""

from llvmlite import ir

from gluonlike.kernels.cpu.llvm.builder import Builder
from gluonlike.kernels.cpu.llvm.function import routine
from gluonlike.kernels.cpu.llvm.values import I32, I64, POINTER, Bool, Int, Pointer, intrinsic

# Words of the shared state. Those that different threads write lie 128 bytes apart.
THREADS, YIELD_FUNCTION, STOPPING = 0, 1, 2
IN_USE = 16
_FUNCTION, _ARGUMENTS, _UNFINISHED, _SHARERS = 32, 33, 34, 35
_RANGES, _SPACING = 48, 16

FIRST_LAUNCH = 1
"""Before its launches, a table holds the most arguments that any of them has."""
HEADER = 4
"""A launch in a table: function, tasks, threads, argument count; then per argument a
slot and a number. The argument is the number plus the address of the slot's array. Slot 0 has none."""
SLOT_BITS = 20
"""The bits above these in a slot's word hold the bytes that the address moves with each iteration,
plus `STRIDE_BIAS`, so that they are never negative."""
STRIDE_BIAS = 1 << 41
REPEAT = 1
"""In place of a function, the end of a loop: `REPEAT`, iterations, the word at which the body starts, 1; then
0 and the iterations after which to pause."""

DATA_OFFSET = object.__basicsize__
"""Where a NumPy array keeps its address. Reading it natively saves a microsecond per array and call."""
ITEMS_OFFSET = object.__basicsize__ + 8
"""Where a list keeps the address of its items: after its length."""

_SPINS_PER_YIELD = 256
_YIELDS_BEFORE_SLEEP = 400


def state_size(threads: int) -> int:
    return _RANGES + threads * _SPACING


@routine
def run_launches(k: Builder, pool: Pointer, table: Pointer, start: Int, arrays: Pointer) -> None:
    """Run from word `start` until a launch has no function or returns nonzero. Return where that one ends.

    `arrays` is a Python list. A pause in a loop returns where to go on, with the iteration in the upper half.
    """
    arguments = Pointer(k.code, k.code.alloca(I64, table.load_int().ir))
    arguments.ir.type = POINTER
    arrays = (arrays.of("int8") + ITEMS_OFFSET).load_int().to_pointer()
    position, iteration = map(k.variable, _bounds(start))
    # A second caller works alone rather than queue for the pool.
    has_pool = _swap(k, pool.word(IN_USE), k.integer(0), k.integer(1))
    with k.forever() as done:
        launch = table.word(position.value)
        function, tasks, threads, count = (launch.word(field).load_int() for field in range(HEADER))
        position.value += HEADER + 2 * count
        k.jump_if(function == 0, done)
        with k.when(function == REPEAT):
            goes_on = iteration.value + 1 < tasks
            position.value = goes_on.select(threads, position.value)
            iteration.value = goes_on.select(iteration.value + 1, 0)
            k.jump_if(goes_on & (iteration.value % launch.word(HEADER + 1).load_int() == 0), done)
        with k.when(function != REPEAT):
            for index in k.range(0, count):
                word, number = (launch.word(HEADER + 2 * index + field).load_int() for field in range(2))
                arguments.word(index).store_int(number)
                with k.when(word != 0):
                    slot, stride = word & (1 << SLOT_BITS) - 1, (word >> SLOT_BITS) - STRIDE_BIAS
                    address = (arrays.word(slot - 1).load_int() + DATA_OFFSET).to_pointer().load_int()
                    arguments.word(index).store_int(address + number + stride * iteration.value)
            in_parallel = has_pool & (threads > 1)
            with k.when(in_parallel):
                _share(k, pool, function, arguments, tasks, threads.at_most(pool.word(THREADS).load_int()))
            with k.when(~in_parallel):
                for task in k.range(0, tasks):
                    k.jump_if(_call(k, function, arguments, task, k.integer(0)) != 0, done)
    with k.when(has_pool):
        _publish(k, pool.word(IN_USE), k.integer(0))
    k.return_(position.value | iteration.value << 32)


@routine
def serve(k: Builder, pool: Pointer, thread: Int) -> None:
    """A worker's loop. Returns once there has been no work for a while, and no table is being run."""
    idle = k.variable(k.integer(0))
    with k.forever() as done:
        first, end = _bounds(_observe(k, _range_of(pool, thread)))
        with k.when(first < end):
            _take_tasks(k, pool, thread)
            idle.value = k.integer(0)
        idle.value += 1
        _relax(k, pool, idle.value)
        with k.when(idle.value > _SPINS_PER_YIELD * _YIELDS_BEFORE_SLEEP):
            # Only Python can wake it, so it would miss the rest of the table.
            k.jump_if(_observe(k, pool.word(IN_USE)) == 0, done)
        k.jump_if(_observe(k, pool.word(STOPPING)) != 0, done)


def _share(k: Builder, pool: Pointer, function: Int, arguments: Pointer, tasks: Int, threads: Int) -> None:
    pool.word(_SHARERS).store_int(threads)
    pool.word(_FUNCTION).store_int(function)
    k.code.store(arguments.ir, pool.word(_ARGUMENTS).ir)
    pool.word(_UNFINISHED).store_int(tasks)
    for thread in k.range(0, threads):
        first, end = ((tasks * t + threads - 1) // threads for t in (thread, thread + 1))
        _publish(k, _range_of(pool, thread), first | end << 32)
    _take_tasks(k, pool, k.integer(0))
    spins = k.variable(k.integer(0))
    with k.forever() as done:
        k.jump_if(_observe(k, pool.word(_UNFINISHED)) == 0, done)
        spins.value += 1
        _relax(k, pool, spins.value)


def _take_tasks(k: Builder, pool: Pointer, thread: Int) -> None:
    threads = pool.word(_SHARERS).load_int()  # A late worker may read the next launch's, which does no harm.
    finished = k.variable(k.integer(0))
    for distance in k.range(0, threads):
        word, own = _range_of(pool, (thread + distance) % threads), distance == 0
        with k.forever() as exhausted:
            seen = _observe(k, word)
            first, end = _bounds(seen)
            k.jump_if(first >= end, exhausted)
            # Only a claimed task proves that the launch is still running, so read it afterwards.
            with k.when(_swap(k, word, seen, own.select(seen + 1, seen - 2**32))):
                function, arguments = pool.word(_FUNCTION).load_int(), pool.word(_ARGUMENTS).load_int()
                _call(k, function, arguments.to_pointer(), own.select(first, end - 1), thread)
                finished.value += 1
    with k.when(finished.value != 0):
        k.code.atomic_rmw("sub", pool.word(_UNFINISHED).ir, finished.value.ir, "acq_rel")


def _relax(k: Builder, pool: Pointer, spins: Int) -> None:
    if k.target.is_x86:
        intrinsic(k.code, "llvm.x86.sse2.pause", ir.VoidType())
    elif k.target.name == "neon":
        intrinsic(k.code, "llvm.aarch64.isb", ir.VoidType(), I32(15))
    # The thread that we wait for may be waiting for this core.
    with k.when(spins % _SPINS_PER_YIELD == 0):
        _call(k, pool.word(YIELD_FUNCTION).load_int())


def _range_of(pool: Pointer, thread: Int) -> Pointer:
    return pool.word(_RANGES + thread * _SPACING)


def _bounds(packed: Int) -> tuple[Int, Int]:
    return packed & 0xFFFFFFFF, packed >> 32


def _call(k: Builder, function: Int, *arguments: Int | Pointer) -> Int:
    signature = ir.FunctionType(I64, [POINTER if isinstance(a, Pointer) else I64 for a in arguments])
    callee = k.code.inttoptr(function.ir, signature.as_pointer())
    return Int(k.code, k.code.call(callee, [argument.ir for argument in arguments]))


def _observe(k: Builder, word: Pointer) -> Int:
    return Int(k.code, k.code.load_atomic(word.ir, "acquire", 8, typ=I64))


def _publish(k: Builder, word: Pointer, value: Int) -> None:
    k.code.atomic_rmw("xchg", word.ir, value.ir, "acq_rel")


def _swap(k: Builder, word: Pointer, expected: Int, new: Int) -> Bool:
    return Bool(
        k.code, k.code.extract_value(k.code.cmpxchg(word.ir, expected.ir, new.ir, "acq_rel", "acquire"), 1)
    )
