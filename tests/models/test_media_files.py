import io
import struct
import subprocess
import sys
import zlib

import av
import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageOps

from tests.models import tiny_media as tiny
from tests.refusals import refused
from viz_transformer.models.media import images, missing_extra, read_clip, read_photo, sources

PHOTO = tiny.photo(96, 64)


def refusal(read, source):
    error = refused(read, source)
    assert error.field == ("image" if read is read_photo else "audio")
    return error.message.key.removeprefix("media.")


def saved(image, kind="PNG", **options):
    images.formats()  # teaches Pillow to read HEIC
    content = io.BytesIO()
    if kind == "HEIF":  # not registered with Pillow, where it would also do the reading
        pillow_heif.from_pillow(image).save(content, **options)
    else:
        image.save(content, kind, **options)
    return content.getvalue()


def distance(one, other):
    assert one.size == other.size and one.mode == "RGB"
    return np.abs(np.asarray(one, float) - np.asarray(other.convert("RGB"), float)).mean()


def oriented(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return exif.tobytes()


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF", "HEIF"])
def test_photo_formats(kind):
    assert distance(read_photo(saved(PHOTO, kind)), PHOTO) < 9


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("kind", ["JPEG", "TIFF", "HEIF", "AVIF"])
def test_a_photo_is_turned_upright_exactly_once(kind, orientation):
    expected = ImageOps.exif_transpose(
        Image.open(io.BytesIO(saved(PHOTO, exif=oriented(orientation))))
    )
    content = saved(PHOTO, kind, exif=oriented(orientation))
    for source in (content, Image.open(io.BytesIO(content)), read_photo(content)):
        assert distance(read_photo(source), expected) < 9


def test_a_mistyped_tag_does_not_stop_the_turn():
    """A resolution written as text, on which ImageOps.exif_transpose raises."""
    tags = [(0x0112, 3, 1, b"\6"), (0x011A, 2, 3, b"72")]  # (tag, type, count, value)
    table = b"".join(struct.pack("<HHI4s", *tag) for tag in tags)
    exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, len(tags)) + table + bytes(4)
    assert read_photo(saved(PHOTO, "JPEG", exif=exif)).size == PHOTO.size[::-1]


def test_colour_modes():
    grey = PHOTO.convert("L")
    deep = Image.fromarray(np.asarray(grey).astype(np.uint16) * 257)
    for source in (saved(grey), saved(deep), saved(deep, "TIFF"), np.asarray(grey)[..., None]):
        assert distance(read_photo(source), grey) == 0
    assert distance(read_photo(saved(PHOTO.convert("CMYK"), "JPEG", quality=95)), PHOTO) < 2
    assert distance(read_photo(saved(PHOTO.convert("1"))), PHOTO.convert("1")) == 0


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P", "RGB"])
def test_what_is_transparent_is_white(mode):
    image = Image.new("RGBA", (8, 8), (0, 0, 0, 0))
    image.putpixel((1, 0), (90, 90, 90, 255))
    options = {"transparency": (0, 0, 0)} if mode == "RGB" else {}
    photo = read_photo(saved(image.convert(mode), **options))
    assert (photo.getpixel((0, 0)), photo.getpixel((1, 0))) == ((255, 255, 255), (90, 90, 90))


def test_only_a_large_jpeg_is_decoded_smaller():
    large = saved(tiny.photo(4032, 3024), "JPEG", exif=oriented(6))
    assert read_photo(large, side=320).size == (378, 504)
    assert read_photo(large).size == (1512, 2016)
    assert read_photo(saved(tiny.photo(1920, 1080), "JPEG"), side=320).size == (1920, 1080)


def claiming(width, height):
    """A small PNG whose header claims another size."""
    content, header = saved(PHOTO), b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    return content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:]


