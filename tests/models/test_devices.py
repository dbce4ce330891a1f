"""GPUs and containers, simulated: none of this has met a real one."""

import gc
import os
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch.overrides import TorchFunctionMode

import viz_transformer as vt
from tests.refusals import refused
from viz_transformer.cli import main
from viz_transformer.models import devices, loading, memory, model_cache
from viz_transformer.models.devices import CPU, pick_device
from viz_transformer.models.hf.files import weight_bytes
from viz_transformer.ui.context import PageRequest
from viz_transformer.ui.router import handle_request
from viz_transformer.ui.server.access import Access
from viz_transformer.ui.server.jobs import ThreadJobs
from viz_transformer.ui.server.state import ServerState

CUDA = torch.device("cuda")
TOO_OLD = "CUDA error: no kernel image is available for execution on the device\nFor debugging…"


@pytest.fixture
def card(monkeypatch):
    """A CUDA device that passes the probe unless it has an `error`."""
    card, ones = SimpleNamespace(error=None, free=10**10, total=10**10), torch.ones

    def ones_on_card(*size, device=None, **options):
        if str(device) == "cuda" and card.error:
            raise RuntimeError(card.error)
        return ones(*size, device=None if str(device) == "cuda" else device, **options)

    monkeypatch.setenv(devices.DEVICE_ENV, "")
    monkeypatch.setattr(torch, "ones", ones_on_card)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (card.free, card.total))
    for counter in ("memory_reserved", "memory_allocated"):
        monkeypatch.setattr(torch.cuda, counter, lambda device: 0)
    devices.probe.cache_clear()
    yield card
    devices.probe.cache_clear()
    devices.warn_once.cache_clear()


def test_a_gpu_that_fails_gives_way_to_the_cpu_with_one_warning(card, caplog):
    card.error = TOO_OLD
    assert pick_device() == vt.load("zh-en").device == CPU
    [warning] = caplog.messages
    assert "no kernel image" in warning and "Using the CPU" in warning
    assert "no kernel image" in str(refused(pick_device, "cuda"))


def test_a_model_that_the_gpu_has_no_room_for_runs_on_the_cpu(card, caplog):
    size = weight_bytes(loading.download("zh-en"))
    assert pick_device("auto", size) == CUDA and not caplog.messages
    card.free = size
    assert vt.load("zh-en").device == CPU
    assert "Using the CPU" in caplog.text
    assert refused(vt.load, "zh-en", "cuda").message.key == "devices.unusable"


@pytest.mark.parametrize("name", ["gpu", "cuda:x", "cpu:"])
def test_a_bad_device_is_named(card, name):
    assert name in str(refused(pick_device, name))


def test_the_cache_frees_the_gpu_before_it_loads(card, monkeypatch):
    class OnCard:
        def __init__(self, name, device):
            alive_at_load.append([model() is not None for model in loaded])
            loaded.append(weakref.ref(self))
            self.device, self.cycle = CUDA, self
            self.info = SimpleNamespace(nbytes=100)

    loaded, alive_at_load = [], []
    card.total = 400  # half of which is for models
    monkeypatch.setattr(model_cache, "load", OnCard)
    monkeypatch.setattr(model_cache, "weight_bytes", lambda folder: 100)
    models = model_cache.ModelCache()
    gc.disable()
    try:
        for name in ("zh-en", "en-zh", "zh-en", "ner-zh"):
            models.get(name)
    finally:
        gc.enable()
    assert alive_at_load == [[], [True], [True, False]]


def test_serve_sets_the_device_for_the_whole_app(card, monkeypatch, capsys):
    def start_server(*models, **options):
        raise SystemExit(f"{pick_device()} {os.environ[devices.DEVICE_ENV]}")

    monkeypatch.setattr("viz_transformer.ui.app.start_server", start_server)
    monkeypatch.setattr(gc, "freeze", lambda: None)
    assert main(["serve", "--device", "tpu"]) == 2
    assert "tpu" in capsys.readouterr().err
    with pytest.raises(SystemExit, match="cpu cpu"):
        main(["serve", "--device", "cpu"])


class OverlapCounter(TorchFunctionMode):
    """Stands for MPS: it is entered first, and so lies below the lock."""

    def __init__(self, inside, overlaps):
        super().__init__()
        self.inside, self.overlaps = inside, overlaps

    def __torch_function__(self, func, types, args=(), kwargs=None):
        self.inside.add(threading.get_ident())
        time.sleep(0.001)
        self.overlaps.append(len(self.inside) > 1)
        self.inside.remove(threading.get_ident())
        return func(*args, **(kwargs or {}))


@pytest.mark.parametrize("has_mps", [True, False])
def test_threads_take_turns_only_where_there_is_mps(monkeypatch, has_mps):
    monkeypatch.setattr(torch.mps, "is_available", lambda: has_mps)
    inside, overlaps, together = set(), [], threading.Barrier(2)

    def compute(_):
        with OverlapCounter(inside, overlaps), devices.mps_serialised():
            for _ in range(50):
                together.wait(60)
                torch.arange(3)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(compute, range(2)))
    assert any(overlaps) != has_mps


def test_pages_and_jobs_hold_the_mps_lock_and_compute_the_same(translator, monkeypatch):
    class Lock:
        def __enter__(self):
            holders.add(threading.current_thread())

        def __exit__(self, *error):
            pass

    holders, expected = set(), translator.trace("你好。").attention("cross")
    monkeypatch.setattr(torch.mps, "is_available", lambda: True)
    monkeypatch.setattr(devices, "mps_lock", Lock())
    job = ThreadJobs().start("key", lambda job: translator.trace("你好。"))
    np.testing.assert_array_equal(job.poll(60).result().attention("cross"), expected)
    assert len(holders) == 1
    server = ServerState(Access(public=False), models=model_cache.ModelCache(device="cpu"))
    assert handle_request(server, PageRequest(), is_owner=True)["drawn"]
    assert len(holders) == 2


@pytest.mark.parametrize(
    ("own", "files"),
    [
        ("0::/", {"memory.max": "4000"}),
        ("0::/user/job", {"user/job/memory.max": "max", "user/memory.max": "4000"}),
        # Docker on v1 names the host's group, but mounts it as the root.
        ("5:cpu,cpuacct:/x\n4:memory:/docker/x", {"memory/memory.limit_in_bytes": "4000"}),
        (
            "4:memory:/slurm/job\n0::/",
            {
                "memory/memory.limit_in_bytes": "9223372036854771712",
                "memory/slurm/job/memory.limit_in_bytes": "4000",
            },
        ),
    ],
)
def test_a_cgroup_limits_the_memory_for_models(tmp_path, monkeypatch, own, files):
    monkeypatch.setattr(memory, "CGROUPS", tmp_path)
    monkeypatch.setattr(memory, "OWN_CGROUPS", tmp_path / "own")
    assert memory.model_memory() > 2000
    for name, content in (files | {"own": own}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n", encoding="ascii")
    assert memory.model_memory() == 2000
