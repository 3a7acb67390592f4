"""Starting and stopping the profiler, and getting its results."""

import atexit
import dataclasses
from collections.abc import Sequence
from typing import Any

from gluonlike.errors import ArgumentError
from gluonlike.profiler import table
from gluonlike.profiler.recorder import Config, recorder
from gluonlike.support.files import StrPath

_OPTIONS = tuple(field.name for field in dataclasses.fields(Config))
_NEEDLESS = "aggregate_stats", "profile_memory", "profile_api", "dump_period"


def set_config(**kwargs: Any) -> None:
    """Choose what is recorded, and where the trace goes. Options that are left out return to their defaults.

    - `filename`: the trace, by default `profile.json`.
    - `profile_imperative`, `profile_symbolic`: eager operators, and hybridized calls. Both are on by
      default, and `profile_all` turns both on.
    - `continuous_dump`: also write the trace on stopping and at exit, as is the default.

    MXNet's `aggregate_stats`, `profile_memory`, `profile_api` and `dump_period` are not needed: the table
    and its memory column are always kept, there is no C API, and nothing is written during a run.
    """
    _require_worker(kwargs.pop("profile_process", "worker"))
    for option in kwargs:
        _require("an option", option, _OPTIONS + _NEEDLESS)
    config = Config(**{option: value for option, value in kwargs.items() if option in _OPTIONS})
    if config.filename != recorder.config.filename and not recorder.has_unwritten_events:
        recorder.start_new_trace()
    recorder.config = config


def set_state(state: str = "stop", profile_process: str = "worker") -> None:
    """Start recording with "run", and end with "stop". Results add up over several runs."""
    _require("state", state, ("run", "stop"))
    _require_worker(profile_process)
    recorder.is_running = state == "run"
    recorder.listen(recorder.is_running)
    if not recorder.is_running:
        _write_if_continuous()


def pause(profile_process: str = "worker") -> None:
    """Record nothing until `resume`."""
    _require_worker(profile_process)
    recorder.listen(False)


def resume(profile_process: str = "worker") -> None:
    """Undo `pause`. A profiler that was stopped stays so."""
    _require_worker(profile_process)
    recorder.listen(recorder.is_running)


def dump(finished: bool = True, profile_process: str = "worker") -> None:
    """Write the trace. With `finished` the profiler stops, and its next run begins a new trace."""
    _require_worker(profile_process)
    recorder.write_trace()
    if finished:
        recorder.start_new_trace()
        set_state("stop")


def dumps(reset: bool = False, format: str = "table", sort_by: str = "total", ascending: bool = False) -> str:
    """Each operator's count, time, memory and kernels, as a "table" or as "json". `reset` then clears them.

    `sort_by` is "total", "avg", "min", "max" or "count".
    """
    _require("format", format, ("table", "json"))
    _require("sort_by", sort_by, table.SORT_KEYS)
    sections = table.ordered(recorder.sections(reset), sort_by, ascending)
    return table.as_json(sections) if format == "json" else table.as_text(sections)


def profiler_set_config(mode: str = "symbolic", filename: StrPath = "profile.json") -> None:
    """The older form of `set_config`. `mode` is "symbolic" or "all"."""
    _require("mode", mode, ("symbolic", "all"))
    set_config(filename=filename, profile_imperative=mode == "all")


def profiler_set_state(state: str = "stop") -> None:
    """The older name of `set_state`."""
    set_state(state)


def dump_profile() -> None:
    """The older name of `dump`."""
    dump()


@atexit.register
def _write_if_continuous() -> None:
    if recorder.config.continuous_dump and recorder.has_unwritten_events:
        recorder.write_trace()


def _require(what: str, value: str, choices: Sequence[str]) -> None:
    if value not in choices:
        raise ArgumentError(f"The profiler expects {what} from {', '.join(choices)}, but got {value!r}.")


def _require_worker(profile_process: str) -> None:
    if profile_process != "worker":
        raise ArgumentError(
            f"There is no {profile_process!r} process to profile: workers do all the work. Pass 'worker'."
        )
