"""The base models that the form offers: presets to train from scratch, and models to fine-tune."""

from viz_transformer.data.builtin import CHAT_MODEL
from viz_transformer.models import catalog
from viz_transformer.models.loading import is_native_format, needs_download, non_hub_folder
from viz_transformer.paths import short_name
from viz_transformer.strings import Message, Text
from viz_transformer.tasks import TASKS, Task
from viz_transformer.training.runs.base_model import resolve_name
from viz_transformer.training.runs.dataset import Dataset, suggested_base
from viz_transformer.training.runs.folder import Run
from viz_transformer.training.shrinking.records import compression_of
from viz_transformer.ui.components.runs import limits
from viz_transformer.ui.context import RequestContext

LITTLE_TEXT = 80_000  # characters: a larger model would only overfit


def presets(context: RequestContext) -> tuple[str, ...]:
    return (*limits.PRESETS, "base") if context.is_owner else limits.PRESETS


def fits(name: str, base_task: str | None, task: Task) -> bool:
    """A model with an encoder can be given a new head, but not one that scores its vocabulary."""
    base = TASKS[base_task or "encoding"]
    if task.needs_chat_template:
        return name == CHAT_MODEL or base.needs_chat_template
    return task.fits(base) if task.scores_vocabulary else not base.continues_text


def can_fine_tune(entry: catalog.CatalogEntry) -> bool:
    return bool(catalog.find(entry.name)) and entry.inputs == ("text",)


def is_int8(run: Run) -> bool:
    return bool((kind := compression_of(run)) and kind.method == "quantise")


def menu_options(context: RequestContext, task: Task) -> dict[str, Text]:
    shapes = presets(context) if task.architecture else ()
    options: dict[str, Text] = {name: Message(f"train.preset_{name}") for name in shapes}
    runs = context.run_owner.model_runs()
    names = [
        entry.name
        for entry in context.entries
        if can_fine_tune(entry) and fits(entry.name, entry.task, task)
    ]
    names += [
        run.name for run in runs if fits(run.name, run.config.task, task) and not is_int8(run)
    ]
    is_listed = catalog.find(context.model_name) or context.model_name in [run.name for run in runs]
    if context.is_owner and not is_listed:
        names.insert(0, context.model_name)  # whatever the picker was given on another page
    if context.is_owner and (typed := context.parameters.get("base")) and typed not in options:
        names.append(typed)
    published = [run.name for run in runs if run.published_flag.exists()]
    for name in names:
        key = "train.fine_tune_published" if name in published else "train.fine_tune"
        options[name] = Message(key, model=short_name(name))
    return options


def chosen(context: RequestContext, dataset: Dataset) -> str:
    if base := context.parameters.get("base"):
        return base
    if dataset.builtin:
        return dataset.builtin.settings.model
    in_bar, options = context.parameters.get("model", ""), menu_options(context, dataset.task)
    # A shipped model is in the bar from a look at another page, and may read another language.
    for name in (in_bar * (in_bar not in catalog.shipped_names()), suggested_base(dataset.data)):
        if name and name in options:
            return name
    if dataset.task.needs_chat_template:
        return CHAT_MODEL  # `allowed` will say that this server does not offer it
    return "tiny" if dataset.characters < LITTLE_TEXT else "small"


def allowed(context: RequestContext, base: str) -> str:
    return base if base in presets(context) else resolve_name(context.allowed_name(base))


def is_from_hub(context: RequestContext, base: str) -> bool:
    """For a name that `allowed` gave."""
    if base in presets(context):
        return False
    folder = non_hub_folder(base)
    return folder is None or not is_native_format(short_name(base), folder)


def download_notice(base: str) -> Message | None:
    if not needs_download(base):
        return None
    if entry := catalog.find(base):
        return Message("train.downloads_sized", megabytes=entry.download_bytes / 1e6)
    return Message("train.downloads")
