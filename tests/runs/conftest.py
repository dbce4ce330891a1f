import pytest
import torch

from viz_transformer.nn.dropout import Dropout
from viz_transformer.training import loop
from viz_transformer.training.runs import queue
from viz_transformer.training.runs.folder import all_runs


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    """An empty queue for each test, and no worker left after it."""
    monkeypatch.setenv("VIZ_TRANSFORMER_HOME", str(tmp_path / "家 home"))
    monkeypatch.setenv("GRADIO_TEMP_DIR", str(tmp_path / "uploads"))
    monkeypatch.setenv("VIZ_TRANSFORMER_NICENESS", "0")  # or a busy machine would starve them
    yield
    for run in all_runs():
        queue.delete(run)


@pytest.fixture
def released_dropout(monkeypatch):
    """The dropout masks that versions 0.1 and 0.2 drew, on the rows in their order."""
    monkeypatch.setattr(Dropout, "forward", torch.nn.Dropout.forward)
    monkeypatch.setattr(loop, "micro_batches", lambda rows, most_tokens: [rows])
