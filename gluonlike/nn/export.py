"""Writing a block as MXNet's pair of files: a graph and its parameters."""

from gluonlike.core.files import StrPath
from gluonlike.formats.model_files import ArrayFormat, write_model
from gluonlike.frontend.sym import Symbol
from gluonlike.nn.recording import Recording


def export(recording: Recording, path: StrPath, epoch: int, format: ArrayFormat) -> tuple[str, str]:
    """Returns the names of the two files."""
    _, outputs, arrays, _ = recording
    symbol = Symbol.from_values(outputs)
    auxiliary = set(symbol.list_auxiliary_states())
    keyed = {f"{'aux' if name in auxiliary else 'arg'}:{name}": array for name, array in arrays.items()}
    return write_model(path, epoch, symbol.tojson(), keyed, format)
