"""Publish the app as a Hugging Face Space."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from viz_transformer.errors import InputError, first_line
from viz_transformer.strings import Message

ZERO_GPU = "zero-a10g"
REPLACED_FILES = ["viz_transformer/*", "checkpoints/*"]  # an earlier upload's are removed


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("space", metavar="USER/SPACE")
    add("--dry-run", type=Path, metavar="DIR", help="write the files here, and upload nothing")
    add("--hardware", help=f"cpu-basic, t4-small, …; default for a new Space: {ZERO_GPU} (ZeroGPU)")
    add("--model", action="append", default=[], help="offer this Hub model, as for `serve`")
    add("--private", action="store_true", help="create the Space as a private one")


def run(arguments: Namespace) -> None:
    from viz_transformer.cli.space import write_space
    from viz_transformer.models.loading import HUB_ID

    if not HUB_ID.fullmatch(arguments.space):
        raise InputError("deploy.bad_name", name=arguments.space)
    hardware, models = hardware_name(arguments.hardware), list(map(model_name, arguments.model))
    with TemporaryDirectory() as temporary:
        folder = arguments.dry_run or Path(temporary)
        try:
            if folder.exists() and any(folder.iterdir()):
                raise InputError("deploy.not_empty", folder=folder)
            title = arguments.space.partition("/")[2]
            write_space(folder, title, models, for_zero_gpu=hardware in (None, ZERO_GPU))
        except OSError as error:
            raise InputError("errors.cannot_write", path=folder, reason=error.strerror) from error
        sizes = [path.stat().st_size for path in folder.rglob("*") if path.is_file()]
        written = {"files": len(sizes), "megabytes": sum(sizes) / 1e6}
        if arguments.dry_run:
            print(Message("deploy.written", folder=folder, **written))
        else:
            address = upload(folder, arguments.space, hardware, arguments.private)
            print(Message("deploy.uploaded", address=address, **written))


def hardware_name(typed: str | None) -> str | None:
    from huggingface_hub import SpaceHardware

    known = [hardware.value for hardware in SpaceHardware]
    name = {"zerogpu": ZERO_GPU, "cpu": "cpu-basic"}.get(str(typed).lower(), typed)
    if name is not None and name not in known:
        raise InputError("deploy.bad_hardware", name=name, names=", ".join(known))
    return name


def model_name(typed: str) -> str:
    from viz_transformer.models.loading import hub_id, non_hub_folder, shipped_names

    if typed in shipped_names():
        return typed
    if non_hub_folder(typed):
        raise InputError("deploy.local_model", model=typed)
    return hub_id(typed)


def upload(folder: Path, space: str, hardware: str | None, private: bool) -> str:
    """An existing Space keeps its hardware unless another is named."""
    from huggingface_hub import HfApi, SpaceHardware, get_token

    from viz_transformer.models.hf import endpoint

    if not endpoint.may_get_token():
        raise InputError("deploy.not_the_hub", address=endpoint.host())
    if not get_token():
        raise InputError("deploy.no_token")
    hub, wanted = HfApi(), SpaceHardware(hardware or ZERO_GPU)
    with hub_errors_explained(space, endpoint.host()):
        is_new = not hub.repo_exists(space, repo_type="space")
        if is_new:
            hub.create_repo(
                space, repo_type="space", space_sdk="gradio", space_hardware=wanted, private=private
            )
        elif private and not hub.space_info(space).private:
            raise InputError("deploy.already_public", name=space)
        hub.upload_folder(
            repo_id=space,
            repo_type="space",
            folder_path=folder,
            delete_patterns=REPLACED_FILES,
            commit_message="Deploy viz-transformer",
        )
        if hardware and not is_new:
            hub.request_space_hardware(space, wanted)
    return f"{hub.endpoint}/spaces/{space}"


@contextmanager
def hub_errors_explained(space: str, address: str) -> Iterator[None]:
    from huggingface_hub.errors import HfHubHTTPError
    from huggingface_hub.utils import httpx

    try:
        yield
    except HfHubHTTPError as error:
        status = error.response.status_code
        if status in (401, 403):
            key = "deploy.no_right"
        else:
            key = "deploy.needs_plan" if status == 402 else "deploy.refused"
        reason = error.server_message or f"HTTP {status}"
        raise InputError(key, name=space, reason=reason) from error
    except (httpx.TransportError, OSError, RuntimeError) as error:  # the last two are Xet's
        raise InputError("deploy.unreachable", address=address, reason=first_line(error)) from error
