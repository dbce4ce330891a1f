"""Fetches a model's files into the Hugging Face cache, which other programs share."""

import json
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import huggingface_hub as hub
from huggingface_hub import constants, errors
from huggingface_hub.utils import httpx

from viz_transformer.errors import InputError, first_line
from viz_transformer.models.hf import endpoint, families, files
from viz_transformer.models.media import missing_extra

Progress = Callable[[int, int], None]  # (bytes done, bytes in all)

TIMEOUT = 6.0  # seconds for the Hub's first answer


def repo_arguments(repository: str) -> dict[str, Any]:
    """owner/name@revision as huggingface_hub's arguments."""
    name, _, revision = repository.partition("@")
    return {"repo_id": name, "revision": unquote(revision) or None}


def cached_folder(repository: str) -> Path | None:
    """The whole model in the cache, if it is there. Sends no request."""
    config = hub.try_to_load_from_cache(**repo_arguments(repository), filename="config.json")
    if isinstance(config, str) and files.is_complete(Path(config).parent):
        return Path(config).parent
    return None


def fetch(repository: str, progress: Progress | None = None) -> Path:
    """Small files first: a model that can't be used is refused before its weights are fetched."""
    if constants.HF_HUB_OFFLINE:
        raise InputError("hub.offline", "model", model=repository)
    if progress or not endpoint.is_hub():
        # Xet's own threads go on after `progress` raises, and ask the Hub whatever the mirror.
        constants.HF_HUB_DISABLE_XET = True
    with download_errors(repository):
        listed = {file.rfilename: file.size for file in list_files(repository)}
        entry = files.weights_entry(listed)
        if "config.json" not in listed or entry is None:
            raise InputError("hub.not_a_model", "model", model=repository)
        folder = fetch_file(repository, "config.json").parent
        check_config(repository, folder)
        if entry.endswith(".json"):
            fetch_file(repository, entry)
        weights = files.weight_files(folder, entry)
        settings = [name for name in files.SETTINGS if name in listed]
        # The weights come last, so that their presence means that the download was finished.
        names = [*settings, *files.tokenizer_files(listed), *weights]
        sizes = {name: listed.get(name) or remote_size(repository, name) for name in names}
        files.check_size(repository, folder, sum(sizes[name] for name in weights))
        fetch_files(repository, sizes, progress)
    return folder


def list_files(repository: str) -> list[Any]:
    """A timeout alone would leave out the name look-up, and start again for each address."""
    answer: Future[Any] = Future()

    def ask() -> None:
        try:
            answer.set_result(
                hub.HfApi(token=endpoint.token()).model_info(
                    **repo_arguments(repository), files_metadata=True, timeout=TIMEOUT
                )
            )
        except Exception as error:
            answer.set_exception(error)

    threading.Thread(target=ask, daemon=True).start()
    return answer.result(TIMEOUT).siblings or []


def check_config(repository: str, folder: Path) -> None:
    config_dict = files.read_config_dict(folder)
    if family := families.FAMILIES.get(files.family_of(folder)):
        if error := missing_extra(family.inputs):
            raise error
        return
    from viz_transformer.models.hf.read_folder import check_family

    check_family(repository, config_dict)


def remote_size(repository: str, name: str) -> int:
    """Mirrors may list files without their sizes."""
    address = hub.hf_hub_url(**repo_arguments(repository), filename=name)
    return hub.get_hf_file_metadata(address, token=endpoint.token(), timeout=TIMEOUT).size or 0


def fetch_files(repository: str, sizes: dict[str, int], progress: Progress | None) -> None:
    done, total = 0, sum(sizes.values())
    for name, size in sizes.items():
        bar = progress and progress_bar(progress, done, size, total)
        fetch_file(repository, name, bar)
        done += size
        if progress:
            progress(done, total)


def fetch_file(repository: str, name: str, bar: Any = None) -> Path:
    return Path(
        hub.hf_hub_download(
            **repo_arguments(repository), filename=name, token=endpoint.token(), tqdm_class=bar
        )
    )


def progress_bar(progress: Progress, before: int, size: int, total: int) -> type:
    """huggingface_hub reports one file's progress to a class that looks like tqdm."""
    furthest = 0  # the Xet protocol has two bars a file: bytes received, and bytes written

    class Bar(hub.utils.tqdm):
        def __init__(self, initial: int = 0, **options: Any) -> None:
            super().__init__(**options | {"disable": True})
            self.received = initial

        def update(self, count: float | None = 1) -> None:
            nonlocal furthest
            self.received += int(count or 0)
            furthest = max(furthest, min(self.received, size))
            progress(before + furthest, total)

    return Bar


@contextmanager
def download_errors(repository: str) -> Iterator[None]:
    try:
        yield
    except (httpx.TransportError, TimeoutError, errors.LocalEntryNotFoundError) as error:
        raise unreachable_error(repository) from error
    except errors.HfHubHTTPError as error:
        raise http_error(repository, error) from error
    except json.JSONDecodeError as error:  # a hotel's or a proxy's own page, in place of the Hub's
        raise unreachable_error(repository) from error
    except (OSError, RuntimeError) as error:  # a full disk, or any failure of Xet
        reason = first_line(error)
        raise InputError("hub.download_failed", "model", model=repository, reason=reason) from error


def unreachable_error(repository: str) -> InputError:
    return InputError("hub.unreachable", "model", model=repository, address=endpoint.host())


def http_error(repository: str, error: errors.HfHubHTTPError) -> InputError:
    if isinstance(error, errors.GatedRepoError):
        if not endpoint.may_get_token():
            return InputError(
                "hub.gated_on_mirror", "model", model=repository, address=endpoint.host()
            )
        return InputError("hub.gated", "model", model=repository)
    if isinstance(error, errors.RevisionNotFoundError):
        return InputError("hub.no_such_revision", "model", model=repository)
    status = error.response.status_code
    if status in (401, 404):  # the Hub does not tell a private model from a missing one
        return InputError("hub.not_found", "model", model=repository)
    if status >= 500:
        return unreachable_error(repository)
    return InputError("hub.refused", "model", model=repository, status=status)
