"""English to German on Multi30k, in the shape of a published baseline. It wants a GPU.

    python benchmarks/multi30k.py FOLDER [--model TRAINED]

FOLDER holds the data that multi30k.toml names. With --model, nothing is trained. The recipe has
not yet been run to its end, so its settings are untuned.
"""

import argparse
from pathlib import Path

from sacrebleu.metrics import BLEU

import viz_transformer as vt
from viz_transformer.training.loop import Trainer
from viz_transformer.training.recipes import Recipe

PUBLISHED = 41.02  # LividWo/Revisit-MMT, text only, test2016, beam 5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", help="a run or folder that was trained from multi30k.toml")
    arguments = parser.parse_args()
    recipe = Recipe.from_file(Path(__file__).with_suffix(".toml"))
    if arguments.model:
        model = vt.load(arguments.model)
    else:
        trainer = Trainer(recipe.read(arguments.folder), recipe.settings)
        trainer.advance(trainer.plan.steps)
        model = trainer.learner.model()
    pairs = recipe.examples(recipe.data.test, arguments.folder)
    written = model.predict([pair.text for pair in pairs], beams=5)
    # The data is tokenized already, and the published score is on those tokens.
    bleu = BLEU(tokenize="none", force=True).corpus_score(written, [[p.target for p in pairs]])
    print("| model | BLEU |\n| --- | ---: |")
    print(f"| ours, {model.info.nbytes / 4e6:.1f}M parameters | {bleu.score:.2f} |")
    print(f"| published | {PUBLISHED} |")


if __name__ == "__main__":
    main()
