"""The table of where each family keeps its embeddings, norms, projections and MLP.

To give another family all hook points, add its model type to `LAYOUTS`. `layout_check` tests the
row on each model as it loads. A path that a model lacks counts as a part that it doesn't have.
"""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple


class Sublayer(NamedTuple):
    """Paths from the layer."""

    first: str  # the module that reads the sublayer's input
    last: str  # the projection that gives its output: W_O, or the MLP's W_2
    norm: str


@dataclass(frozen=True)
class FamilyLayout:
    pre_norm: bool
    position_scheme: Literal["learned", "rotary", "relative"]  # a table may also be sinusoidal
    activation: str  # the config's field that names it

    # Paths from the layer
    attention: Sublayer
    feed_forward: Sublayer
    w_1: str = ""  # in an MLP without a gate
    w_gate: str = ""
    gate_activation: str = ""
    w_up: str = ""
    cross_attention: Sublayer | None = None

    # Paths from the encoder or decoder
    embeddings: str = "embed_tokens"
    token_types: str = ""
    positions: str = ""
    embedding_norm: str = ""
    final_norm: str = ""


BERT = FamilyLayout(
    pre_norm=False,
    position_scheme="learned",
    activation="hidden_act",
    attention=Sublayer("attention.self", "attention.output.dense", "attention.output.LayerNorm"),
    cross_attention=Sublayer(
        "crossattention.self", "crossattention.output.dense", "crossattention.output.LayerNorm"
    ),
    feed_forward=Sublayer("intermediate", "output.dense", "output.LayerNorm"),
    w_1="intermediate.dense",
    embeddings="embeddings.word_embeddings",
    token_types="embeddings.token_type_embeddings",
    positions="embeddings.position_embeddings",
    embedding_norm="embeddings.LayerNorm",
)
DISTILBERT = replace(
    BERT,
    activation="activation",
    attention=Sublayer("attention", "attention.out_lin", "sa_layer_norm"),
    feed_forward=Sublayer("ffn", "ffn.lin2", "output_layer_norm"),
    w_1="ffn.lin1",
)
GPT2 = FamilyLayout(
    pre_norm=True,
    position_scheme="learned",
    activation="activation_function",
    attention=Sublayer("attn", "attn.c_proj", "ln_1"),
    feed_forward=Sublayer("mlp", "mlp.c_proj", "ln_2"),
    w_1="mlp.c_fc",
    embeddings="wte",
    positions="wpe",
    final_norm="ln_f",
)
GPT_NEOX = FamilyLayout(
    pre_norm=True,
    position_scheme="rotary",
    activation="hidden_act",
    attention=Sublayer("attention", "attention.dense", "input_layernorm"),
    feed_forward=Sublayer("mlp", "mlp.dense_4h_to_h", "post_attention_layernorm"),
    w_1="mlp.dense_h_to_4h",
    embeddings="embed_in",
    final_norm="final_layer_norm",
)
LLAMA = FamilyLayout(
    pre_norm=True,
    position_scheme="rotary",
    activation="hidden_act",
    attention=Sublayer("self_attn", "self_attn.o_proj", "input_layernorm"),
    feed_forward=Sublayer("mlp", "mlp.down_proj", "post_attention_layernorm"),
    w_gate="mlp.gate_proj",
    gate_activation="mlp.act_fn",
    w_up="mlp.up_proj",
    final_norm="norm",
)
T5 = FamilyLayout(
    pre_norm=True,
    position_scheme="relative",
    activation="dense_act_fn",
    attention=Sublayer("layer.0.SelfAttention", "layer.0.SelfAttention.o", "layer.0.layer_norm"),
    cross_attention=Sublayer(
        "layer.1.EncDecAttention", "layer.1.EncDecAttention.o", "layer.1.layer_norm"
    ),
    feed_forward=Sublayer(
        "layer.-1.DenseReluDense", "layer.-1.DenseReluDense.wo", "layer.-1.layer_norm"
    ),
    w_1="layer.-1.DenseReluDense.wi",  # the first T5; later ones, such as Flan-T5, have a gate
    w_gate="layer.-1.DenseReluDense.wi_0",
    gate_activation="layer.-1.DenseReluDense.act",
    w_up="layer.-1.DenseReluDense.wi_1",
    final_norm="final_layer_norm",
)
BART = FamilyLayout(
    pre_norm=False,
    position_scheme="learned",
    activation="activation_function",
    attention=Sublayer("self_attn", "self_attn.out_proj", "self_attn_layer_norm"),
    cross_attention=Sublayer("encoder_attn", "encoder_attn.out_proj", "encoder_attn_layer_norm"),
    feed_forward=Sublayer("fc1", "fc2", "final_layer_norm"),
    w_1="fc1",
    positions="embed_positions",
    embedding_norm="layernorm_embedding",
)
MBART = replace(BART, pre_norm=True, final_norm="layer_norm")

# transformers' model type → its layout
LAYOUTS = {
    **dict.fromkeys(("bert", "roberta", "xlm-roberta", "camembert", "electra"), BERT),
    **dict.fromkeys(("llama", "mistral", "qwen2", "qwen3", "qwen2_5_vl_text"), LLAMA),
    **dict.fromkeys(("t5", "mt5"), T5),
    **dict.fromkeys(("bart", "marian"), BART),
    **dict.fromkeys(("mbart", "m2m_100", "pegasus"), MBART),
    "distilbert": DISTILBERT,
    "gpt2": GPT2,
    "gpt_neox": GPT_NEOX,
}
