"""What the lessons say of the runs that they offer. One lucky seed must not carry a claim."""

import numpy as np
import pytest

from tests.lessons.claims import Shown, check_number
from tests.lessons.test_shipped import PLACES, cases
from tests.runs.small import worked_here
from viz_transformer.training.runs.folder import Run, unique_name
from viz_transformer.training.runs.storage import read_snapshot
from viz_transformer.ui.components.runs.data import chosen_data
from viz_transformer.ui.pages.train.form import prepare_run

SEEDS = ("0", "1", "2")  # the first is the page's own


def reversal(run, moment):
    """The most that one head gives, on average, to the digit that it has to write next."""
    weights = read_snapshot(run.snapshot(moment.step)).attention("cross")
    digits = np.arange(len(run.config.probe.text))
    return weights[:, :, digits, digits[::-1]].mean(axis=-1).max()


def measures(run):
    history = run.history()
    norms = [point.gradient_norm for point in history.logs]
    return history.after.metrics | {
        "loss": history.after.loss,
        "spike_over_median": max(norms) / np.median(norms),
        "reversed_at_first": reversal(run, history.snapshots[0]),
        "reversed_at_last": reversal(run, history.snapshots[-1]),
    }


@pytest.fixture(scope="module")
def trained(server, tmp_path_factory):
    """The measures of the run that the Train page would start at an address, for each seed."""
    done = {}

    def train(address):
        context = Shown(server, address).context()
        dataset, config = prepare_run(context, chosen_data(context).dataset)
        key = repr(config)
        if key not in done:
            done[key] = measures(worked_here(Run.create(unique_name("run"), config, dataset.data)))
        return done[key]

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VIZ_TRANSFORMER_HOME", str(tmp_path_factory.mktemp("runs")))
        yield lambda address: [train(address | {"seed": seed}) for seed in SEEDS]


@pytest.mark.slow
@pytest.mark.parametrize("place", cases(p for p in PLACES if p.address["page"] == "train"))
def test_a_run_goes_as_its_step_says(trained, place):
    runs = trained(place.address)
    assert place.step.claims
    for claim in place.step.claims:
        values = [run[claim["trained"]] for run in runs]
        if change := claim.get("higher_than_with"):
            others = [run[claim["trained"]] for run in trained(place.address | change)]
            assert np.mean(values) > np.mean(others)
        else:
            for value in values:
                check_number(value, claim)
