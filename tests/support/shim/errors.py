"""The faults that the shim finds. Arguments of the wrong type raise `TypeError`."""


class CompileError(Exception):
    """g++ rejects the source."""


class LaunchError(Exception):
    """A GPU would refuse a launch of this size."""


class DivergenceError(Exception):
    """Some threads wait at a barrier or a shuffle that others never reach."""


class DeadlockError(Exception):
    """A block spins on a value that no running block will change."""


class AccessError(Exception):
    """A thread reads or writes out of bounds, or at a misaligned address."""


class RaceError(Exception):
    """The result depends on the order of the threads, or on shared memory that nothing wrote."""
