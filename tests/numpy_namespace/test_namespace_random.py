"""clary.numpy.random draws from the right distributions, repeatably."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import clary.numpy as cnp

COUNT = 20_000
UNLIKELY = 1e-4  # The seeds are fixed, so a test that passes always does.


@pytest.fixture
def rng():
    return cnp.random.default_rng(1)


@pytest.mark.parametrize(
    ("name", "parameters", "law"),
    [
        ("uniform", (-1, 3), stats.uniform(-1, 4)),
        ("normal", (1, 2), stats.norm(1, 2)),
        ("exponential", (3,), stats.expon(0, 3)),
        ("laplace", (1, 2), stats.laplace(1, 2)),
        ("logistic", (1, 2), stats.logistic(1, 2)),
        ("gumbel", (1, 2), stats.gumbel_r(1, 2)),
        ("triangular", (0, 1, 4), stats.triang(0.25, 0, 4)),
        ("gamma", (0.3, 2), stats.gamma(0.3, 0, 2)),
        ("gamma", (50, 2), stats.gamma(50, 0, 2)),
        ("beta", (0.5, 3), stats.beta(0.5, 3)),
        ("standard_t", (3,), stats.t(3)),
        ("standard_cauchy", (), stats.cauchy()),
        ("poisson", (3,), stats.poisson(3)),
        ("poisson", (300,), stats.poisson(300)),
        ("binomial", (20, 0.9), stats.binom(20, 0.9)),
        ("binomial", (500, 0.3), stats.binom(500, 0.3)),
        ("geometric", (0.2,), stats.geom(0.2)),
        ("integers", (-3, 4), stats.randint(-3, 4)),
    ],
)
def test_distributions(rng, name, parameters, law):
    values = getattr(rng, name)(*parameters, size=COUNT).numpy()
    shares = law.cdf(values)
    if hasattr(law, "pmf"):  # Spreading each count over its step makes the shares uniform.
        assert values.dtype == np.int64
        shares -= np.random.default_rng(0).random(COUNT) * law.pmf(values)
    assert stats.kstest(shares, "uniform").pvalue > UNLIKELY


def test_a_seed_repeats_and_calls_differ(rng):
    first, copy = rng.random(COUNT), pickle.loads(pickle.dumps(rng))
    second = rng.random(COUNT).numpy()
    assert_array_equal(cnp.random.default_rng(1).random(COUNT).numpy(), first.numpy())
    assert_array_equal(copy.random(COUNT).numpy(), second)
    children = [child.random(COUNT).numpy() for child in rng.spawn(2)]
    assert abs(np.corrcoef([first.numpy(), second, *children]) - np.eye(4)).max() < 0.03


def test_an_expression_sees_the_values_that_are_stored(rng):
    x = rng.random(COUNT, np.float32)
    doubled = (x + x).numpy()
    assert x.dtype == np.float32
    assert_array_equal(doubled, 2 * x.numpy())


def test_parameters_broadcast(rng):
    values = rng.normal([[0], [100]], cnp.asarray([1.0, 0]), (1000, 2, 2)).numpy()
    assert_allclose(values.mean(0), [[0, 0], [100, 100]], atol=0.2)
    assert_allclose(values.std(0), [[1, 0], [1, 0]], atol=0.2)
    assert rng.random().shape == ()


def test_integers_reach_both_ends(rng):
    assert set(rng.integers(-128, 127, COUNT, np.int8, endpoint=True).tolist()) == set(range(-128, 128))
    wide = rng.integers(0, 2**64, COUNT, np.uint64).numpy()
    assert stats.kstest(wide / 2**64, "uniform").pvalue > UNLIKELY


def test_orders(rng):
    rows = cnp.arange(200).reshape(100, 2)
    rng.shuffle(rows)
    assert sorted(rows.tolist()) == np.arange(200).reshape(100, 2).tolist() != rows.tolist()
    assert sorted(rng.permutation(100).tolist()) == list(range(100))
    assert len(set(rng.choice(100, 90, replace=False).tolist())) == 90
    assert len(set(rng.choice(10**15, 90, replace=False).tolist())) == 90


def test_weighted_choices(rng):
    picks = rng.choice([10, 20, 30], COUNT, p=[0.2, 0, 0.8]).numpy()
    assert_allclose([(picks == item).mean() for item in (10, 20, 30)], [0.2, 0, 0.8], atol=0.01)
    assert set(rng.choice(3, 2, replace=False, p=[0.2, 0, 0.8]).tolist()) == {0, 2}


def test_vectors(rng):
    for covariance in [[2, 1], [1, 3]], [[1, 1], [1, 1]]:
        points = rng.multivariate_normal([1, -1], covariance, COUNT).numpy()
        assert_allclose(np.cov(points.T), covariance, atol=0.1)
    counts = rng.multinomial(10, [0.2, 0.5, 0.3], COUNT).numpy()
    assert (counts.sum(1) == 10).all()
    assert_allclose(counts.mean(0), [2, 5, 3], atol=0.05)


def test_the_legacy_functions():
    cnp.random.seed(5)
    first = cnp.random.rand(2, 3).numpy()
    assert cnp.random.randn(4).shape == (4,)
    assert set(cnp.random.randint(3, size=100).tolist()) == {0, 1, 2}
    assert_array_equal(cnp.random.RandomState(5).random((2, 3)).numpy(), first)


def test_a_saved_state_repeats():
    cnp.random.seed(6)
    state = cnp.random.get_state()
    first, second = (cnp.random.random_sample(COUNT).numpy() for _ in range(2))
    cnp.random.set_state(state)
    assert_array_equal(cnp.random.random_sample(COUNT).numpy(), first)
    assert (first != second).all() and stats.kstest(first, "uniform").pvalue > UNLIKELY


@pytest.mark.parametrize(
    "call",
    [
        *("normal(0, -1)", "normal([0, 1], 1, 3)", "integers(3, 3)", "integers(0, 300, dtype='u1')"),
        *("poisson(float('nan'))", "binomial(3, 2)", "gamma(-1)", "choice(3, 4, replace=False)"),
        *("choice(2, p=[0.5, 0.6])", "choice(0)"),
    ],
)
def test_bad_parameters_are_refused(rng, call):
    for generator in np.random.default_rng(0), rng:
        with pytest.raises(ValueError):
            eval(f"generator.{call}")
