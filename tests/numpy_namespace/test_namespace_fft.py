"""clary.numpy.fft agrees with NumPy's."""

import numpy as np
from measurements import assert_as_in_numpy, assert_refused_as_in_numpy, assert_same, lines

import clary
import clary.numpy as cnp


@lines("""
    np.fft.fft(m), np.fft.ifft(m[:, :30], 40, norm="ortho"), np.fft.fft(m, 1), np.fft.fft(m[:0])
    np.fft.fft2(z), np.fft.ifftn(z, norm="forward"), np.fft.fftn(t, axes=(0, 2))
    np.fft.fft(f), np.fft.rfft(m), np.fft.ihfft(m), np.fft.rfft(m, 1), np.fft.irfft(m, 1)
    np.fft.rfft(t, axis=0), np.fft.irfft(z, 5, 0), np.fft.hfft(z)
    np.fft.rfft2(s), np.fft.irfft2(z), np.fft.rfft(v, 17)
    np.fft.fftfreq(7, 0.1), np.fft.rfftfreq(8), np.fft.fftshift(m), np.fft.ifftshift(m, 0)
""")
def test_transforms(code):
    assert_as_in_numpy(code)


def test_rows_do_not_disturb_each_other():
    rows = np.random.default_rng(0).normal(size=(4, 4))
    rows[0], rows[3] = np.nan, 1e30 * rows[3]
    assert_same(cnp.fft.rfft(rows)[1:3], np.fft.rfft(rows[1:3]))
    assert_same(cnp.fft.irfft(rows)[1:3], np.fft.irfft(rows[1:3]))


def test_a_transform_leaves_its_input_and_its_device_as_they_were(unshared_device):
    z = cnp.asarray(np.ones((4, 4), complex))
    doubled = 2 * cnp.fft.fft2(z)
    assert doubled._is_pending
    assert_same(z, np.ones((4, 4), complex))
    before = clary.default_device().queue.memory_use()[2]
    for _ in range(5):
        z = cnp.fft.ifft2(cnp.fft.fft2(z))
    assert clary.default_device().queue.memory_use()[2] <= before + 3


@lines("""
    np.fft.fft(v, 0)
    np.fft.fft(v, axis=1)
    np.fft.fft(v, norm="unit")
    np.fft.rfft(z)
    np.fft.irfft(v[:1])
    np.fft.fftn(m, (2,), (0, 1))
""")
def test_refusals(code):
    assert_refused_as_in_numpy(code)


def test_threads_share_a_plan_and_the_process_ends_quietly(run_script):
    result = run_script("""
        from concurrent.futures import ThreadPoolExecutor
        import clary.numpy as np

        with ThreadPoolExecutor(4) as pool:
            totals = pool.map(lambda n: complex(np.fft.fft(np.full(4, n + 0j))[0]), range(200))
            assert list(totals) == [4 * n for n in range(200)]
    """)
    assert result.stderr == ""
