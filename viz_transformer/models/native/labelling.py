"""Our encoder-only models: a label for the sentence, or one for each token."""

from torch import Tensor

from viz_transformer.models.native.base import OwnModel
from viz_transformer.models.native.vocabulary import CLS
from viz_transformer.models.tasks import Classifier, Tagger
from viz_transformer.models.viterbi import best_tags


class OwnClassifier(OwnModel, Classifier):
    task = "classification"
    stack_names = ("encoder",)
    before = (CLS,)


class OwnTagger(OwnModel, Tagger):
    task = "tagging"
    stack_names = ("encoder",)

    def choose(self, log_probs: Tensor) -> list[int]:
        return best_tags(log_probs.numpy(force=True), self.labels)
