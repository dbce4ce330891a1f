"""Turns the words or labels that a user gives as `answer` and `against` into two of the logits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from typing import NamedTuple

from torch import Tensor

from viz_transformer.errors import InputError
from viz_transformer.explain.attribution.targets import label_index
from viz_transformer.models import limits
from viz_transformer.models.text import TextModel
from viz_transformer.strings import Message
from viz_transformer.tasks.classification import MULTI_LABEL
from viz_transformer.tasks.question_answering import in_passage
from viz_transformer.trace import Token

Word = str | int | None  # a word or a label; or its token id, class or position; or the default


class Option(NamedTuple):
    number: int  # among the logits of one decision
    label: str


@dataclass
class Options:
    """Those of one decision: the vocabulary, the labels, or for a span the tokens of the input."""

    model: TextModel
    tokens: Sequence[Token]
    own: Token | None  # what a translator wrote here
    probabilities: Callable[[], Tensor]  # (text, option), for the clean text and any corrupt one
    notes: list[Message] = field(default_factory=list)

    def choose(self, answer: Word, against: Word) -> tuple[Option, Option | None]:
        first, second = self.find(answer, "answer"), self.find(against, "against")
        if first is None and self.own and self.own.id != second:
            first = self.own.id  # not always the likeliest: generation has rules of its own
        if first is None:
            first = best(self.probabilities()[0], second)
        if second is None and self.compete:
            clean, *corrupt = self.probabilities()
            # A span cannot lie in the question, whose tokens would gain 0 and might seem the best.
            gains = (corrupt[0] - clean).where(clean > 0, -1.0) if corrupt else clean
            second = best(gains, first)
        if first == second:
            raise InputError("heads.same_answers", "against", token=self.option(first).label)
        return self.option(first), None if second is None else self.option(second)

    @property
    def compete(self) -> bool:
        """Whether the options share a softmax. If not, one logit means something by itself."""
        kind = getattr(self.model.task, "problem_type", None)
        return self.count > 1 and kind not in ("regression", MULTI_LABEL)

    @property
    def count(self) -> int:
        task = self.model.task
        if task.scores_vocabulary:
            return self.model.backend.vocab_size
        return max(1, len(task.labels)) if task.has_labels else len(self.tokens)

    def option(self, number: int) -> Option:
        task = self.model.task
        if task.scores_vocabulary:
            return Option(number, self.model.processor.tokens_of_ids([number])[0].label)
        if task.has_labels:
            return Option(number, task.labels[number] if task.labels else str(number))
        return Option(number, self.tokens[number].label)

    def find(self, word: Word, name: str) -> int | None:
        if word is None:
            return None
        if isinstance(word, Integral):
            if word not in range(self.count):
                raise InputError("heads.no_such_option", name, name=name, last=self.count - 1)
            return int(word)
        if not (isinstance(word, str) and word.isspace()):  # a model may well answer with a space
            limits.check_text(word, name)  # type: ignore[arg-type]
        if self.model.task.scores_vocabulary:
            return self.find_token(str(word), name)
        if self.model.task.has_labels:
            return label_index(self.model.task.labels, word, name)
        return self.find_position(str(word).strip(), name)

    def find_token(self, word: str, name: str) -> int:
        """Whoever types "Mary" may mean " Mary", which is another token. The likelier counts."""
        if self.own and word.strip() == self.own.text.strip():
            return self.own.id
        processor = self.model.processor
        typed, spaced = (processor.prefix_ids(each) for each in (word, f" {word}"))
        if not typed or typed[0] == processor.unknown or typed[0] >= self.count:
            raise InputError("heads.unknown_word", name, word=word[:40], model=self.model.info.name)
        ids = typed
        is_other_word = spaced and spaced[0] != typed[0] and not word[0].isspace()
        if is_other_word and processor.tokens_of_ids(spaced)[0].text.strip():
            ids = max(typed, spaced, key=lambda ids: self.probabilities()[0, ids[0]].item())
        if len(ids) > 1:
            token = self.option(ids[0]).label
            self.notes.append(Message("heads.first_token", word=word.strip()[:40], token=token))
        return ids[0]

    def find_position(self, words: str, name: str) -> int:
        for position in occurrences(self.tokens, words):
            if in_passage(self.tokens[position]):
                return position
        raise InputError("heads.not_in_passage", name, word=words[:40])


def best(scores: Tensor, besides: int | None) -> int:
    """The option with the highest score, other than `besides`."""
    ranked = scores.topk(min(2, len(scores))).indices.tolist()
    return ranked[-1] if ranked[0] == besides else ranked[0]


def occurrences(tokens: Sequence[Token], words: str) -> list[int]:
    """The positions of the tokens at which these words begin."""
    texts, wanted = [token.text.casefold() for token in tokens], words.strip().casefold()
    starts = (i for i, text in enumerate(texts) if wanted and text.strip())
    return [i for i in starts if "".join(texts[i:]).lstrip().startswith(wanted)]
