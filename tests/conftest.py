"""Fixtures that every test folder may use."""

import os

import pytest

import viz_transformer as vt


def unavailable(reason):
    """Skip for lack of a browser or the Hub. CI has both, so there the lack is a failure."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


@pytest.fixture(scope="session", autouse=True)
def private_home(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VIZ_TRANSFORMER_HOME", str(tmp_path_factory.mktemp("home")))
        yield


@pytest.fixture(scope="session")
def translator():
    return vt.load("zh-en", device="cpu")


@pytest.fixture(scope="session")
def hub_model():
    """`hub_model("openai-community/gpt2")` loads a real model, or skips without the Hub."""

    def load(name):
        try:
            return vt.load(name, device="cpu")
        except vt.InputError as error:
            if error.message.key not in ("hub.unreachable", "hub.offline"):
                raise
            unavailable(f"needs {name} from the Hugging Face Hub: {error}")

    return load
