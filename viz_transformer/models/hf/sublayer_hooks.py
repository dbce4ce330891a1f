"""The hook points around attention in a transformers network: embeddings, residual stream and MLP.

They are torch hooks on a shallow copy of the network, made for one call and only if some hook
wants them. The network itself stays plain, so an ordinary trace or decoding pays nothing.
"""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

from torch import Tensor, nn

from viz_transformer.models.architecture import StackArchitecture
from viz_transformer.models.hf.layouts import FamilyLayout, Sublayer
from viz_transformer.nn.attention import project_each_head
from viz_transformer.nn.hooks import HookPoint, has_hooks, is_requested

NAMES = frozenset(
    {
        *("embeddings", "token_types", "positions", "attention_input", "joined", "head_results"),
        *("attention_output", "after_attention", "feed_forward_input", "feed_forward_gate"),
        *("feed_forward_up", "feed_forward_hidden", "feed_forward_output"),
    }
)

Change = Callable[[Tensor], Tensor]


@dataclass(frozen=True)
class HookedStack:
    """An encoder or a decoder, with paths from the whole network."""

    name: str
    path: str
    layer_paths: tuple[str, ...]
    has_cross_attention: bool
    layout: FamilyLayout
    architecture: StackArchitecture


def hooked_stacks(network: nn.Module) -> tuple[HookedStack, ...]:
    """What the check at load left on the network. Nothing, if its family has no layout."""
    return getattr(network, "hooked_stacks", ())


def with_sublayer_hooks(network: Any) -> Any:
    """The network to run under the hooks that are now active."""
    if not hooked_stacks(network) or not has_hooks(NAMES):
        return network
    copied = NetworkCopy(network)
    for stack in hooked_stacks(network):
        hook_embeddings(copied, stack)
        for index in range(len(stack.layer_paths)):
            hook_layer(copied, stack, index)
    return copied.root


def child_name(module: nn.Module, part: str) -> str:
    return list(module._modules)[-1] if part == "-1" else part


def find(module: Any, path: str) -> Any:
    """`get_submodule`, but None for a path that leads nowhere, and -1 for the last of a list."""
    for part in path.split("."):
        module = None if module is None else module._modules.get(child_name(module, part))
    return module


class NetworkCopy:
    """Copy on write: only the modules on the way to a hook are copied, and never their weights."""

    def __init__(self, network: nn.Module) -> None:
        self.copies: set[nn.Module] = set()
        self.root = self.copy_of(network)

    def copy_of(self, module: nn.Module) -> nn.Module:
        """A module keeps its children and its hooks in dictionaries, so the copy gets its own."""
        if module not in self.copies:
            module = copy.copy(module)
            tables = {name: v for name, v in vars(module).items() if isinstance(v, dict)}
            vars(module).update({name: table.copy() for name, table in tables.items()})
            self.copies.add(module)
        return module

    def at(self, path: str) -> Any:
        module: Any = self.root
        for part in filter(None, path.split(".")):
            name = child_name(module, part)
            module._modules[name] = self.copy_of(module._modules[name])
            module = module._modules[name]
        return module

    def before(self, path: str, change: Change) -> None:
        def change_input(_: nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
            if args:
                return (change(args[0]), *args[1:]), kwargs
            return args, kwargs | {"hidden_states": change(kwargs["hidden_states"])}

        self.at(path).register_forward_pre_hook(change_input, with_kwargs=True)

    def after(self, path: str, change: Change, prepend: bool = False) -> None:
        def change_output(_: nn.Module, args: Any, output: Any) -> Any:
            if isinstance(output, Tensor):
                return change(output)
            return change(output[0]), *output[1:]

        self.at(path).register_forward_hook(change_output, prepend=prepend)


def hook_embeddings(network: NetworkCopy, stack: HookedStack) -> None:
    hook, module = HookPoint(stack.name), network.at(stack.path)
    # Marian scales the table's output afterwards. We do it first, to show what `nn` shows.
    scale = vars(module).get("embed_scale", 1.0)
    module.embed_scale = 1.0

    def hook_table(name: str, vectors: Tensor) -> Tensor:
        vectors = vectors * scale if name == "embeddings" and scale != 1 else vectors
        return hook(name, vectors if vectors.dim() == 3 else vectors[None])

    for name in ("embeddings", "token_types", "positions"):
        if find(module, path := getattr(stack.layout, name)) is not None:
            network.after(f"{stack.path}.{path}", partial(hook_table, name))


def sublayers(stack: HookedStack, index: int) -> list[tuple[str, HookPoint, Sublayer]]:
    """The kind of each sublayer of one layer, in order, with its hook point and its paths."""
    layout, hook = stack.layout, HookPoint(stack.name, index)
    found = [("attention", hook, layout.attention), ("feed_forward", hook, layout.feed_forward)]
    if stack.has_cross_attention and layout.cross_attention:
        found.insert(1, ("attention", HookPoint("cross", index), layout.cross_attention))
    return found


def hook_layer(network: NetworkCopy, stack: HookedStack, index: int) -> None:
    layer, layout, architecture = stack.layer_paths[index], stack.layout, stack.architecture
    parts, stream = sublayers(stack, index), ResidualStream()
    for kind, hook, paths in parts:
        last = f"{layer}.{paths.last}"
        network.before(f"{layer}.{paths.first}", partial(hook, f"{kind}_input"))
        if kind == "attention":
            hook_output_projection(network, last, hook, architecture.heads)
        else:
            network.before(last, partial(hook, "feed_forward_hidden"))
        network.after(last, partial(stream.keep_output, partial(hook, f"{kind}_output")))
    if architecture.gated:
        network.after(f"{layer}.{layout.gate_activation}", partial(hook, "feed_forward_gate"))
        network.after(f"{layer}.{layout.w_up}", partial(hook, "feed_forward_up"))
    if architecture.parallel:
        return  # nothing lies between attention and the MLP
    for (_, hook, paths), (_, _, following) in pairwise(parts):
        after_attention = partial(hook, "after_attention")
        if layout.pre_norm:
            network.before(f"{layer}.{following.norm}", partial(stream.change, after_attention))
        else:
            network.after(f"{layer}.{paths.norm}", after_attention)
    if layout.pre_norm:
        network.after(layer, stream.finish, prepend=True)  # before the layer's own `output` point


def hook_output_projection(network: NetworkCopy, path: str, hook: HookPoint, heads: int) -> None:
    w_o = find(network.root, path)
    network.before(path, partial(hook, "joined"))
    if is_requested("head_results"):
        network.at(path).forward = lambda joined: project_each_head(w_o, joined, heads, hook)


class ResidualStream:
    """Lets a hook replace the residual stream in the middle of a pre-norm layer.

    Such a layer holds the stream in a local variable, and a torch hook reaches only the copy that
    goes to the next norm. So once a hook has replaced it, we redo the layer's remaining sums.
    """

    def __init__(self) -> None:
        self.replaced: Tensor | None = None
        self.sublayer_output: Tensor

    def keep_output(self, hook: Change, output: Tensor) -> Tensor:
        self.sublayer_output = hook(output)
        return self.sublayer_output

    def current(self, original: Tensor) -> Tensor:
        return original if self.replaced is None else self.replaced + self.sublayer_output

    def change(self, hook: Change, original: Tensor) -> Tensor:
        stream = hook(self.current(original))
        self.replaced = None if stream is original else stream
        return stream

    def finish(self, original: Tensor) -> Tensor:
        stream, self.replaced = self.current(original), None
        return stream
