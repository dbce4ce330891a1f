"""The blackboard's own controls: a new example, and the exercise with its answer sheet."""

from viz_transformer.models.experiments.blackboard import PARAMETERS
from viz_transformer.strings import Message
from viz_transformer.ui.components.blocks import Block, Button, Fold, Group, TextField
from viz_transformer.ui.pages.steps.outputs import losses
from viz_transformer.ui.pages.steps.state import MAX_SEED, StepsState, blackboard_pass
from viz_transformer.views.builders.worksheet import worksheet
from viz_transformer.views.export.save import picture_bytes
from viz_transformer.views.specs.worksheet import Worksheet

SHEETS = ("exercise", "answers")


def blackboard_controls(page: StepsState) -> Block:
    seed, unedit = page.options.seed, dict.fromkeys(PARAMETERS)
    saves = [
        Button(
            Message(f"blackboard.save_{sheet}", format=kind.upper()), {}, f"{sheet} {kind}", "item"
        )
        for sheet in SHEETS
        for kind in ("pdf", "png")
    ]
    return Group(
        "board row",
        [
            TextField("seed", Message("blackboard.seed"), seed, also=unedit, style="seed"),
            Button(Message("blackboard.new"), {**unedit, "seed": seed % MAX_SEED + 1}),
            Fold(Message("blackboard.save"), saves, popup=True),
            Button(Message("blackboard.undo"), unedit) if is_edited(page) else None,
        ],
    )


def is_edited(page: StepsState) -> bool:
    return any(page.context.parameters.get(name) for name in PARAMETERS)


def sheet_of(page: StepsState, solved: bool) -> Worksheet:
    """Always with the division by √d_k, which the sheet asks for."""
    forward_pass = blackboard_pass(page.context, page.numbers)
    assert forward_pass.output
    key = "blackboard.seed_edited" if is_edited(page) else "blackboard.seed_is"
    loss = losses(forward_pass.output, forward_pass.output.targets, 0)[:, :1]
    return worksheet(forward_pass, page.numbers, loss, Message(key, seed=page.options.seed), solved)


def send_sheet(page: StepsState) -> None:
    sheet, _, file_format = page.context.action.partition(" ")
    if sheet in SHEETS:
        picture = sheet_of(page, solved=sheet == "answers")
        content = picture_bytes(picture, file_format, page.context.language)
        page.context.send_file(f"blackboard-{page.options.seed}-{sheet}.{file_format}", content)
