import pytest

from tests.runs.conftest import own_home  # noqa: F401
from viz_transformer.training.runs import queue
from viz_transformer.training.shrinking import benchmark


@pytest.fixture
def no_workers(monkeypatch):
    """Runs are submitted, and wait for `worked_here`."""
    monkeypatch.setattr(queue, "launch", lambda run: None)
    monkeypatch.setattr(benchmark, "MIN_SECONDS", 1e-4)
