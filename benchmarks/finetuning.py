"""Our training loop against transformers.Trainer, like for like, on five tasks.

    python benchmarks/finetuning.py FOLDER [--tasks pairs chat] [--precisions float32] [--seed 1]

FOLDER holds banking77/train.csv, xquad/en.json, shakespeare/input.txt and tatoeba-zh-en/train.tsv.
Scores are on examples held out from those files. Trainer needs `pip install accelerate`.

Both loops start from the same saved weights, and read the same rows of token ids for the same
epochs. They have the same batch size, precision, learning rate at every step, AdamW settings and
LoRA adapters, and no label smoothing. Trainer is otherwise at its defaults, and pads batch by
batch. Each run has a process of its own: ours with the environment of a run's worker, and Trainer's
with OpenMP's usual spinning. Times cover loading the model, tokenizing and training. bfloat16 is
compared only where the processor has instructions for it.

`--defaults` runs each loop at its own defaults instead, which is no longer like for like.
"""

import argparse
import csv
import json
import math
import multiprocessing
import os
import random
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import peft
import torch
import transformers as hf

from viz_transformer.models.loading import download
from viz_transformer.tasks import TASKS
from viz_transformer.tasks.tokenization import IGNORED, Row
from viz_transformer.training import precision
from viz_transformer.training.batches import encode
from viz_transformer.training.evaluation import Evaluator, Scores
from viz_transformer.training.examples import (
    Conversation,
    Labelled,
    LabelledPair,
    MaskedPassage,
    Question,
    Splits,
)
from viz_transformer.training.learners import make_learner
from viz_transformer.training.learners.base import Learner
from viz_transformer.training.learners.hf import HfLearner
from viz_transformer.training.loop import Trainer
from viz_transformer.training.runs.queue import LIBRARY_SETTINGS
from viz_transformer.training.settings import Settings

DISTILBERT, SMOLLM = "distilbert/distilbert-base-uncased", "HuggingFaceTB/SmolLM2-135M-Instruct"
USUAL_SPINNING = {"GOMP_SPINCOUNT": "300000"}  # importing our package would lower it


def shuffled_table(path: Path, **dialect: Any) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file, **dialect))
    return random.Random(0).sample(rows, len(rows))


def requests(folder: Path) -> list[Labelled]:
    rows = shuffled_table(folder / "banking77/train.csv")
    return [Labelled(row["text"], row["category"]) for row in rows]


def intents(folder: Path) -> Splits:
    examples = requests(folder)
    return Splits(examples[:640], examples[-500:])


def pairs(folder: Path) -> Splits:
    """Do two requests have the same intent? No request is on both sides of the split."""
    rng, examples = random.Random(0), requests(folder)

    def paired(pool: Sequence[Labelled], count: int) -> list[LabelledPair]:
        made = []
        for first in pool[:count]:
            same = rng.random() < 0.5
            others = [e for e in pool if (e.label == first.label) == same and e is not first]
            made.append(LabelledPair(first.text, rng.choice(others).text, str(same)))
        return made

    return Splits(paired(examples[:5000], 640), paired(examples[5000:], 300))


def questions(folder: Path) -> Splits:
    """Split by article."""
    articles = json.loads((folder / "xquad/en.json").read_text(encoding="utf-8"))["data"]

    def sample(chosen: list[Any], count: int) -> list[Question]:
        every = [
            Question(asked["question"], part["context"], (answer["text"],), answer["answer_start"])
            for article in chosen
            for part in article["paragraphs"]
            for asked in part["qas"]
            for answer in asked["answers"][:1]
        ]
        return random.Random(0).sample(every, count)

    return Splits(sample(articles[:40], 144), sample(articles[40:], 80))


def plays(folder: Path) -> Splits:
    text = (folder / "shakespeare/input.txt").read_text(encoding="utf-8")
    return Splits([MaskedPassage(text[:60_000])], [MaskedPassage(text[-30_000:])])


def chats(folder: Path) -> Splits:
    path = folder / "tatoeba-zh-en/train.tsv"
    examples = [
        Conversation(("user", "assistant"), (f"Translate into English: {row['zh']}", row["en"]))
        for row in shuffled_table(path, delimiter="\t", quoting=csv.QUOTE_NONE)[:300]
    ]
    return Splits(examples[:96], examples[-60:])


class Case(NamedTuple):
    read: Callable[[Path], Splits]
    model: str
    batch_size: int
    learning_rate: float


CASES = {
    "classification": Case(intents, DISTILBERT, 32, 2e-4),
    "pairs": Case(pairs, DISTILBERT, 16, 1e-4),
    "questions": Case(questions, DISTILBERT, 8, 1e-4),
    "masked": Case(plays, DISTILBERT, 16, 1e-4),
    "chat": Case(chats, SMOLLM, 16, 1e-3),
}


def ours(data: Splits, settings: Settings, bfloat16: bool | None) -> Learner:
    """Our loop chooses its precision by the processor, unless `bfloat16` overrules it."""
    helps = precision.bfloat16_helps if bfloat16 is None else lambda *_: bfloat16
    with mock.patch.object(precision, "bfloat16_helps", helps):
        trainer = Trainer(data, settings, "cpu")
        trainer.advance(trainer.plan.steps)
    return trainer.learner


def their_row(task: str, row: Row) -> dict[str, Any]:
    ids, labels = row.inputs.tolist(), row.labels.tolist()
    if task == "question_answering":
        return {"input_ids": ids, "start_positions": labels[0], "end_positions": labels[1]}
    if task == "chat":  # transformers shifts the labels itself
        return {"input_ids": [*ids, labels[-1]], "labels": [IGNORED, *labels]}
    return {"input_ids": ids} if task == "fill_mask" else {"input_ids": ids, "label": labels[0]}


