import pytest


@pytest.fixture
def simulated(monkeypatch):
    """Most of these tests are about NumPy's rules, and would spend their time in a driver's compiler."""
    monkeypatch.setenv("CLARY_DEVICE", "python")
