import pytest

from viz_transformer.ui.pages.lessons.files import user_lessons_folder
from viz_transformer.ui.server.access import Access
from viz_transformer.ui.server.state import ServerState


@pytest.fixture(scope="package")
def server():
    return ServerState(Access(public=False))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty folder for a teacher's lessons, in a home of its own."""
    monkeypatch.setenv("VIZ_TRANSFORMER_HOME", str(tmp_path / "家 [home]"))
    user_lessons_folder().mkdir(parents=True)
    return user_lessons_folder()