@pytest.mark.parametrize(
    ("source", "key"),
    [
        (b"", "empty_file"),
        (b"<svg/>", "not_a_photo"),
        (saved(PHOTO, "EPS"), "not_a_photo"),
        (saved(PHOTO, "JPEG")[:-400], "damaged_photo"),
        (saved(PHOTO)[:-400], "damaged_photo"),
        (saved(PHOTO.convert("F"), "TIFF"), "deep_photo"),
        (claiming(9000, 9000), "too_many_pixels"),
        (claiming(60_000, 60_000), "too_many_pixels"),
        (claiming(10, 50_000), "too_narrow"),
        (np.zeros((0, 0, 3), np.uint8), "too_narrow"),
        (np.zeros((8, 8, 3)), "not_a_photo_source"),
        (np.zeros((3, 8, 8), np.uint8), "not_a_photo_source"),
        (7, "not_a_photo_source"),
        ("no such photo.jpg", "no_such_file"),
        (".", "no_such_file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_photos(source, key):
    assert refusal(read_photo, source) == key


def test_an_oversized_file(tmp_path):
    with (path := tmp_path / "large").open("wb") as file:
        file.truncate(sources.MAX_BYTES + 1)
    assert refusal(read_photo, path) == refusal(read_clip, path) == "too_many_bytes"


class Stream:
    """Can't seek, so that no length is written into the header, as with a browser's recorder."""

    def __init__(self):
        self.content = b""

    def write(self, data):
        self.content += bytes(data)
        return len(data)


def encoded(kind, codec, rate, seconds=1.0, live=False, **options):
    """The rising tone in stereo, three times as loud on the left as on the right."""
    _, tone = tiny.sound(seconds, rate)
    frame = av.AudioFrame.from_ndarray(np.stack([1.5 * tone, 0.5 * tone]), "fltp", "stereo")
    frame.sample_rate, frame.pts = rate, 0
    file = Stream() if live else io.BytesIO()
    with av.open(file, "w", kind, options) as container:
        stream = container.add_stream(codec, rate)
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return file.content if live else file.getvalue()


@pytest.mark.parametrize(
    ("kind", "codec", "rate", "options"),
    [
        ("wav", "pcm_s16le", 44_100, {}),
        ("wav", "pcm_s24le", 96_000, {}),
        ("wav", "pcm_u8", 8000, {}),
        ("wav", "pcm_s16le", 16_000, {"live": True}),
        ("aiff", "pcm_s16be", 22_050, {}),
        ("flac", "flac", 44_100, {}),
        ("mp3", "mp3", 44_100, {}),
        ("ipod", "aac", 44_100, {}),
        ("ogg", "libopus", 48_000, {}),
        ("webm", "libopus", 48_000, {"live": True}),
        ("mp4", "aac", 48_000, {"live": True, "movflags": "frag_keyframe+empty_moov"}),
    ],
)
def test_sound_formats_give_the_same_tone_at_the_same_loudness(kind, codec, rate, options):
    clip, (_, tone) = read_clip(encoded(kind, codec, rate, **options)), tiny.sound()
    assert clip.seconds == pytest.approx(1, abs=0.06)
    delay = np.correlate(clip.samples, tone[:15_000], "valid").argmax()  # a codec's own
    assert delay < 400
    assert np.abs(clip.samples[delay:][:15_000] - tone[:15_000]).mean() < 0.025


def test_samples_as_libraries_give_them():
    (rate, fast), (_, tone) = tiny.sound(rate=44_100), tiny.sound()
    stereo = np.stack([1.5 * fast, 0.5 * fast])
    unsigned = (fast * 128 + 128).round().astype(np.uint8)
    for samples in (fast.tolist(), stereo, (stereo.T * 32768).astype(np.int16), unsigned):
        np.testing.assert_allclose(read_clip((rate, samples)).samples[:-20], tone[:-20], atol=0.01)
    np.testing.assert_array_equal(read_clip((16_000, tone)).samples, tone)
    assert tone.flags.writeable


def test_a_pitch_too_high_for_the_model_is_filtered_and_not_folded_down():
    whistle = np.sin(2 * np.pi * 12_000 * np.arange(48_000) / 48_000)
    assert np.abs(read_clip((48_000, whistle)).samples[100:-100]).max() < 0.01


def test_two_mp3_files_joined_end_to_end():
    assert read_clip(2 * encoded("mp3", "mp3", 44_100)).seconds == pytest.approx(2, abs=0.1)


def test_a_tag_in_gbk_does_no_harm():
    wav = encoded("wav", "pcm_s16le", 16_000)
    assert b"Lavf" in wav
    assert read_clip(wav.replace(b"Lavf", "录音".encode("gbk"))).seconds == 1


def test_thirty_seconds_fit_despite_a_codecs_padding():
    assert read_clip(encoded("adts", "aac", 16_000, seconds=30)).seconds == 30
    assert refusal(read_clip, encoded("flac", "flac", 8000, seconds=31, live=True)) == "too_long"


@pytest.mark.parametrize(
    ("source", "key"),
    [
        (b"", "empty_file"),
        (b"hello" * 100, "not_a_clip"),
        (saved(PHOTO), "not_a_clip"),
        (encoded("ipod", "aac", 16_000)[:2000], "not_a_clip"),
        (encoded("flac", "flac", 16_000)[:-2000], "damaged_clip"),
        (tiny.wav(*tiny.sound())[:20_000], "damaged_clip"),
        (encoded("aiff", "pcm_s16be", 16_000)[:20_000], "damaged_clip"),
        (encoded("mp3", "mp3", 44_100)[:-3000], "damaged_clip"),
        (encoded("mp3", "mp3", 16_000, id3v2_version="0")[:-3000], "damaged_clip"),
        (tiny.wav(*tiny.sound(0.05)), "too_short"),
        (tiny.wav(1, np.zeros(1000)), "odd_rate"),
        (tiny.wav(8000, np.zeros((1000, 9))), "too_many_channels"),
        ((16_000, []), "too_short"),
        ((16_000, np.zeros(16_000 * 31)), "too_long"),
        ((16_000, np.full(16_000, np.nan)), "damaged_clip"),
        ((16_000, np.full(16_000, 20_000.0)), "not_a_clip_source"),
        (np.zeros(16_000), "not_a_clip_source"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_clips(source, key):
    assert refusal(read_clip, source) == key


@pytest.mark.parametrize(
    "playlist",
    [
        "ffconcat version 1.0\nfile other.wav\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nother.wav\n#EXT-X-ENDLIST\n",
    ],
)
def test_a_playlist_opens_no_other_file(playlist, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "other.wav").write_bytes(tiny.wav(*tiny.sound()))
    (tmp_path / "list.m3u8").write_text(playlist, encoding="utf-8")
    assert refusal(read_clip, "list.m3u8") == "not_a_clip"
    assert refusal(read_clip, "concat:other.wav") == "no_such_file"


def test_without_the_extra(tmp_path):
    assert missing_extra(["audio"]) is None
    (tmp_path / "a.heic").write_bytes(saved(PHOTO, "HEIF"))
    PHOTO.save(tmp_path / "a.png")
    script = """
import sys
sys.modules["av"] = sys.modules["pi_heif"] = None
from viz_transformer import InputError
from viz_transformer.models.media import missing_extra, read_clip, read_photo
assert read_photo("a.png") and not missing_extra(["image"]) and "torch" not in sys.modules
for read in (read_photo, read_clip):
    try:
        read("a.heic")
    except InputError as error:
        print(error)
print(missing_extra(["audio"]))
"""
    command = [sys.executable, "-X", "utf8", "-c", script]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True)
    assert done.stdout.count(b'pip install "viz-transformer[media]"') == 3
