"""One file for each task: its example type, encoding, loss, answer and metrics.

A task is the same for our networks and for Hugging Face's. To add one, subclass `base.Task` and
list it below. Importing this package loads no torch, so that the command line starts quickly.
"""

from collections.abc import Callable
from contextlib import suppress

from viz_transformer.errors import InputError
from viz_transformer.tasks.base import FeatureExtraction, Task
from viz_transformer.tasks.causal_lm import CausalLM
from viz_transformer.tasks.chat import Chat
from viz_transformer.tasks.classification import Classification
from viz_transformer.tasks.detection import ObjectDetection
from viz_transformer.tasks.masked_lm import MaskedLM
from viz_transformer.tasks.matching import ImageTextMatching
from viz_transformer.tasks.multi_label import MultiLabel
from viz_transformer.tasks.question_answering import QuestionAnswering
from viz_transformer.tasks.regression import Regression
from viz_transformer.tasks.sentence_pair import PairClassification
from viz_transformer.tasks.seq2seq import Transcription, Translation
from viz_transformer.tasks.tagging import Tagging

# A class of transformers that serves two tasks, as BART's does, is given the first.
TASKS: dict[str, Task] = {
    task.name: task
    for task in (
        Translation(),
        Classification(),
        PairClassification(),
        Regression(),
        MultiLabel(),
        Tagging(),
        QuestionAnswering(),
        MaskedLM(),
        CausalLM(),
        Chat(),
        FeatureExtraction(),
        ObjectDetection(),
        ImageTextMatching(),
        Transcription(),
    )
}
TRAINABLE = tuple(name for name, task in TASKS.items() if task.example_type)


def own_task(trained_for: Task) -> Task:
    """The task of the examples that a model's head was trained on, going by its settings."""
    special = (task for task in (Regression(), MultiLabel()) if task.fits(trained_for))
    return next(special, TASKS[trained_for.name])


def file_task(trained_for: Task, detect: Callable[[], str]) -> str:
    """How to read a file for a model. `detect` gives the task that the file looks like.

    That counts where the head serves it too, as a classifier's does pairs. Otherwise the model's
    own task does, since a file of short translations, say, looks like one of labels.
    """
    own = own_task(trained_for)
    with suppress(InputError):
        if own.name == own.model_task and TASKS[found := detect()].fits(trained_for):
            return found
    return own.name
