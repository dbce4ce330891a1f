"""The model card of a run: a README.md in the form that the Hugging Face Hub reads."""

import html
from pathlib import Path

from huggingface_hub import ModelCardData, metadata_load

from viz_transformer.models.catalog import shipped_names
from viz_transformer.paths import checkpoints_folder
from viz_transformer.strings import Language, Message, Text, render
from viz_transformer.training.runs import base_model, retention_report, wording
from viz_transformer.training.runs.folder import Run


def card_files(run: Run, language: Language) -> dict[str, str]:
    """By file name. A shipped base's own card goes along, since it credits that model's data."""
    files = {"README.md": model_card(run, language)}
    if run.base_name in shipped_names() and not base_model.has_changed(run):
        its_card = checkpoints_folder() / run.base_name / "README.md"
        files["BASE_MODEL.md"] = its_card.read_text(encoding="utf-8")
    return files


def model_card(run: Run, language: Language) -> str:
    """It names no path, and of the data it holds only the probe."""
    status, history = run.status(), run.history()
    about = ModelCardData(
        base_model=run.base_name.partition("@")[0] if base_model.is_hub_id(run.base_name) else None,
        tags=["viz-transformer"],
        widget=[{"text": run.order.probe.text}],
    )
    facts: list[Text] = [wording.origin(run), wording.state_of(run, status)]
    facts += filter(None, [wording.settings_used(run, status)])
    facts += wording.score_lines(run, status, history) or filter(
        None, [wording.latest_headline(run)]
    )
    facts += map(retention_report.summary, retention_report.sides(run))
    facts += [*run.order.notes, *status.notes]
    if run.base_name:
        facts.append(Message("runs.card_licence", model=base_model.short_name(run)))
    listed = "\n".join(f"- {html.escape(render(fact, language), quote=False)}" for fact in facts)
    usage = f'import viz_transformer as vt\n\nmodel = vt.load("{run.name}.zip")'
    return f"---\n{about.to_yaml()}\n---\n\n# {run.name}\n\n{listed}\n\n```python\n{usage}\n```\n"


def example_texts(folder: Path) -> list[str]:
    """Those in the card of any model's folder."""
    try:
        widgets = (metadata_load(folder / "README.md") or {})["widget"]
        return [widget["text"] for widget in widgets if isinstance(widget["text"], str)]
    except Exception:  # anyone may have written the file, and YAML has errors of its own
        return []
