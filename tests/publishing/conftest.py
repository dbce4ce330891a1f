import shutil
from contextlib import contextmanager

import pytest

from viz_transformer.paths import checkpoints_folder
from viz_transformer.ui.app import start_server


@contextmanager
def serving(*models, **options):
    app, server = start_server(*models, host="127.0.0.1", **options)
    try:
        yield app.local_url, server
    finally:
        app.close(verbose=False)


@pytest.fixture(scope="package")
def teachers_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("private-place") / "my-model"
    return shutil.copytree(checkpoints_folder() / "shakespeare", folder)


@pytest.fixture(scope="package")
def public(teachers_folder):
    with serving(str(teachers_folder), "t5-small", public=True) as served:
        yield served


@pytest.fixture(scope="package")
def local():
    with serving() as served:
        yield served
