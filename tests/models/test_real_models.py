"""The catalog's models as published, against transformers alone."""

import numpy as np
import pytest

from tests.models import tiny
from tests.models.test_tokens import TEXTS, assert_readable
from viz_transformer.models import catalog, loading

# name → the answer to its first example
QUICK = {"gpt2": "Mary", "t5-small": "Ich habe das Buch gelesen."}
SLOW = {
    "bert-base-uncased": "paris",
    "bert-base-chinese": "北",
    "SmolLM2-135M-Instruct": None,
    "distilbert-base-uncased-finetuned-sst-2-english": "POSITIVE",
    "bert-base-NER": "Marie Curie (PER), Warsaw (LOC), University of Paris (ORG)",
    "distilbert-base-cased-distilled-squad": "Warsaw",
    "roberta-base": "Paris",
}


@pytest.mark.parametrize("name", [*QUICK, *(pytest.param(n, marks=pytest.mark.slow) for n in SLOW)])
def test_weights_answers_and_tokens(name, hub_model):
    model = hub_model(name)
    folder = loading.local_folder(name)
    eager = type(model.network).from_pretrained(
        folder, attn_implementation="eager", dtype="float32"
    )
    examples = catalog.examples_for(name, model.info.task)
    traces = [model.trace(example.text, pair=example.pair) for example in examples]
    if expected := (QUICK | SLOW)[name]:
        assert traces[0].answer.text == expected
    for trace in traces:
        inputs = {"input_ids": tiny.ids_of(trace.stack(trace.stacks[0]).keys)}
        if trace.pair:
            text = trace.text.replace("[MASK]", model.info.mask_token)
            inputs = model.processor.tokenizer(text, trace.pair, return_tensors="pt")
        for stack, weights in tiny.eager_attention(eager, inputs, trace).items():
            np.testing.assert_allclose(trace.attention(stack), weights, atol=1e-5, rtol=0)
    for text in TEXTS:
        tokens = model.processor.tokenize(text)
        assert_readable(tokens)
        assert "".join(token.text for token in tokens) == text
    if entry := catalog.find(name):
        needed = {file.name: file.stat().st_size for file in folder.iterdir()}
        assert sum(needed.values()) == pytest.approx(entry.download_bytes, rel=0.02)
