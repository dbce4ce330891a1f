"""DistilBERT on banking77: our loop at its defaults against transformers.Trainer at its own.

    python benchmarks/finetuning.py FOLDER [--rows 640]

FOLDER holds train.csv and test.csv of PolyAI's banking77; `--rows 0` trains on all 10,003 rows.
Times cover tokenizing, loading the model and training. Trainer needs `pip install accelerate`.
"""

import argparse
import csv
import random
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import transformers as hf

from viz_transformer.models.loading import download
from viz_transformer.tasks import TASKS
from viz_transformer.training.evaluation import Evaluator
from viz_transformer.training.examples import Labelled, Splits
from viz_transformer.training.learners.base import Learner, labels_in
from viz_transformer.training.learners.hf import HfLearner
from viz_transformer.training.loop import Trainer
from viz_transformer.training.settings import Settings

MODEL = "distilbert/distilbert-base-uncased"


def read(path: Path, rows: int) -> Sequence[Labelled]:
    with path.open(encoding="utf-8", newline="") as file:
        examples = [Labelled(row["text"], row["category"]) for row in csv.DictReader(file)]
    return random.Random(0).sample(examples, rows or len(examples))


def ours(data: Splits) -> tuple[Learner, int]:
    trainer = Trainer(data, Settings(model=MODEL))
    return trainer.learner, trainer.advance(trainer.plan.steps).samples


def theirs(data: Splits, **changes: str) -> tuple[Learner, int]:
    """Padded batch by batch, which is the faster of the two ways that its tutorials show."""
    labels, folder = labels_in(data), download(MODEL)
    hf.set_seed(0)
    tokenizer = hf.AutoTokenizer.from_pretrained(folder)
    network = hf.AutoModelForSequenceClassification.from_pretrained(
        folder, id2label=dict(enumerate(labels))
    )
    rows = [{**tokenizer(e.text), "label": labels.index(e.label)} for e in data.train]
    with tempfile.TemporaryDirectory() as output:
        arguments = hf.TrainingArguments(output, save_strategy="no", disable_tqdm=True, **changes)
        trainer = hf.Trainer(network, arguments, train_dataset=rows, processing_class=tokenizer)
        trainer.remove_callback(hf.PrinterCallback)
        trainer.train()
    samples = int(arguments.num_train_epochs) * len(rows)
    return HfLearner(TASKS["classification"], network, tokenizer, untrained_head=True), samples


RUNS: dict[str, Callable[[Splits], tuple[Learner, int]]] = {
    "viz-transformer": ours,
    "Trainer": theirs,
    "Trainer, grouped by length": partial(theirs, train_sampling_strategy="group_by_length"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, default=640, help="to train on; 0 for all")
    parser.add_argument("--test-rows", type=int, default=1000, help="to score on; 0 for all")
    arguments = parser.parse_args()
    hf.logging.set_verbosity_error()
    hf.logging.disable_progress_bar()
    train = read(arguments.folder / "train.csv", arguments.rows)
    data = Splits(train, read(arguments.folder / "test.csv", arguments.test_rows))
    hf.AutoModel.from_pretrained(download(MODEL))  # so that no run pays for a cold disk or imports
    print(f"{len(data.train):,} training rows, {len(data.dev):,} test rows\n")
    print("| loop | accuracy | seconds | samples a second | time against ours |")
    print("| --- | ---: | ---: | ---: | ---: |")
    times = []
    for name, run in RUNS.items():
        began = time.perf_counter()
        learner, samples = run(data)
        times.append(seconds := time.perf_counter() - began)
        accuracy = Evaluator(learner, data.dev).score().metrics["accuracy"]
        cells = f"{accuracy:.1f} | {seconds:.0f} | {samples / seconds:.0f}"
        print(f"| {name} | {cells} | {seconds / times[0]:.1f}× |", flush=True)


if __name__ == "__main__":
    main()
