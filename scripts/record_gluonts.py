"""Record GluonTS on MXNet: saved predictors, their forecasts, and losses for seeded weights.

Run it with a Python that has MXNet 1.9.1, GluonTS 0.17.0 and packaging: python -m scripts.record_gluonts
"""

import shutil
import socket
import sys
import tempfile
from pathlib import Path
from typing import NoReturn

import numpy as np

FOLDER = Path(__file__).parents[1] / "tests" / "downstream"


def refuse_lookup(host: object, *_: object, **__: object) -> NoReturn:
    raise OSError(f"Recording downloads nothing, but something asked for {host}.")


def main() -> None:
    socket.getaddrinfo = socket.gethostbyname = socket.create_connection = refuse_lookup
    sys.path.insert(0, str(FOLDER))
    import gluonts_models as models

    recorded = {}
    for name in models.WITH_FIXED_LOSS:
        # MXNet cannot hybridize the four Seq2Seq estimators, whose graphs leave an input unused.
        loss, gradients = models.loss_and_gradients(name, hybridize=False)
        recorded |= {f"{name}/loss": loss, f"{name}/gradients": gradients}
    for name, options in models.DEEPAR_VARIANTS.items():
        loss, gradients = models.loss_and_gradients("DeepAREstimator", hybridize=False, **options())
        recorded |= {f"{name}/loss": loss, f"{name}/gradients": gradients}
    with tempfile.TemporaryDirectory() as saved:
        for name, (kinds, options) in models.SAVED.items():
            models.seed()
            predictor = models.estimator(name, **options).train(models.dataset(name))
            forecasts = models.forecasts(predictor, name)
            # MXNet draws other random numbers, so only the distribution of its samples can be compared.
            is_sampled = options is models.SAMPLED
            recorded[f"{name}/forecasts"] = (
                np.quantile(forecasts, models.LEVELS, 1) if is_sampled else forecasts
            )
            for kind in kinds:
                if kind == "symbol":
                    predictor = predictor.as_symbol_block_predictor(dataset=models.dataset(name))
                (path := Path(saved, name, kind)).mkdir(parents=True)
                predictor.serialize(path)
        shutil.make_archive(str(FOLDER / "recorded" / "gluonts-predictors"), "zip", saved)
    np.savez_compressed(FOLDER / "recorded" / "gluonts.npz", **recorded)


if __name__ == "__main__":
    main()