def theirs(data: Splits, settings: Settings, bfloat16: bool | None) -> Learner:
    """With `bfloat16` None, nothing is taken from `settings` but the model and the seed."""
    hf.set_seed(settings.seed)
    task, folder = TASKS[data.task], download(settings.model)
    tokenizer = hf.AutoTokenizer.from_pretrained(folder)
    labels = {"id2label": dict(enumerate(data.labels()))} if task.has_labels else {}
    auto_class = getattr(hf, f"AutoModelFor{task.auto_class}")
    network = auto_class.from_pretrained(folder, dtype="float32", **labels)
    learner = HfLearner(task, network, tokenizer, untrained_head=False)  # to encode and to score
    rows = [their_row(task.name, row) for row in encode(learner, data.train).rows]
    if task.prefers_lora:
        rank = settings.lora_rank
        config = peft.LoraConfig(r=rank, lora_alpha=2 * rank, target_modules="all-linear")
        network = peft.get_peft_model(network, config)
    collators = {"fill_mask": hf.DataCollatorForLanguageModeling, "chat": hf.DataCollatorForSeq2Seq}
    collator = collators.get(task.name, hf.DataCollatorWithPadding)(tokenizer)
    alike = {
        "max_steps": settings.steps,
        "per_device_train_batch_size": settings.batch_size,
        "learning_rate": settings.learning_rate,
        "warmup_steps": settings.warmup_steps,
        "weight_decay": settings.weight_decay,
        "adam_beta2": 0.98,
        "bf16": bfloat16,
    }
    with tempfile.TemporaryDirectory() as output:
        arguments = hf.TrainingArguments(
            output,
            use_cpu=True,
            save_strategy="no",
            disable_tqdm=True,
            seed=settings.seed,
            **({} if bfloat16 is None else alike),
        )
        trainer = hf.Trainer(network, arguments, collator, rows)
        trainer.remove_callback(hf.PrinterCallback)
        trainer.train()
    # accelerate leaves autocast around `forward`, and both sides are to be scored in float32.
    trainer.accelerator.unwrap_model(network, keep_fp32_wrapper=False).eval()
    return learner


def quieten() -> None:
    hf.logging.set_verbosity_error()
    hf.logging.disable_progress_bar()


def timed(loop: Callable[..., Learner], data: Splits, *arguments: Any) -> tuple[float, Scores]:
    quieten()
    # So that neither side pays for imports or a cold disk.
    hf.Trainer, hf.AutoModel.from_pretrained(download(arguments[0].model))
    began = time.perf_counter()
    learner = loop(data, *arguments)
    return time.perf_counter() - began, Evaluator(learner, data.dev).score()


def in_new_process(loop: Callable[..., Learner], *arguments: Any) -> tuple[float, Scores]:
    with (
        mock.patch.dict(os.environ, LIBRARY_SETTINGS if loop is ours else USUAL_SPINNING),
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool,
    ):
        return pool.submit(timed, loop, *arguments).result()


def shared_settings(case: Case, data: Splits, folder: str, epochs: int, seed: int) -> Settings:
    """Saves the first weights in `folder`. Our loop gives a saved head no rate of its own."""
    torch.manual_seed(seed)
    learner = make_learner(data, Settings(model=case.model, lora=False))
    learner.save(Path(folder))
    return Settings(
        model=folder,
        steps=epochs * math.ceil(len(encode(learner, data.train).rows) / case.batch_size),
        batch_size=case.batch_size,
        learning_rate=case.learning_rate,
        warmup_steps=0,  # Trainer's default. Its warm-up would start from 0, a step behind ours.
        label_smoothing=0,
        seed=seed,
    )


def compare(name: str, data: Splits, settings: Settings, dtype: str) -> str:
    bfloat16 = None if dtype == "defaults" else dtype == "bfloat16"
    (our_time, our), (their_time, their) = (
        in_new_process(loop, data, settings, bfloat16) for loop in (ours, theirs)
    )
    metric = TASKS[data.task].main_metric
    cells = (
        f"{name} | {dtype} | {settings.steps or ''}",
        f"{our_time:.1f} | {their_time:.1f} | {their_time / our_time:.2f}×",
        f"{metric} {our.metrics[metric]:.1f} / {their.metrics[metric]:.1f}",
        f"{our.loss:.2f} / {their.loss:.2f}",
    )
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tasks", nargs="+", choices=CASES, default=list(CASES))
    dtypes = ["bfloat16", "float32"]
    usable = dtypes if precision.bfloat16_helps(torch.device("cpu"), 768) else ["float32"]
    parser.add_argument("--precisions", nargs="+", choices=dtypes, default=usable)
    parser.add_argument("--epochs", type=int, default=1)
    parser.add_argument("--defaults", action="store_true")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    quieten()
    print("| task | precision | steps | ours, s | Trainer, s | ratio | score | held-out loss |")
    print("| --- | --- | ---: | ---: | ---: | ---: | --- | --- |")
    for name in arguments.tasks:
        case = CASES[name]
        data = case.read(arguments.folder)
        if arguments.defaults:
            print(compare(name, data, Settings(case.model, seed=arguments.seed), "defaults"))
            continue
        with tempfile.TemporaryDirectory() as folder:
            settings = shared_settings(case, data, folder, arguments.epochs, arguments.seed)
            for dtype in arguments.precisions:
                print(compare(name, data, settings, dtype), flush=True)


if __name__ == "__main__":
    main()
