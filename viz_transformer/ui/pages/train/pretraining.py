"""What pre-training buys: the offer after a masked-LM run, and a fine-tune beside its twin."""

from viz_transformer.data.builtin import labels_for
from viz_transformer.strings import Message, Text
from viz_transformer.tasks import TASKS
from viz_transformer.tasks.masked_lm import MaskedLM
from viz_transformer.training.runs import untrained_baseline
from viz_transformer.training.runs.folder import Run
from viz_transformer.training.runs.records import RunStatus
from viz_transformer.ui.components import bar
from viz_transformer.ui.components.blocks import Block, Button, Group, Paragraph, Table
from viz_transformer.ui.components.runs.cards import address_of, state_line
from viz_transformer.ui.context import RequestContext

FEW_LABELS = 60


def offer_card(context: RequestContext, run: Run, status: RunStatus) -> Block | None:
    if not isinstance(TASKS[run.config.task], MaskedLM) or status.active or not run.model.is_dir():
        return None
    labels = labels_for(run.config.data_name, run.config.probe.text)
    form = {**bar.reset_except(context, "page"), "base": run.name, "twin": True}
    at_once = {**form, "data": labels.name, "examples": FEW_LABELS}
    blocks = [
        Paragraph(Message("train.pretraining"), "heading"),
        Paragraph(Message("train.pretraining_offer", labels=labels.title), "hint grow"),
        Button(Message("train.compare_twin"), at_once, action="start", style="primary"),
        Button(Message("train.own_labels"), {**form, "data": "file"}),
    ]
    return Group("card", [Group("row", blocks)])


def twins_card(context: RequestContext, run: Run) -> Block | None:
    if not (both := untrained_baseline.twins_of(run)):
        return None
    rows: list[list[Text | Block]] = []
    for each, key in zip(both, ("train.pretrained", "train.random_weights"), strict=True):
        link = Button(each.name, address_of(context, each), style="link")
        # Its progress bar keeps this page up to date while the other run trains.
        rows.append([Message(key), link, state_line(context, each, each.status(), each.history())])
    header = [Message(f"train.{key}") for key in ("starts_from", "name", "state")]
    return Group(
        "twins card",
        [
            Paragraph(Message("train.pretraining"), "heading"),
            Table(header, rows),
            Paragraph(Message("train.twins_caption"), "hint"),
        ],
    )
