import numpy as np
import pytest

import viz_transformer as vt
from tests.models import media_reference as reference
from tests.models import tiny_media as tiny
from viz_transformer.decoding.settings import Settings


@pytest.fixture(scope="module")
def whisper(tmp_path_factory):
    return vt.load(tiny.saved("whisper", tmp_path_factory.mktemp("whisper")), device="cpu")


@pytest.fixture
def encoder_runs(whisper):
    runs = []
    hook = whisper.network.model.encoder.register_forward_hook(lambda *_: runs.append(1))
    yield runs
    hook.remove()


def all_ids(trace):
    stack = trace.stack("cross")
    return [token.id for token in (stack.queries[0], *stack.predicted)]


@pytest.mark.parametrize("seed", range(3))
def test_greedy_and_beam_search_equal_generate(seed):
    network, processor = tiny.build("whisper", seed)
    model, audio = vt.wrap(network, processor), tiny.sound(pitch=200 + 300 * seed)
    greedy, _ = reference.generated(network, processor, audio)
    best, score = reference.generated(network, processor, audio, num_beams=3)
    result = model.decode(audio=audio, beams=3)
    assert all_ids(model.trace(audio=audio)) == greedy
    assert (result.greedy.ids, result.beams[0].ids) == (greedy[4:], best[4:])
    assert result.beams[0].score == pytest.approx(score, abs=1e-4)


@pytest.mark.parametrize(
    "own",
    [
        {"language": "chinese"},
        {"language": "de", "task": "translate"},
        {"task": "transcribe"},
        {"forced_decoder_ids": None},
        {"forced_decoder_ids": [[1, 259], [2, 261], [3, 263]]},
        {"forced_decoder_ids": [[1, 263]], "is_multilingual": False},  # English only
    ],
)
def test_a_checkpoints_own_prompt_is_followed(own):
    network, processor = tiny.build("whisper")
    vars(network.generation_config).update(own)
    expected, _ = reference.generated(network, processor, tiny.sound())
    assert all_ids(vt.wrap(network, processor).trace(audio=tiny.sound())) == expected


@pytest.mark.parametrize("beams", [1, 3])
def test_a_batch_changes_no_transcript(whisper, beams):
    clips = [tiny.sound(0.3 * i, pitch=150 * i) for i in range(1, 6)]
    alone = [whisper.decode(audio=clip, beams=beams).beams[0].text for clip in clips]
    assert len(set(alone)) > 1
    assert whisper.predict(clips, beams) == alone
    assert whisper.predict(clips[0], beams) == alone[:1]


def test_the_sound_is_cut_to_the_clip_but_the_weights_are_not(whisper):
    rate, samples = tiny.sound(0.75)
    samples[: rate // 2] = 0
    trace = whisper.trace(audio=(rate, samples))
    sound, keys = trace.sound, trace.stack("cross").keys
    assert (sound.seconds, sound.positions, sound.spectrogram.shape) == (0.75, 38, (80, 75))
    assert (len(keys), keys[25].seconds, keys[25].label) == (100, 0.5, "0.50s")
    assert np.flatnonzero(sound.spectrogram.max(axis=0) > 0)[0] == pytest.approx(50, abs=1)


def test_a_given_transcript_is_read_after_the_prompt(whisper):
    trace = whisper.trace(audio=tiny.sound(), target="猫")
    predicted = [token.label for token in trace.stack("cross").predicted]
    assert predicted[1:] == [
        *("<|transcribe|>", "<|notimestamps|>", "猫 1/3", "猫 2/3", "猫 3/3", "<|endoftext|>")
    ]
    assert (trace.answer.text, trace.answer.given, len(trace.answer.outcomes)) == ("猫", True, 4)
    assert whisper.decode(audio=tiny.sound(), prefix="hi").greedy.labels[:3] == ("␣", "h", "-i")


def test_the_encoder_runs_once_and_only_when_needed(whisper, encoder_runs):
    audio = tiny.sound(pitch=123)
    contest = whisper.begin_decoding("", Settings(), audio)
    assert not encoder_runs
    contest.loop.finish()
    first = whisper.trace(audio=audio)
    assert len(encoder_runs) == 2
    other = whisper.trace(audio=audio, target="hi")
    assert len(encoder_runs) == 2 and other.attention("encoder") is first.attention("encoder")
    reference.assert_same_attention(*tiny.build("whisper"), other, {"audio": audio})
    whisper.trace(audio=tiny.sound(pitch=124), target="hi")
    whisper.trace(audio=audio, target="hi", ablate=[("encoder", 0, 0)])
    assert len(encoder_runs) == 4


def test_a_wrapped_model_is_heard_anew_after_training():
    network, processor = tiny.build("whisper")
    model, given = vt.wrap(network, processor), {"audio": tiny.sound(), "target": "hi"}
    traces = [model.trace(**given)]
    network.model.encoder.conv1.weight.data *= 2
    traces.append(model.trace(**given))
    reference.assert_same_attention(network, processor, traces[1], given)


def test_silence_and_a_long_clip_are_pointed_out(whisper):
    silence = (16_000, np.zeros(8000, np.int16))
    for result in (whisper.trace(audio=silence), whisper.decode(audio=silence)):
        assert result.notes[0].key == "media.silent"
    with pytest.raises(vt.InputError, match="longer than 2 seconds"):
        whisper.trace(audio=tiny.sound(2.5))


@pytest.mark.parametrize("language", ["zh", "German", "<|en|>"])
def test_a_language_that_is_given_replaces_the_guess(whisper, language):
    expected, _ = reference.generated(*tiny.build("whisper"), tiny.sound(), language=language)
    guessed, told = all_ids(whisper.trace(audio=tiny.sound())), whisper.in_language(language)
    assert all_ids(told.trace(audio=tiny.sound())) == expected
    assert told.decode(audio=tiny.sound()).greedy.ids == expected[4:]
    assert all_ids(whisper.trace(audio=tiny.sound())) == guessed


def test_a_language_that_cannot_be_given(whisper, translator):
    for model, sentence in ((whisper, "does not support"), (translator, "no spoken language")):
        with pytest.raises(vt.InputError, match=sentence):
            model.in_language("Elvish")
