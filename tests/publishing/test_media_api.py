"""Photos and clips through gradio_client."""

from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from gradio import processing_utils
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError

import viz_transformer as vt
from tests.models import tiny_media


@pytest.fixture(scope="module")
def client(local):
    with closing(Client(local[0], analytics_enabled=False)) as client:
        yield client


def test_a_photo_gives_the_weights_of_its_trace(client, tmp_path, monkeypatch, local):
    folder = str(tiny_media.saved("vit", tmp_path / "vit"))
    tiny_media.photo().save(path := tmp_path / "photo.png")
    reply = client.predict(model=folder, image=handle_file(path), query=3, api_name="/attention")
    expected = vt.load(folder).trace(image=path).attention("encoder")[:, :, 3:4]
    np.testing.assert_allclose(reply["stacks"]["encoder"]["weights"], expected, atol=1e-5)
    assert (reply["photo"]["rows"], reply["stacks"]["encoder"]["queries"]) == (4, ["r0c2"])

    fetched = []
    monkeypatch.setattr(processing_utils, "async_ssrf_protected_download", fetched.append)
    for image in (handle_file(f"{local[0]}photo.png"), str(path), {"path": str(path)}):
        with pytest.raises(AppError, match="handle_file"):
            client.predict(model=folder, image=image, api_name="/attention")
    assert (fetched, Path(path).exists()) == ([], True)
    with pytest.raises(AppError, match=r"photo|image"):  # and no example stands in
        client.predict(model=folder, api_name="/attention")


def test_a_clip_is_decoded(client, tmp_path):
    folder = str(tiny_media.saved("whisper", tmp_path / "whisper"))
    (path := tmp_path / "clip.wav").write_bytes(tiny_media.wav(*tiny_media.sound()))
    reply = client.predict(model=folder, audio=handle_file(path), beams=2, api_name="/decode")
    assert reply["beams"][0]["ids"] == list(
        vt.load(folder).decode(audio=path, beams=2).beams[0].ids
    )
