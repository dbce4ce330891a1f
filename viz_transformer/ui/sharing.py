"""The link to what is on screen, and the Python lines that reproduce it."""

from collections.abc import Sequence
from urllib.parse import urlencode

from viz_transformer.strings import Message
from viz_transformer.ui.blocks import Block, Button, Copyable, Figure, Fold, Paragraph
from viz_transformer.ui.parameters import OWN
from viz_transformer.ui.visit import Visit


def call(function: str, *positional: object, **named: object) -> str:
    arguments = [*map(repr, positional), *(f"{name}={value!r}" for name, value in named.items())]
    return f"{function}({', '.join(arguments)})"


def query(visit: Visit) -> str:
    """With the model spelt out, so that the link also works on a server with another default."""
    parameters = {"model": visit.model_name, **visit.parameters, **visit.change, "upload": None}
    return urlencode(
        {name: value for name, value in parameters.items() if value is not None and name in OWN}
    )


def share_menu(visit: Visit, figures: Sequence[Figure]) -> Block:
    blocks: list[Block] = [Copyable(Message("app.link"), query(visit), is_link=True)]
    if visit.form or visit.upload:
        blocks.append(Paragraph(Message("app.not_in_link"), "hint"))
    upload = visit.upload and visit.server.uploads.find(visit.visitor, visit.upload)
    own_file = {upload.kind: upload.name} if upload else {}
    lines = visit.python_lines or [
        call("vt.save_view", f"?{query(visit)}", figure.name, f"{figure.name}.svg", **own_file)
        for figure in figures
    ]
    if lines:
        program = "\n".join(["import viz_transformer as vt", "", *lines])
        blocks.append(Copyable(Message("app.python"), program))
    blocks += [Button(label, action=action, style="item") for action, label in visit.files.items()]
    return Fold(Message("app.share"), blocks, popup=True, style="share end")
