"""format1.zip holds two runs as version 0.1.0 wrote them: one finished, one stopped halfway."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

import viz_transformer as vt
from tests.runs.small import worked_here
from viz_transformer.paths import home_folder
from viz_transformer.training.runs.folder import Run, find_run
from viz_transformer.ui.context import PageRequest
from viz_transformer.ui.router import handle_request
from viz_transformer.ui.server.access import Access
from viz_transformer.ui.server.state import ServerState

# What 0.1.0 computed for "124": layer 0, head 1, the row of [CLS].
WEIGHTS = {
    "finished": [0.42100149, 0.20792821, 0.06642020, 0.30465016],
    "stopped": [0.42462423, 0.20826347, 0.06786142, 0.29925081],
}


@pytest.fixture(autouse=True)
def old_runs(own_home):
    with zipfile.ZipFile(Path(__file__).with_name("format1.zip")) as archive:
        archive.extractall(home_folder())


def row_of(name):
    return vt.load(name, device="cpu").trace("124").attention("encoder")[0, 1, 0]


@pytest.mark.parametrize("name", WEIGHTS)
def test_the_checkpoint_gives_what_it_gave(name):
    np.testing.assert_allclose(row_of(name), WEIGHTS[name], atol=1e-6)


@pytest.mark.parametrize(("name", "state"), [("finished", "Finished: 4"), ("stopped", "step 2 of")])
def test_the_train_page_shows_the_run(name, state):
    request = PageRequest({"page": "train", "run": name})
    reply = json.dumps(handle_request(ServerState(Access(public=False)), request, True))
    assert state in reply and "What training changed" in reply and '"style": "error"' not in reply


def test_the_stopped_run_resumes_to_where_the_unbroken_one_ended(released_dropout):
    assert worked_here(find_run("stopped")).status().state == "finished"
    np.testing.assert_allclose(row_of("stopped"), WEIGHTS["finished"], atol=1e-4)


def test_older_versions_can_refuse_a_new_run_and_open_its_model():
    old = find_run("finished")
    new = worked_here(Run.create("again", old.config, old.data()))
    assert json.loads((new.folder / "run.json").read_bytes()) == {"format_version": 3}
    written, kept = (json.loads((run.model / "config.json").read_bytes()) for run in (new, old))
    assert written | {"weights_sha256": ""} == kept | {"weights_sha256": ""}
