"""Many checks in one launch: each rank runs a list of functions, and leaves their results in a file."""

import pickle
from pathlib import Path

from gluonlike import MXNetError, distributed


def record(scenarios):
    """On a rank. The result of a scenario that raises one of gluonlike's errors is that error."""
    results = {}
    for scenario in scenarios:
        try:
            results[scenario.__name__] = scenario()
        except MXNetError as error:
            results[scenario.__name__] = error
    Path(f"{distributed.rank()}.results").write_bytes(pickle.dumps(results))


def run(module, folder, **options):
    """For each scenario of a module, the list of its results by rank."""
    from tests.distributed.launching import mpiexec

    job = mpiexec("-W", "error", "-m", module, folder=folder, **options)
    assert job.returncode == 0, job.stderr
    by_rank = [pickle.loads(path.read_bytes()) for path in sorted(folder.glob("*.results"))]
    return {name: [results[name] for results in by_rank] for name in by_rank[0]}
