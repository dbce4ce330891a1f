"""The part of the bar that takes in a photo or a sound: from a file, a camera or a microphone."""

from dataclasses import dataclass

from viz_transformer.errors import InputError
from viz_transformer.models.media.audio import MAX_SECONDS
from viz_transformer.strings import Message, Text
from viz_transformer.ui.components.blocks import Block, Change
from viz_transformer.ui.context import RequestContext
from viz_transformer.ui.server import quotas
from viz_transformer.ui.server.media import Kind, MediaFile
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
    refusal: Text  # why the newest file was not taken
    most_bytes: int
    most_seconds: float
    labels: dict[str, Text]


def receive(context: RequestContext, kind: Kind, forget: Change) -> None:
    """Make the file that has just arrived the input. One that is refused changes nothing."""
    most = quotas.upload_bytes(context.server.access.public)
    file = context.server.arrivals.claim(context.action.removeprefix(RECEIVE), most)
    medium = MediaFile.read(kind, file.name, file.content)
    context.server.uploads.keep(context.visitor, medium)
    # An example's captions stay, since the user may already have been editing them.
    captions = {"text": context.text} if "text" in context.inputs else {}
    context.move(
        **{**forget, **captions, "upload": context.uploads_with(medium.id), "sample": None}
    )


def media_input(context: RequestContext, kind: Kind, forget: Change) -> Block:
    refusal: Text = ""
    if context.action.startswith(RECEIVE):
        try:
            receive(context, kind, forget)
        except InputError as error:
            refusal = error.message
    try:
        medium = context.medium
    except InputError:
        medium = None  # the page will say why
    preview, most = medium and medium.preview, quotas.upload_bytes(context.server.access.public)
    labels: dict[str, Text] = {word: Message(f"intake.{word}") for word in WORDS}
    labels |= {word: Message(f"intake.{word}_{kind}") for word in WORDS_BY_KIND}
    labels["too_large"] = Message("media.too_many_bytes", limit=most / 1e6)
    return MediaInput(
        kind,
        medium.name if medium else "",
        preview if isinstance(preview, Jpeg) else None,
        context.server.blobs.keep(preview) if isinstance(preview, bytes) else None,
        Message("intake.not_in_link") if medium and context.upload else labels["drop"],
        refusal,
        most,
        MAX_SECONDS,
        labels,
    )
