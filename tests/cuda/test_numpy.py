"""Every expression of `np` on a GPU, with its gradients, against the CPU."""

import pytest

from gluonlike import autograd, cpu, np, npx
from tests.np.expressions import EXPRESSIONS, evaluate
from tests.np.harness import Expression, arrays_for, as_ours, assert_close


def results_and_gradients(expression, ctx, function):
    arrays = as_ours(arrays_for(expression, "float64"), ctx)
    floats = [array for name, array in arrays.items() if array.dtype == "float64" and name != "odd"]
    for array in floats:
        array.attach_grad()
    with autograd.record():
        results = function(arrays)
        outputs = [each for each in results if isinstance(each, np.ndarray)]
        total = sum(np.nansum(np.sin(each)) for each in (*outputs, *floats))
    assert {each.ctx for each in outputs} <= {ctx}
    if floats:
        total.backward()
    return [*results, *(array.grad for array in floats)]


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_matches_the_cpu(expression, gpu):
    def eagerly(arrays):
        return evaluate(expression, np, arrays)

    expected = results_and_gradients(expression, cpu(), eagerly)
    with gpu:
        assert_close(results_and_gradients(expression, gpu, eagerly), expected, 1e-4)
        if arrays_for(expression, "float64"):
            block = Expression(expression)
            compiled = results_and_gradients(expression, gpu, lambda arrays: block(*arrays.values()))
            assert_close(compiled, expected, 1e-4)


@pytest.mark.parametrize(
    "expression",
    [
        "np.where(a > 0, a, [1, 2, 3]) * 2",
        "np.pad(a, 1, 'reflect')",
        "np.quantile(t, 0.3, 1)",
        "np.tril(q).std()",
        "np.insert(a, 1, 5)",
        "np.interp(a, [0, 1], [2, 3])",
        "np.histogram(t, 3)",
        "np.linspace(s, 3, 4)",
    ],
)
def test_what_a_function_makes_itself_goes_beside_its_operands(expression, gpu):
    expected = evaluate(expression, np, as_ours(arrays_for(expression, "float32")))
    results = evaluate(expression, np, as_ours(arrays_for(expression, "float32"), gpu))
    assert {each.ctx for each in results} == {gpu}
    assert_close(results, expected, 1e-4)


def test_samplers(gpu):
    np.random.seed(0)
    scale = np.full(2000, 2, ctx=gpu)
    draws = [np.random.exponential(scale), np.random.gamma(scale), 2 + np.random.normal(0, 1, 2000, ctx=gpu)]
    draws += 4 * npx.random.bernoulli(scale / 4), np.random.choice(5, 2000, ctx=gpu)
    assert {each.ctx for each in draws} == {gpu}
    assert [float(each.mean()) for each in draws] == pytest.approx([2] * 5, abs=0.15)
