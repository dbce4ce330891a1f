"""Two looks beside the network's path: the logit lens, and teacher forcing."""

from viz_transformer.models.experiments.readout import Output
from viz_transformer.strings import Message, Text
from viz_transformer.ui.blocks import Block, Button, Chip, Chips, Group, Paragraph, Table
from viz_transformer.ui.pages.steps.outputs import chip, row_labels
from viz_transformer.ui.pages.steps.scene import Row, Scene
from viz_transformer.ui.pages.steps.state import Page

FEW_DEPTHS = 7  # so many rows have room for a second line


def lens(page: Page) -> Scene:
    found, output = page.walk.lens, page.walk.output
    assert found and output
    rows: list[list[Text | Block]] = []
    for depth, guesses in enumerate(found.guesses):
        name = Message("steps.after_layer", layer=depth - 1) if depth else Message("steps.at_input")
        pairs = zip(guesses, found.guesses[-1], strict=True)
        cells = [Chips([chip(own, "marked" * (own.text == last.text))]) for own, last in pairs]
        rows.append([name, *cells])
    table = Table([Message("steps.axis_read"), *row_labels(page, found.rows)], rows)
    note = Message("steps.some_rows", first=found.rows[0], last=found.rows[-1])
    is_cut = len(found.rows) < len(output.log_probs)
    return Scene(
        "lens",
        r"p^{(\ell)} = \text{softmax}(\text{Head}(X^{(\ell)}))",
        [Group("listing lens shallow" if len(rows) <= FEW_DEPTHS else "listing lens", [table])],
        below=[Paragraph(note, "hint") if is_cut else None],
    )


def forcing(page: Page) -> Scene:
    free, output, answer = page.walk.free, page.walk.output, page.walk.trace.answer
    assert free and output and answer
    positions = [at for at in output.right if at >= free.start and at in output.rows]
    forced: list[list[Text | Block]] = []
    for position, read in zip(positions, row_labels(page, positions), strict=True):
        guess, (right, label) = output.best[position - output.rows.start][0], output.right[position]
        is_right = int(output.log_probs[position].argmax()) == right
        forced.append([read, Chips([chip(guess, "" if is_right else "marked")]), label])
    written = [token.label for token in free.tokens]
    own = zip([*row_labels(page, [free.start]), *written], written, strict=False)
    reads, predicts = Message("steps.reads"), Message("steps.predicts")
    tables = {
        "steps.forced": Table([reads, predicts, Message("steps.should_be")], forced),
        "steps.free": Table([reads, predicts], [[a, Chips([Chip(b)])] for a, b in own]),
    }
    row: Row = [Group("listing", [Paragraph(Message(k), "heading"), t]) for k, t in tables.items()]
    notes: list[Block] = []
    if answer.task == "translation" and not page.options.target and not page.walk.factor:
        other = another_target(page, output)
        trial = Button(Message("steps.try_target", text=other), {"target": other}, style="item")
        notes.append(Group("notice", [Paragraph(Message("steps.own_target")), trial]))
    if len(positions) < len(output.right):
        notes.append(Paragraph(Message("steps.some_rows", first=positions[0], last=positions[-1])))
    formula = r"p(y_t \mid y_0, \dots, y_{t-1}) \quad p(y_t \mid \hat y_0, \dots, \hat y_{t-1})"
    return Scene("forcing", formula, row, below=notes)


def another_target(page: Page, output: Output) -> str:
    """The model's own output, with its runner-up in the place where that came closest."""
    ids = [option for option, _ in output.right.values()]
    best = output.log_probs.topk(2)
    closest = int(best.values[: max(1, len(ids) - 1), 1].argmax())
    ids[closest] = next(i for i in best.indices[closest].tolist() if i != ids[closest])
    return "".join(token.text for token in page.visit.model().tokens_of_ids(ids)).strip()
