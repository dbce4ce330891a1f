"""Two steps that are no part of the network: the logit lens, and teacher forcing."""

from dataclasses import replace

from viz_transformer.explain.lens import predict
from viz_transformer.explain.lens_states import HiddenStates
from viz_transformer.models.experiments.output_logits import MAX_ROWS, OutputLogits
from viz_transformer.models.text import TextModel
from viz_transformer.strings import Message, Text
from viz_transformer.ui.components.bar import reset_except
from viz_transformer.ui.components.blocks import (
    Block,
    Button,
    Chip,
    Chips,
    Figure,
    Group,
    Paragraph,
    Table,
)
from viz_transformer.ui.pages.steps.outputs import chip, row_labels
from viz_transformer.ui.pages.steps.state import StepsState, blackboard_model
from viz_transformer.ui.pages.steps.view import Row, StepView
from viz_transformer.ui.parameters import INPUT
from viz_transformer.views.builders.explain.lens import prediction_table

# The output layer runs on every position at every depth, and can cost more than the network.
LENS_MULTIPLICATIONS = 3e9
MIN_LENS_POSITIONS = 14  # a short sentence is always shown whole


def lens_positions(model: TextModel, hidden: HiddenStates) -> int:
    if not model.task.scores_vocabulary:
        return MAX_ROWS
    each = len(hidden.states) * hidden.states[0].shape[1] * model.backend.vocab_size
    return min(MAX_ROWS, max(MIN_LENS_POSITIONS, int(LENS_MULTIPLICATIONS / each)))


def lens(page: StepsState) -> StepView:
    context = page.context
    model = blackboard_model(context, page.numbers) if page.numbers else context.text_model()
    hidden = HiddenStates.of_trace(page.trace)
    found = context.cached(
        page.forward_pass,
        "lens",
        lambda: predict(model, hidden, max_positions=lens_positions(model, hidden)),
    )
    # The page itself states the trace's notes.
    table = prediction_table(replace(found, notes=()), found.positions)
    to_layers = {**reset_except(context, *INPUT), "page": "explain", "view": "layers"}
    link = Button(Message("lens.open_layers"), to_layers)
    formula = r"p^{(\ell)} = \text{softmax}(\text{Head}(X^{(\ell)}))"
    below = [] if page.numbers else [Group("row", [link])]
    return StepView("lens", formula, [Figure("lens", table)], below=below)


def forcing(page: StepsState) -> StepView:
    free, output = page.forward_pass.free, page.forward_pass.output
    assert free and output
    positions = [at for at in output.targets if at >= free.start and at in output.rows]
    forced: list[list[Text | Block]] = []
    for position, read in zip(positions, row_labels(page, positions), strict=True):
        top = output.best[position - output.rows.start][0]
        target, label = output.targets[position]
        is_right = int(output.log_probs[position].argmax()) == target
        forced.append([read, Chips([chip(top, "" if is_right else "marked")]), label])
    generated = [token.label for token in free.tokens]
    own = zip([*row_labels(page, [free.start]), *generated], generated, strict=False)
    reads, predicts = Message("steps.reads"), Message("steps.predicts")
    tables = {
        "steps.forced": Table([reads, predicts, Message("steps.should_be")], forced),
        "steps.free": Table([reads, predicts], [[a, Chips([Chip(b)])] for a, b in own]),
    }
    row: Row = [Group("listing", [Paragraph(Message(k), "heading"), t]) for k, t in tables.items()]
    notes: list[Block] = []
    if page.task.is_seq2seq and not page.options.target and not page.factor:
        other = another_target(page, output)
        trial = Button(Message("steps.try_target", text=other), {"target": other}, style="item")
        notes.append(Group("notice", [Paragraph(Message("steps.own_target")), trial]))
    if len(positions) < len(output.targets):
        notes.append(Paragraph(Message("steps.some_rows", first=positions[0], last=positions[-1])))
    formula = r"p(y_t \mid y_0, \dots, y_{t-1}) \quad p(y_t \mid \hat y_0, \dots, \hat y_{t-1})"
    return StepView("forcing", formula, row, below=notes)


def another_target(page: StepsState, output: OutputLogits) -> str:
    """The model's own output, with its runner-up in the place where that came closest."""
    ids = [option for option, _ in output.targets.values()]
    best = output.log_probs.topk(2)
    closest = int(best.values[: max(1, len(ids) - 1), 1].argmax())
    ids[closest] = next(i for i in best.indices[closest].tolist() if i != ids[closest])
    return "".join(
        token.text for token in page.context.model().processor.tokens_of_ids(ids)
    ).strip()
