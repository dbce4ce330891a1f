"""The parameters of the address (the URL's query string), which holds all of a page's state."""

from viz_transformer.strings import Language

Value = str | int | float | bool | None

PAGES = (
    *("attention", "steps", "positions", "masks", "decoding"),
    *("explain", "train", "efficiency", "lessons"),
)

APPEARANCE = ("lang", "theme", "__theme", "present")
LESSON = ("lesson", "lesson_step", "reveal")
HEAD = ("stack", "layer", "head")
LANGUAGES = ("source_language", "target_language")  # of a multilingual translation model
# A change in one of these gives the model other tokens.
TEXT_INPUTS = ("text", "pair", "sample", "upload", "language", *LANGUAGES)
INPUT = ("model", *TEXT_INPUTS, "target", "direction")
CARRIED = ("page", *INPUT, *APPEARANCE, *LESSON)  # these follow the user from page to page

# An address may hold other names, which are never shared. A private Space adds `__sign`, and
# JupyterHub a `token`: each lets whoever has it in. A test holds this list to the pages' source.
NAMES = """
__theme ablation activations against all_classes answer answer_column back_translations base
batch_size beams bertviz bias_head block boost by_bucket by_d_model causal chosen click clip
column contains corrupt data decision descending direction E edit encoding example examples
first_row follow follow_id forced form head head_score header heads hide key keys label
label_names label_smoothing labelled lang language layer layers leaders learning_rate length
length_penalty lesson lesson_step longest lora marked mask matrix max_new_tokens method mistake
model model_b moment n name no_repeat_ngram node norms numbers off order others output over
overlay P pads page pair pair_column part play point position predicted_class prefix present probe
probe_pair probe_target pruned query reach reference rehearsal remove renormalise reveal rollout
run sample scheme score_head score_layer score_stack seed sentence sheet slow smoothing sort
source_language span stack start start_token step steps strokes target target_language task
temperature text text_b text_column theme tokens top_k top_p true_class twin unknown_rate unscaled
upload view W_1 W_2 W_K W_O W_Q W_V warmup_steps weight width without word words
"""
KNOWN = frozenset(NAMES.split())


def interface_language(tag: str) -> Language:
    """For the `lang` parameter, or a browser's language tag such as zh-CN."""
    return "zh" if tag.lower().startswith("zh") else "en"
