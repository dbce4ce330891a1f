"""What a shipped model learns of 20 examples, and what that costs it on real text.

    python benchmarks/forgetting.py DATA

DATA holds tatoeba-zh-en/, open-zh-en/, massive-zh/ and uner-zh/. Each row is one fine-tune at the
default settings, with and without rehearsal. Translations are greedy, and scored on Tatoeba's dev.
A classifier or tagger is taught 20 dev examples that it gets wrong, and scored on the other ones.
"""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path

import viz_transformer as vt
from viz_transformer.data.files import ReadOptions, read_examples
from viz_transformer.training.examples import Example, Pair, Splits
from viz_transformer.training.loop import Trainer
from viz_transformer.training.runs import forgetting, samples
from viz_transformer.training.settings import Settings

TAUGHT = 20
FOODS = (
    "螺蛳粉:snail noodles,麻婆豆腐:mapo tofu,小笼包:soup dumplings,煎饼:jianbing,"
    "臭豆腐:stinky tofu,糖葫芦:candied hawthorn,肉夹馍:roujiamo,热干面:hot dry noodles,"
    "粽子:zongzi,月饼:mooncakes,汤圆:tangyuan,烤鸭:roast duck,馄饨:wontons,油条:youtiao,"
    "豆腐脑:tofu pudding,春卷:spring rolls,凉皮:liangpi,锅贴:potstickers,蛋挞:egg tarts,火锅:hotpot"
)
ALIKE = [
    Pair(f"我喜欢吃{zh}。", f"I am fond of {en}.")
    for zh, en in (food.split(":") for food in FOODS.split(","))
]


def pairs(path: Path) -> list[Pair]:
    return list(read_examples([path], ReadOptions(text_column="zh", answer_column="en")).examples)


def cases(folder: Path) -> Iterator[tuple[str, str, Splits]]:
    """(model, what it is taught, those examples and the ones to score)"""
    dev, news = (
        pairs(folder / "tatoeba-zh-en/dev.tsv"),
        pairs(folder / "open-zh-en/general-dev.tsv"),
    )
    news = [pair for pair in news if 15 < len(pair.text) < 40][:TAUGHT]
    for what, taught in (("very alike", ALIKE), ("news and questions", news)):
        yield "zh-en", what, Splits(taught, dev)
        yield (
            "en-zh",
            what,
            Splits(*([Pair(p.target, p.text) for p in part] for part in (taught, dev))),
        )
    for name, file in (("intent-zh", "massive-zh/dev.jsonl"), ("ner-zh", "uner-zh/dev.iob2")):
        examples, model = read_examples([folder / file]).examples, vt.load(name, device="cpu")
        asked = [samples.as_sample(example) for example in examples]
        answers = zip(examples, asked, samples.outputs(model, asked), strict=True)
        wrong = [example for example, sample, output in answers if output != sample.reference]
        taught = wrong[:: len(wrong) // TAUGHT][:TAUGHT]
        yield name, "its mistakes", Splits(taught, [e for e in examples if e not in taught])


def learnt(trainer: Trainer, taught: Sequence[Example]) -> int:
    asked = [samples.as_sample(example) for example in taught]
    outputs = samples.outputs(trainer.learner.model(), asked)
    references = [each.reference for each in asked]
    return forgetting.output_scores(trainer.learner, outputs, references).count(100)


def score(trainer: Trainer) -> float:
    return next(iter(trainer.evaluate().metrics.values()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    print("| Model | Taught | Before | Learned | After | No rehearsal: learned | After |")
    print("| --- | --- | ---: | ---: | ---: | ---: | ---: |")
    for name, what, data in cases(parser.parse_args().data):
        cells = []
        for rehearsal in (None, 0):
            trainer = Trainer(data, Settings(name, rehearsal=rehearsal), "cpu")
            cells += [] if cells else [f"{score(trainer):.1f}"]
            trainer.advance(trainer.plan.steps)
            cells += [str(learnt(trainer, data.train)), f"{score(trainer):.1f}"]
        print(f"| {' | '.join([name, what, *cells])} |", flush=True)


if __name__ == "__main__":
    main()
