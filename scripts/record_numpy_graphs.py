"""Record graphs that MXNet 1.9.1 exports in NumPy mode, or check that it runs those that gluonlike exports.

    .venv-mxnet/bin/python -m scripts.record_numpy_graphs record
    .venv/bin/python -m scripts.record_numpy_graphs export FOLDER
    .venv-mxnet/bin/python -m scripts.record_numpy_graphs check FOLDER

The graphs are those of the expressions in `tests/np/expressions.py`.
"""

import gzip
import json
import multiprocessing
import sys
from pathlib import Path

import numpy

from tests.np.expressions import EXPRESSIONS, ONLY_IN_MXNET, evaluate, inputs, names_in

RECORDED = Path(__file__).parents[1] / "tests/np/recorded/graphs.json.gz"
ARRAYS = inputs(0, "float32")


def in_own_process(function, *arguments):
    """The result, or the reason that there is none: MXNet aborts on some calls that it lacks."""
    receiving, sending = multiprocessing.Pipe(duplex=False)

    def run():
        try:
            sending.send(function(*arguments))
        except Exception as error:
            sending.send(f"{type(error).__name__}: {str(error).strip().splitlines()[-1][:200]}")

    process = multiprocessing.get_context("fork").Process(target=run)
    process.start()
    sending.close()
    try:
        return receiving.recv() if receiving.poll(20) else "hung"
    except EOFError:
        return "aborted"
    finally:
        process.kill()


def block_for(mx, expression):
    class Expression(mx.gluon.HybridBlock):
        def hybrid_forward(self, F, *arrays):
            return evaluate(expression, F.np, dict(zip(names_in(expression), arrays, strict=True), npx=F.npx))

    block = Expression()
    block.hybridize()
    return block


def arguments_for(mx, expression):
    return [mx.np.array(ARRAYS[name], dtype=ARRAYS[name].dtype) for name in names_in(expression)]


def described(results):
    arrays = [each.asnumpy() for each in (results if isinstance(results, list) else [results])]
    return [
        {"shape": each.shape, "dtype": each.dtype.name, "values": each.ravel().tolist()} for each in arrays
    ]


def exported_by_mxnet(mx, expression):
    block = block_for(mx, expression)
    results = described(block(*arguments_for(mx, expression)))
    return {"graph": json.loads(block._cached_graph[1].tojson()), "results": results}


def record(mx):
    cases = {
        each: in_own_process(exported_by_mxnet, mx, each)
        for each in [*EXPRESSIONS, *ONLY_IN_MXNET]
        if names_in(each)
    }
    for expression in ONLY_IN_MXNET:
        if isinstance(cases[expression], str):
            print(expression, cases[expression])
    cases = {expression: case for expression, case in cases.items() if isinstance(case, dict)}
    RECORDED.write_bytes(gzip.compress(json.dumps(cases).encode(), mtime=0))
    print(f"Recorded {len(cases)} graphs.")


def export(mx, folder):
    results = {}
    for number, expression in enumerate(each for each in EXPRESSIONS if names_in(each)):
        block = block_for(mx, expression)
        try:
            results[expression] = number, described(block(*arguments_for(mx, expression)))
            block.export(f"{folder}/{number}")
        except (mx.MXNetError, AttributeError) as error:
            results.pop(expression, None)
            print("Not exported:", expression, str(error)[:120])
    Path(folder, "results.json").write_text(json.dumps(results))


def difference(mx, prefix, expression, expected):
    count = len(names_in(expression))
    names = ["data"] if count == 1 else [f"data{number}" for number in range(count)]
    used = mx.sym.load(f"{prefix}-symbol.json").list_inputs()
    given = {
        name: array for name, array in zip(names, arguments_for(mx, expression), strict=True) if name in used
    }
    block = mx.gluon.SymbolBlock.imports(
        f"{prefix}-symbol.json", list(given), f"{prefix}-0000.params" if len(used) > len(given) else None
    )
    for actual, ours in zip(described(block(*given.values())), expected, strict=True):
        if [list(actual["shape"]), actual["dtype"]] != [ours["shape"], ours["dtype"]]:
            return f"DIFFERS: {actual['dtype']}{actual['shape']} for {ours['dtype']}{ours['shape']}"
        if not numpy.allclose(actual["values"], ours["values"], 1e-3, 1e-3, equal_nan=True):
            return f"DIFFERS: {actual['values'][:12]} for {ours['values'][:12]}"
    return None


def check(mx, folder):
    results = json.loads(Path(folder, "results.json").read_text())
    faults = {
        each: in_own_process(difference, mx, f"{folder}/{number}", each, ours)
        for each, (number, ours) in results.items()
    }
    for expression, fault in faults.items():
        if fault:
            print(expression, fault)
    print(
        f"MXNet gave the same results for {sum(fault is None for fault in faults.values())} of {len(faults)}."
    )


if __name__ == "__main__":
    command, *folder = sys.argv[1:]
    package = __import__("gluonlike" if command == "export" else "mxnet")
    package.npx.set_np()
    {"record": record, "export": export, "check": check}[command](package, *folder)
