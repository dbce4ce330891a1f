"""Each search's output with its scores, and the sentence that compares them."""

from viz_transformer.decoding import comparison
from viz_transformer.decoding.comparison import format_probability, format_signed
from viz_transformer.decoding.result import Decoding, Hypothesis, Method
from viz_transformer.formatting import decimals_to_rank
from viz_transformer.strings import Message, Text
from viz_transformer.ui.components.blocks import (
    Block,
    Button,
    Chip,
    Chips,
    Group,
    Paragraph,
    Progress,
    Table,
)
from viz_transformer.ui.pages.decoding.state import DecodingState

TOKENS_SHOWN = 4


def outputs_card(page: DecodingState) -> Block:
    result = page.result
    columns = Group("columns", [output_column(page, method) for method in result.outputs])
    if page.running:
        label = Message("decoding.searching", steps=result.tree.depth)
        stop = Button(Message("decoding.stop"), action="stop", shortcut="Escape")
        return Group("outputs card", [Group("row", [Progress(label, every=0.05), stop]), columns])
    again = Button(Message("decoding.restart"), action="restart", style="primary")
    sentence = Paragraph(comparison.explain(result), "verdict notice grow")
    return Group(
        "outputs card", [columns, Group("row", [sentence, None if result.done else again])]
    )


def output_column(page: DecodingState, method: Method) -> Block:
    result = page.result
    output = result.outputs[method]
    other = result.beams[0] if method == "greedy" else result.greedy
    ids, differs = tuple(output.ids), comparison.differing_tokens(output, other)
    chips = [
        Chip(label, format_probability(p), p, "marked" if marked else "", page.select(ids[:step]))
        for step, (label, p, marked) in enumerate(
            zip(output.labels, output.probabilities, differs, strict=True), 1
        )
    ]
    title = [
        Paragraph(Message(f"decoding.{method}"), "heading"),
        Paragraph(output.text, "written"),
    ]
    cut = result.done and not output.ended
    return Group(
        f"by-{method} output column",
        [
            Group("row", title),
            Chips(chips),
            Group("measures row", [Paragraph(text, "hint") for text in metrics(page, method)]),
            Paragraph(Message("decoding.cut"), "cut") if cut else None,
            sampling_table(page) if method == "sample" and not page.running else None,
        ],
    )


def score_decimals(result: Decoding) -> int:
    scores = [each.score for each in (*result.beams, *result.outputs.values())]
    return decimals_to_rank(scores, least=3, most=5)


def metrics(page: DecodingState, method: Method) -> list[Message]:
    output, reference = page.result.outputs[method], page.options.reference
    decimals = score_decimals(page.result)
    texts = [
        Message("decoding.total_is", total=format_signed(output.log_prob, decimals)),
        Message("decoding.score_is", score=format_signed(output.score, decimals)),
        Message("decoding.rows_are", rows=page.result.rows[method]),
    ]
    if reference.strip() and not page.running:
        chrf, bleu = comparison.reference_scores(output.text, reference)
        texts.append(Message("decoding.quality", chrf=chrf, bleu=bleu))
    return texts


def sampling_table(page: DecodingState) -> Block | None:
    """The distribution sampled at this step, before and after temperature, top-k and top-p."""
    result = page.result
    if not (result.sample and result.draws):
        return None
    step = min(page.step, len(result.draws))
    draw, before = result.draws[step - 1], result.sample.ids[: step - 1]
    shown = [
        each
        for rank, each in enumerate(draw.probabilities)
        if rank < TOKENS_SHOWN or each.token == draw.token
    ]
    labels = [result.tree.labels[(*before, option.token)] for option in shown]
    tempered = result.settings.temperature not in (None, 1)
    rows: list[list[Text | Block]] = []
    for stage in ("before", "tempered", "after") if tempered else ("before", "after"):
        shares = [getattr(option, stage) for option in shown]
        all_cut = stage == "after" and sum(map(bool, shares)) == draw.n_kept
        cells = [
            share_cell(share, drawn=stage == "after" and option.token == draw.token)
            for share, option in zip(shares, shown, strict=True)
        ]
        rest = share_cell(0 if all_cut else max(0, 1 - sum(shares)))
        rows.append([Paragraph(Message(f"decoding.odds_{stage}"), "hint"), *cells, rest])
    title, others = Message("decoding.step_title", step=step), Message("decoding.odds_rest")
    hint = Paragraph(Message("decoding.odds_survivors", survivors=draw.n_kept), "hint")
    return Group("odds", [Table([title, *labels, others], rows), hint])


def share_cell(share: float, drawn: bool = False) -> Block:
    style = "drawn" if drawn else "" if share else "faded"
    return Chips([Chip(format_probability(share) if share else "0", share=share, style=style)])


def beams_card(page: DecodingState) -> Block:
    """The finished hypotheses, which the length penalty ranks."""
    result = page.result
    decimals = score_decimals(result)

    def row(beam: Hypothesis) -> list[Text | Block]:
        text = beam.text if beam.ended else f"{beam.text} …"
        change = page.select(tuple(beam.ids))
        numbers = [
            format_signed(beam.log_prob, decimals),
            str(len(beam.ids)),
            format_signed(beam.score, decimals),
        ]
        return [Button(text or beam.labels[-1], change, style="item"), *numbers]

    header = [Message(f"decoding.column_{name}") for name in ("text", "total", "length", "score")]
    formula = Message("decoding.score_formula", penalty=result.settings.length_penalty)
    return Group(
        "beams card",
        [
            Paragraph(Message("decoding.beams_title"), "heading"),
            Table(header, list(map(row, result.beams)), numeric=(1, 2, 3)),
            Paragraph(formula, "hint"),
            Paragraph(comparison.cost_summary(result), "hint"),
        ],
    )
