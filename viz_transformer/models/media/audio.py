"""Decodes audio in any common format, and resamples it to mono at 16 kHz for speech models."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from numbers import Real
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from viz_transformer.errors import InputError
from viz_transformer.models.media.sources import File, file_bytes, missing_extra
from viz_transformer.trace import Floats

SAMPLE_RATE = 16_000
MAX_SECONDS = 30.0  # Whisper's window
MIN_SECONDS = 0.1
EXTRA_SECONDS = 0.1  # dropped and not refused: MP3 and AAC pad a clip to whole frames
MIN_RATE, MAX_RATE = 4_000, 384_000
MAX_CHANNELS = 8
MP3_BAD_PACKETS = 3
# A frame's start, then Xing's header with the flags for frames and bytes, or Fraunhofer's.
MP3_LENGTH = re.compile(
    rb"\0*\xff.{12,37}?(?:(?:Xing|Info)\0\0\0[\x03\x07\x0b\x0f].{4}|VBRI.{6})(.{4})", re.DOTALL
)
FFMPEG_OPTIONS = {
    # FFmpeg also knows playlists and scripts, which would make it open other files or URLs.
    "format_whitelist": "wav,w64,aiff,caf,flac,mp3,aac,amr,ogg,mov,matroska,asf",
    "protocol_whitelist": "none",
    "max_pixels": "1",  # it would decode a video's first frames, to learn their format
}


@dataclass(frozen=True, eq=False)
class Clip:
    samples: Floats  # one channel, SAMPLE_RATE a second, from −1 to 1

    @property
    def seconds(self) -> float:
        return len(self.samples) / SAMPLE_RATE


ClipSource = File | Clip | tuple[int, ArrayLike]


def read_clip(source: ClipSource, max_seconds: float = MAX_SECONDS) -> Clip:
    """Decoding stops just past `max_seconds`: a header may give no length, or a wrong one."""
    max_samples = round((max_seconds + EXTRA_SECONDS) * SAMPLE_RATE)
    kept, count = [], 0
    for chunk in read_chunks(source, max_seconds):
        kept.append(chunk)
        if (count := count + len(chunk)) > max_samples:
            raise too_long(max_seconds)
    if count < MIN_SECONDS * SAMPLE_RATE:
        raise InputError("media.too_short", "audio", limit=MIN_SECONDS)
    samples = np.concatenate(kept)[: round(max_seconds * SAMPLE_RATE)]
    if not np.isfinite(samples).all():
        raise InputError("media.damaged_clip", "audio")
    samples.flags.writeable = False
    return source if isinstance(source, Clip) and count == len(samples) else Clip(samples)


def too_long(max_seconds: float) -> InputError:
    return InputError("media.too_long", "audio", limit=max_seconds)


def read_chunks(source: Any, max_seconds: float) -> Iterable[Floats]:
    match source:
        case Clip(samples):
            return [samples]
        case str() | PathLike() | bytes():
            return decode_file(file_bytes(source, "audio"))
        case (Real() as rate, samples):
            return from_samples(round(float(rate)), np.asarray(samples), max_seconds)
    raise InputError("media.not_a_clip_source", "audio")


def ffmpeg() -> Any:
    if error := missing_extra(["audio"]):
        raise error
    import av

    return av


def decode_file(content: bytes) -> Iterator[Floats]:
    av = ffmpeg()
    if is_truncated_wav(content) or is_truncated_mp3(content):
        raise InputError("media.damaged_clip", "audio")
    try:
        container = open_container(content)
    except (av.FFmpegError, ValueError, OSError) as error:
        raise InputError("media.not_a_clip", "audio") from error
    with container:
        if not container.streams.audio:
            raise InputError("media.no_sound", "audio")
        try:
            yield from resample(decode_frames(container))
        except InputError:
            raise
        except (av.FFmpegError, ValueError, OSError) as error:
            raise InputError("media.damaged_clip", "audio") from error


def open_container(content: bytes) -> Any:
    """Older PyAV must be told to put up with tags that are not UTF-8, and newer can't be told."""
    begin = partial(ffmpeg().open, options=FFMPEG_OPTIONS)
    try:
        return begin(BytesIO(content))
    except UnicodeDecodeError:
        return begin(BytesIO(content), metadata_errors="ignore")


