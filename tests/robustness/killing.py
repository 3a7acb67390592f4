"""Kills writers that are forked from this warm process, and checks what they leave."""

import contextlib
import itertools
import os
import random
import shutil
import signal
import sys
import tempfile
import time
import traceback
from pathlib import Path

from tests.robustness.savers import SAVERS


def forked(work):
    if pid := os.fork():
        return pid
    try:
        work()
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def was_killed(pid):
    code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    assert code in (0, -signal.SIGKILL), code
    return code != 0


def started(root):
    for name, (save, load) in SAVERS.items():
        (folder := Path(root, name)).mkdir()
        save(folder, 1)
        yield folder, save, load


def require_no_visible_mixture(load, folder):
    """What `cp folder/*` takes must load as one version, or not at all."""
    with tempfile.TemporaryDirectory() as copy:
        for path in folder.glob("[!.]*"):
            shutil.copy(path, copy)
        with contextlib.suppress(FileNotFoundError):
            assert len(set(versions := load(Path(copy)))) == 1, (folder, versions)


def whole_version(load, folder):
    require_no_visible_mixture(load, folder)
    versions = load(folder)
    assert len(set(versions)) == 1, (folder, versions)
    return int(versions[0])


def kill_while_writing(folder, save, version, delay):
    """Kill a child `delay` seconds after it first has bytes to sync. Returns the last version it finished."""
    reading, writing = os.pipe()

    def work():
        sync = os.fsync
        os.fsync = lambda descriptor: (os.write(writing, b"."), sync(descriptor))
        for following in itertools.count(version + 1):
            save(folder, following)
            os.write(writing, b"+")

    pid = forked(work)
    os.close(writing)
    with open(reading, "rb", 0) as reports:
        reports.read(1)
        time.sleep(delay)
        os.kill(pid, signal.SIGKILL)
        assert was_killed(pid)
        return version + reports.readall().count(b"+")


def at_random_moments(root, kills):
    draw, done = random.Random(0), 0
    for folder, save, load in started(root):
        version, start = 1, time.perf_counter()
        save(folder, 1)
        length = time.perf_counter() - start
        for _ in range(kills // len(SAVERS)):
            finished = kill_while_writing(folder, save, version, draw.uniform(0, 2 * length))
            version = whole_version(load, folder)
            assert version in (finished, finished + 1), (folder, version, finished)
            done += 1
    print(done)


def die_at_step(step):
    """Have this process killed before its `step`th call that changes a folder or syncs."""
    steps = itertools.count()

    def fatal(function):
        def call(*arguments, **options):
            if next(steps) == step:
                os.kill(os.getpid(), signal.SIGKILL)
            return function(*arguments, **options)

        return call

    os.fsync, os.replace, os.unlink = map(fatal, (os.fsync, os.replace, os.unlink))


def at_every_step(root):
    """Prints, for each way of saving, whether the old or the new version stood after each step."""
    for folder, save, load in started(root):
        for step in itertools.count():
            died = was_killed(forked(lambda: (die_at_step(step), save(folder, 2))))  # noqa: B023
            sys.stdout.write(str(whole_version(load, folder)))
            if not died:
                break
            save(folder, 1)
        print(flush=True)
