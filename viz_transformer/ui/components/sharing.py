"""The link to what is on screen, and the Python lines that reproduce it."""

from collections.abc import Sequence
from urllib.parse import urlencode

from viz_transformer.strings import Message
from viz_transformer.ui.components.blocks import Block, Button, Copyable, Figure, Fold, Paragraph
from viz_transformer.ui.context import RequestContext
from viz_transformer.ui.parameters import KNOWN


def call(function: str, *positional: object, **named: object) -> str:
    arguments = [*map(repr, positional), *(f"{name}={value!r}" for name, value in named.items())]
    return f"{function}({', '.join(arguments)})"


def query(context: RequestContext) -> str:
    """With the model spelt out, so that the link also works on a server with another default."""
    parameters = {
        "model": context.model_name,
        **context.parameters,
        **context.change,
        "upload": None,
    }
    return urlencode(
        {name: value for name, value in parameters.items() if value is not None and name in KNOWN}
    )


def share_menu(context: RequestContext, figures: Sequence[Figure]) -> Block:
    blocks: list[Block] = [Copyable(Message("app.link"), query(context), is_link=True)]
    if context.form or context.upload:
        blocks.append(Paragraph(Message("app.not_in_link"), "hint"))
    uploads = context.server.uploads
    upload = context.upload and uploads.get(context.visitor, context.media_kind, context.upload)
    own_file = {upload.kind: upload.name} if upload else {}
    lines = context.python_lines or [
        call("vt.save_view", f"?{query(context)}", figure.name, f"{figure.name}.svg", **own_file)
        for figure in figures
    ]
    if context.model_name in context.server.registry.in_memory:
        # No name loads it, so the lines use the `model` that the notebook already has.
        loading = call("vt.load", context.model_name)
        lines = [line.replace(loading, "model") for line in context.python_lines]
        lines = [line for line in lines if line != "model = model"]
    if lines:
        program = "\n".join(["import viz_transformer as vt", "", *lines])
        blocks.append(Copyable(Message("app.python"), program))
    blocks += [
        Button(label, action=action, style="item") for action, label in context.files.items()
    ]
    return Fold(Message("app.share"), blocks, popup=True, style="share end")
