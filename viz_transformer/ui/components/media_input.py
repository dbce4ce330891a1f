"""The part of the bar that takes an image or audio: from a file, a camera or a microphone."""

from dataclasses import dataclass

from viz_transformer.errors import InputError
from viz_transformer.models.media.audio import MAX_SECONDS
from viz_transformer.strings import Message, Text
from viz_transformer.ui.components.blocks import Block, Change
from viz_transformer.ui.context import RequestContext
from viz_transformer.ui.server import quotas
from viz_transformer.ui.server.media import Kind
from viz_transformer.views.export.serialization import Jpeg

RECEIVE = "receive "  # the action that names a new upload's ticket
WORDS = ("stop", "shoot", "cancel", "needs_https", "upload_failed")
WORDS_BY_KIND = ("choose", "capture", "drop", "no_device", "refused", "device_busy")


@dataclass(frozen=True)
class MediaInput(Block):
    kind = "media-input"
    takes: Kind
    title: str  # of the present input
    thumbnail: Jpeg | None
    sound: str | None  # the id of a WAV file in the server's blobs
    remark: Text
    refusal: Text  # why the newest file was refused
    max_bytes: int
    max_seconds: float
    labels: dict[str, Text]


def receive(context: RequestContext, kind: Kind, reset: Change) -> None:
    """Make the file that has just arrived the input. One that is refused changes nothing."""
    max_bytes = quotas.upload_bytes(context.server.access.public)
    ticket = context.action.removeprefix(RECEIVE)
    media = context.server.uploads.claim_media(context.visitor, ticket, kind, max_bytes)
    # An example's captions stay, since the user may already have been editing them.
    captions = {"text": context.text} if "text" in context.inputs else {}
    context.redirect(
        **{**reset, **captions, "upload": context.uploads_with(media.id), "sample": None}
    )


def media_input(context: RequestContext, kind: Kind, reset: Change) -> Block:
    refusal: Text = ""
    if context.action.startswith(RECEIVE):
        try:
            receive(context, kind, reset)
        except InputError as error:
            refusal = error.message
    try:
        media = context.media_file
    except InputError:
        media = None  # the page will say why
    preview, max_bytes = media and media.preview, quotas.upload_bytes(context.server.access.public)
    labels: dict[str, Text] = {word: Message(f"intake.{word}") for word in WORDS}
    labels |= {word: Message(f"intake.{word}_{kind}") for word in WORDS_BY_KIND}
    labels["too_large"] = Message("media.too_many_bytes", limit=max_bytes / 1e6)
    return MediaInput(
        kind,
        media.name if media else "",
        preview if isinstance(preview, Jpeg) else None,
        context.server.blobs.put(preview) if isinstance(preview, bytes) else None,
        Message("intake.not_in_link") if media and context.upload else labels["drop"],
        refusal,
        max_bytes,
        MAX_SECONDS,
        labels,
    )