def decode_frames(container: Any) -> Iterator[Any]:
    """Taggers and joining leave junk between an MP3's frames, which every player skips."""
    allowed = MP3_BAD_PACKETS if container.format.name == "mp3" else 0
    for packet in container.demux(audio=0):
        try:
            yield from packet.decode()
        except ffmpeg().InvalidDataError:
            if (allowed := allowed - 1) < 0:
                raise


def is_truncated_wav(content: bytes) -> bool:
    """FFmpeg would play what is left. A WAV or AIFF written live claims 1 GB or more, or 0."""
    claimed = int.from_bytes(content[4:8], "little" if content[:4] == b"RIFF" else "big")
    return content[:4] in (b"RIFF", b"FORM") and len(content) + 1024 < claimed < 2**30


def is_truncated_mp3(content: bytes) -> bool:
    """Encoders put the length into the first frame. Without it, a cut looks like the end."""
    start = 0
    if content.startswith(b"ID3"):  # a tag, whose size is in four bytes of seven bits
        start = 10 + sum(byte << 7 * place for place, byte in enumerate(content[9:5:-1]))
    found = MP3_LENGTH.match(content, start)
    return found is not None and len(content) - start + 1024 < int.from_bytes(found[1], "big")


def resample(frames: Iterable[Any]) -> Iterator[Floats]:
    """The mean of the channels. FFmpeg's own mix would make stereo louder than the same in mono."""
    resampler = ffmpeg().AudioResampler("flt", rate=SAMPLE_RATE)

    def mono(frame: Any) -> Iterator[Floats]:
        for done in resampler.resample(frame):
            yield done.to_ndarray().reshape(done.samples, -1).mean(axis=1)

    for frame in frames:
        check_format(frame.sample_rate, frame.layout.nb_channels)
        yield from mono(frame)
    yield from mono(None)  # what the filter still holds


def check_format(rate: int, channels: int) -> None:
    if not MIN_RATE <= rate <= MAX_RATE:
        raise InputError("media.odd_rate", "audio", rate=rate, low=MIN_RATE, high=MAX_RATE)
    if channels > MAX_CHANNELS:
        raise InputError("media.too_many_channels", "audio", count=channels, limit=MAX_CHANNELS)


def from_samples(rate: int, samples: NDArray[Any], max_seconds: float) -> Iterable[Floats]:
    if samples.ndim not in (1, 2) or samples.dtype.kind not in "fiu":
        raise InputError("media.not_a_clip_source", "audio")
    if not samples.size:
        return []
    # soundfile and Gradio give (sample, channel), and torchaudio and librosa the reverse.
    channels = np.atleast_2d(samples)
    channels = channels.T if len(channels) > channels.shape[1] else channels
    check_format(rate, len(channels))
    if channels.shape[1] > (max_seconds + EXTRA_SECONDS) * rate:
        raise too_long(max_seconds)
    mono = to_float(channels).mean(axis=0, dtype=np.float32)
    if rate == SAMPLE_RATE:
        return [mono]
    frame = ffmpeg().AudioFrame.from_ndarray(mono[None], "flt", "mono")
    frame.sample_rate = rate
    return resample([frame])


def to_float(samples: NDArray[Any]) -> NDArray[Any]:
    """Integers as a share of their type's range: 16,384 in int16 is 0.5."""
    if samples.dtype.kind == "f":
        if np.abs(samples).max() > 8:  # 16-bit values in a float array; a loud mix may pass 1
            raise InputError("media.not_a_clip_source", "audio")
        return samples
    if samples.itemsize > 4:  # a list of Python's integers, whose range nothing tells
        raise InputError("media.not_a_clip_source", "audio")
    half = 2.0 ** (8 * samples.itemsize - 1)
    return samples / half - (samples.dtype.kind == "u")
