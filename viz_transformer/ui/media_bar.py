"""The part of the bar that takes in a photo or a sound: from a file, a camera or a microphone."""

from dataclasses import dataclass

from viz_transformer.errors import InputError
from viz_transformer.models.media.clips import MAX_SECONDS
from viz_transformer.strings import Message, Text
from viz_transformer.ui import caps
from viz_transformer.ui.blocks import Block, Change
from viz_transformer.ui.media import Kind, Medium
from viz_transformer.ui.visit import Visit
from viz_transformer.views.wire import Jpeg

RECEIVE = "receive "  # the action that names a new upload's ticket
WORDS = ("stop", "shoot", "cancel", "needs_https", "upload_failed")
WORDS_BY_KIND = ("choose", "capture", "drop", "no_device", "refused", "device_busy")


@dataclass(frozen=True)
class MediaInput(Block):
    kind = "intake"
    takes: Kind
    title: str  # of the present input
    thumbnail: Jpeg | None
    sound: str | None  # the id of a WAV file in the server's blobs
    remark: Text
    refusal: Text  # why the newest file was not taken
    most_bytes: int
    most_seconds: float
    labels: dict[str, Text]


def receive(visit: Visit, kind: Kind, forget: Change) -> None:
    """Make the file that has just arrived the input. One that is refused changes nothing."""
    most = caps.upload_bytes(visit.server.access.public)
    file = visit.server.arrivals.claim(visit.action.removeprefix(RECEIVE), most)
    medium = Medium.read(kind, file.name, file.content)
    visit.server.uploads.keep(visit.visitor, medium)
    # An example's captions stay, since the user may already have been editing them.
    captions = {"text": visit.text} if "text" in visit.inputs else {}
    visit.move(**{**forget, **captions, "upload": visit.uploads_with(medium.id), "sample": None})


def media_input(visit: Visit, kind: Kind, forget: Change) -> Block:
    refusal: Text = ""
    if visit.action.startswith(RECEIVE):
        try:
            receive(visit, kind, forget)
        except InputError as error:
            refusal = error.message
    try:
        medium = visit.medium
    except InputError:
        medium = None  # the page will say why
    preview, most = medium and medium.preview, caps.upload_bytes(visit.server.access.public)
    labels: dict[str, Text] = {word: Message(f"intake.{word}") for word in WORDS}
    labels |= {word: Message(f"intake.{word}_{kind}") for word in WORDS_BY_KIND}
    labels["too_large"] = Message("media.too_many_bytes", limit=most / 1e6)
    return MediaInput(
        kind,
        medium.name if medium else "",
        preview if isinstance(preview, Jpeg) else None,
        visit.server.blobs.keep(preview) if isinstance(preview, bytes) else None,
        Message("intake.not_in_link") if medium and visit.upload else labels["drop"],
        refusal,
        most,
        MAX_SECONDS,
        labels,
    )
