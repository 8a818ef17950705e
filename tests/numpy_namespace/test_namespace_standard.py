"""The array API standard: its reference library, and the libraries that are written against it."""

import inspect

import array_api_strict
import numpy as np
import pytest
from numpy.testing import assert_allclose
from twins import run

import clary.numpy as cnp

NOT_IN_THE_STANDARD = ("Device", "ArrayAPIStrictFlags", "ModuleType")


def public_names(module):
    return [
        name
        for name in module.__all__
        if "strict" not in name and name not in NOT_IN_THE_STANDARD and name != "__version__"
    ]


def test_every_name_and_keyword_is_there():
    for name in public_names(array_api_strict):
        ours, theirs = getattr(cnp, name), getattr(array_api_strict, name)
        if inspect.isfunction(theirs):
            have = inspect.signature(ours).parameters
            wanted = inspect.signature(theirs).parameters.values()
            keywords = {
                each.name for each in wanted if each.kind in (each.KEYWORD_ONLY, each.POSITIONAL_OR_KEYWORD)
            }
            assert keywords <= set(have) or any(each.kind is each.VAR_KEYWORD for each in have.values()), name


@pytest.mark.parametrize(
    "program",
    [
        "xp.sort(x, descending=True), xp.argsort(k, descending=True), xp.argsort(x, axis=0, stable=True)",
        "*xp.unique_all(k), *xp.unique_inverse(x), *xp.unique_counts(x), xp.sort(xp.unique_values(k))",
        "xp.cumulative_sum(x, axis=1, include_initial=True), xp.cumulative_prod(k, include_initial=True)",
        "xp.var(x, correction=1), xp.std(x, axis=0, keepdims=True), xp.count_nonzero(k), xp.prod(x, axis=(0,))",
        "*xp.unstack(x, axis=1), xp.concat([x, x], axis=None), xp.permute_dims(x, (1, 0)), x.mT",
        "xp.expand_dims(x, axis=(0, 2)), xp.squeeze(x[None, ...], axis=0), xp.reshape(x, (-1,), copy=True)",
        "xp.take(x, k % 2, axis=0), xp.take_along_axis(x, xp.argsort(x)), x[k % 2, k % 3], x[x > 0]",
        "xp.pow(x, 2), xp.atan2(x, 1.0), xp.acosh(x * x + 1), xp.bitwise_invert(k), xp.clip(k, min=1, max=2)",
        "xp.astype(x, xp.int8), xp.isin(k, 3), xp.searchsorted(xp.sort(k), 3), xp.repeat(k, k), *xp.nonzero(x)",
    ],
)
def test_results_are_the_reference_librarys(simulated, program):
    results = []
    for xp in (array_api_strict, cnp):
        names = {"xp": xp, "x": xp.asarray([[0.5, -2, 0], [3, 0.5, 1]]), "k": xp.asarray([3, 0, 3, 1])}
        results.append([np.from_dlpack(each) for each in run(program, names)])
    for expected, actual in zip(*results, strict=True):
        assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
        assert_allclose(actual, expected)


def test_inspection():
    info, a = cnp.__array_namespace_info__(), cnp.ones(2)
    assert a.__array_namespace__(api_version="2023.12") is cnp
    assert a.device is info.default_device() and a.device in info.devices()
    assert info.dtypes().keys() == array_api_strict.__array_namespace_info__().dtypes().keys()
    assert list(info.dtypes(kind=("bool", "real floating"))) == ["bool", "float32", "float64"]
    assert info.default_dtypes()["real floating"] == a.dtype
    assert cnp.zeros((1,) * info.capabilities()["max dimensions"]).size == 1
    assert type(cnp.finfo(a).eps) is float and cnp.finfo(cnp.complex64).bits == 32
    assert cnp.isdtype(a.dtype, (cnp.int8, "numeric")) and not cnp.isdtype(a.dtype, "integral")
    with pytest.raises(ValueError, match="2020.10"):
        a.__array_namespace__(api_version="2020.10")


def test_a_device_with_no_float64_gets_float32(run_script, disguised):
    script = """
        import clary.numpy as np
        a = np.arange(3)
        assert {x.dtype.name for x in (np.ones(2), np.asarray([0.5]), np.linspace(0, 1), a / 2, a.std())} == {"float32"}
        assert abs(float(a.mean()) - 1) < 1e-6 and "float64" not in np.__array_namespace_info__().dtypes()
    """
    run_script(script, **disguised("single"))


@pytest.mark.parametrize(
    "programs",
    [
        [
            "scipy.special.logsumexp(X, axis=0)",
            "scipy.stats.zscore(X)",
            "scipy.stats.ttest_1samp(X, 0).pvalue",
            "scipy.stats.mode(labels).count",
            "scipy.cluster.vq.whiten(X)",
            "scipy.spatial.transform.Rotation.from_rotvec(X).as_matrix()",
        ],
        [
            "sklearn.preprocessing.StandardScaler().fit_transform(X)",
            "sklearn.preprocessing.LabelEncoder().fit_transform(labels * 5)",
            "sklearn.metrics.pairwise.rbf_kernel(X)",
            "sklearn.model_selection.train_test_split(X, random_state=0)[0]",
            "sklearn.naive_bayes.GaussianNB().fit(X, labels).predict_proba(X)",
        ],
    ],
    ids=["scipy", "scikit-learn"],
)
def test_libraries_leave_their_results_on_the_device(run_script, programs):
    script = """
        import sys
        import numpy as np, scipy, sklearn, clary.numpy as cnp

        sklearn.set_config(array_api_dispatch=True)
        X = np.random.default_rng(0).normal(size=(12, 3))
        for program in sys.argv[1:]:
            expected, actual = (
                eval(program, globals() | {"X": xp.asarray(X), "labels": xp.asarray((X[:, 0] > 0) * 1)})
                for xp in (np, cnp)
            )
            assert type(actual) is cnp.ndarray, program
            np.testing.assert_allclose(actual, expected, atol=1e-12, err_msg=program)
    """
    run_script(script, *programs, SCIPY_ARRAY_API=1, CLARY_DEVICE="python")


@pytest.mark.parametrize("is_dispatched", [False, True])
def test_simpsons_rule(run_script, is_dispatched):
    """Older versions of SciPy compute it on the host."""
    script = """
        import numpy as np, clary.numpy as cnp
        from scipy.integrate import simpson

        for x in np.linspace(0, 1, 7) ** 2, np.linspace(0, 1, 8) ** 2:
            np.testing.assert_allclose(simpson(cnp.sin(x), x=cnp.asarray(x)), simpson(np.sin(x), x=x))
    """
    run_script(script, CLARY_DEVICE="python", **({"SCIPY_ARRAY_API": 1} if is_dispatched else {}))
