"""A run's model card: a README.md in the form that the Hugging Face Hub reads."""

import html
from pathlib import Path

from huggingface_hub import ModelCardData, metadata_load

from viz_transformer.models.catalog import shipped_names
from viz_transformer.paths import checkpoints_folder
from viz_transformer.strings import Language, Message, Text, render
from viz_transformer.training.runs import base_model, messages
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
    status, probe = run.status(), run.config.probe
    metadata = ModelCardData(
        base_model=run.base_name.partition("@")[0] if base_model.is_hub_id(run.base_name) else None,
        tags=["viz-transformer"],
        widget=[{"text": probe.text} | ({"context": probe.pair} if probe.pair else {})],
    ).to_yaml()
    facts: list[Text | None] = [messages.origin(run), messages.state(run, status)]
    facts.append(messages.hyperparameters(run, status))
    facts += messages.score_lines(run, status, run.history()) or [messages.latest_score(run)]
    facts += [report.summary for report in messages.retention_reports(run)]
    facts += [*run.config.notes, *status.notes]
    if run.base_name:
        facts.append(Message("runs.card_licence", model=base_model.short_name(run)))
    listed = "\n".join(f"- {html.escape(render(f, language), quote=False)}" for f in facts if f)
    usage = f'import viz_transformer as vt\n\nmodel = vt.load("{run.name}.zip")'
    return f"---\n{metadata}\n---\n\n# {run.name}\n\n{listed}\n\n```python\n{usage}\n```\n"


def example_texts(folder: Path) -> list[tuple[str, str | None]]:
    """The (text, pair) of each widget example in the card of any model's folder."""
    try:
        widgets = (metadata_load(folder / "README.md") or {})["widget"]
        found = ((widget["text"], widget.get("context", "")) for widget in widgets)
        return [(a, b or None) for a, b in found if isinstance(a, str) and isinstance(b, str)]
    except Exception:  # anyone may have written the file, and YAML has errors of its own
        return []
