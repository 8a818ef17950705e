import json

import numpy as np

import clary
from clary import get_global_id
from clary._backends import tuning_results
from clary._launch import tune


def saxpy(y, x):
    i = get_global_id(0)
    y[i] += 2 * x[i]


def test_tuning_leaves_the_data_alone_and_is_remembered(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("CLARY_CACHE_DIR", str(tmp_path))
    # The last schedule wins, whatever the machine.
    times = iter(range(100, 0, -10))
    monkeypatch.setattr(tune, "_median_seconds", lambda *arguments: next(times, 1))
    x, y = np.arange(1 << 16, dtype=np.float32), clary.asarray(np.ones(1 << 16, np.float32))
    kernel = clary.kernel(saxpy)
    default = kernel[x.size].explain(y, x)

    result = kernel[x.size].tune(y, x)
    assert (y.numpy() == 1).all()
    assert len(result.trials) > 1 and not any(trial.problem for trial in result.trials)
    assert "speed-up" in capsys.readouterr().out

    again = clary.kernel(saxpy)
    assert result.best.description in again[x.size].explain(y, x)
    again[x.size](y, x)
    np.testing.assert_array_equal(y.numpy(), 2 * x + 1)
    assert 0 < again[x.size].time(y, x) < 60

    (path,) = (tmp_path / "tuning").iterdir()
    record = json.loads(path.read_text())
    for text in ["", "[]", json.dumps({**record, "version": 99}), json.dumps({**record, "lanes": -3})]:
        path.write_text(text)
        assert tuning_results.recall(str(path)) is None
    assert clary.kernel(saxpy)[x.size].explain(y, x) == default


def test_agreement_is_to_rounding():
    exact = np.array([1, np.nan, np.inf, 0], np.float32)
    assert tune._agree(exact.copy(), exact) and tune._agree(-exact[3:], exact[3:])
    assert tune._agree(exact + np.float32(1e-6), exact)
    assert not tune._agree(exact * np.float32(1.01), exact)
    assert not tune._agree(np.array([1 << 30]), np.array([(1 << 30) + 1]))
