"""Our encoder-only models: a label for the sentence, or one for each token."""

from viz_transformer.models.own.base import OwnModel
from viz_transformer.models.tasks import Classifier, Tagger
from viz_transformer.models.vocabulary import CLS


class OwnClassifier(OwnModel, Classifier):
    task = "classification"
    stack_names = ("encoder",)
    before = (CLS,)


class OwnTagger(OwnModel, Tagger):
    task = "tagging"
    stack_names = ("encoder",)
