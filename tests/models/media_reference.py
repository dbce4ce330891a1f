"""What transformers itself computes for a photo or a clip, with none of our code in between."""

import numpy as np
import torch


def arguments(processor, trace, given):
    if "audio" in given:
        rate, samples = given["audio"]
        features = processor.feature_extractor(samples, sampling_rate=rate, return_tensors="pt")
        read = [token.id for token in trace.stack("decoder").queries]
        return {**features, "decoder_input_ids": torch.tensor([read])}
    images = getattr(processor, "image_processor", processor)
    made = dict(images(given["image"], return_tensors="pt"))
    if "text" in given:
        caption = given.get("target") or trace.answer.text
        made |= processor.tokenizer([caption], return_tensors="pt")
    return made


@torch.no_grad()
def eager_attention(network, processor, trace, given):
    output = network(**arguments(processor, trace, given), output_attentions=True)
    if "text" in given:
        return {s: output[f"{s}_model_output"].attentions for s in ("vision", "text")}
    if network.config.is_encoder_decoder:
        return {s: output[f"{s}_attentions"] for s in ("encoder", "decoder", "cross")}
    return {"encoder": output.attentions}


def assert_same_attention(network, processor, trace, given):
    expected = eager_attention(network, processor, trace, given)
    assert trace.stacks == tuple(expected)
    for name, layers in expected.items():
        stack = trace.stack(name)
        assert stack.weights.shape[2:] == (len(stack.queries), len(stack.keys))
        for ours, theirs in zip(stack.weights, layers, strict=True):
            assert ours.shape == theirs[0].shape
            assert np.abs(ours - theirs[0].numpy()).max() <= 1e-5, name


@torch.no_grad()
def generated(network, processor, audio, **settings):
    """(the prompt and the output as ids, the best beam's score if there is one)"""
    rate, samples = audio
    features = processor.feature_extractor(samples, sampling_rate=rate, return_tensors="pt")
    output = network.generate(
        features["input_features"], return_dict_in_generate=True, output_scores=True, **settings
    )
    scores = getattr(output, "sequences_scores", None)
    return output.sequences[0].tolist(), None if scores is None else scores[0].item()


@torch.no_grad()
def assert_same_boxes(network, processor, trace, image):
    output = network(**processor(image, return_tensors="pt"))
    [found] = processor.post_process_object_detection(output, target_sizes=[image.size[::-1]])
    ours = sorted(trace.answer.outcomes, key=lambda outcome: outcome.query)
    assert ours
    assert [o.text for o in ours] == [network.config.id2label[i] for i in found["labels"].tolist()]
    np.testing.assert_allclose([o.probability for o in ours], found["scores"], atol=1e-5)
    boxes = np.array([o.box for o in ours]) * (image.size * 2)
    np.testing.assert_allclose(boxes, found["boxes"], atol=0.01)
