"""The Decoding page's parameters, and the search that they lead to."""

import re
import time
import weakref
from dataclasses import dataclass, replace
from functools import cached_property

from viz_transformer.decoding.base import Candidate
from viz_transformer.decoding.comparison import divergence_step
from viz_transformer.decoding.result import Decoding
from viz_transformer.decoding.rules import Ids
from viz_transformer.decoding.settings import Settings
from viz_transformer.errors import InputError
from viz_transformer.models.base import Model
from viz_transformer.models.limits import check_text
from viz_transformer.ui.components.blocks import Change
from viz_transformer.ui.context import RequestContext
from viz_transformer.ui.server.jobs import ThreadJob
from viz_transformer.views.builders.decoding import (
    TreeOptions,
    candidates_by_step,
    find_node,
    node_key,
)

TREE_POSITION = ("step", "node", "play")  # these mean nothing in another tree
RESET_TREE: Change = dict.fromkeys(TREE_POSITION)

SEARCH_TIMEOUT = 0.4  # seconds that a request waits for the search before it shows the progress
REPORT_EVERY = 0.2
ABANDON_AFTER = 5.0  # after so long without a request, the user has gone on to another search


@dataclass(frozen=True)
class DecodingParams:
    reference: str = ""
    play: bool = False


@dataclass(frozen=True)
class DecodingState:
    context: RequestContext
    model: Model
    options: DecodingParams
    tree: TreeOptions
    result: Decoding
    running: bool

    @cached_property
    def steps(self) -> list[list[Candidate]]:
        return candidates_by_step(self.result)

    @property
    def step(self) -> int:
        """The one that is explained under the tree."""
        return len(chosen.ids) if (chosen := find_node(self.tree.node, self.steps)) else 1

    @property
    def node(self) -> Candidate:
        return find_node(self.tree.node, self.steps) or self.steps[1][0]

    def select(self, ids: Ids) -> Change:
        """The change that selects this node, and draws the tree far enough to show it."""
        reach = max(self.tree.step, len(ids)) if self.tree.step else None
        return {"node": node_key(ids, self.steps), "step": reach, "play": None}


def read_state(context: RequestContext, model: Model) -> DecodingState:
    options, tree = context.read(DecodingParams), context.read(TreeOptions)
    settings = context.read(Settings)
    if options.reference.strip():
        check_text(options.reference, "reference")
    if forced := forced_ids(context, model):
        settings = replace(settings, prefix=forced)
    result, running = search(context, model, settings)
    page = DecodingState(context, model, options, tree, result, running)
    if running or not result.tree.depth:
        return replace(page, tree=replace(tree, step=None, node=""))
    return with_node(advance(page) if options.play else page)


def forced_ids(context: RequestContext, model: Model) -> Ids:
    """Continuing from a node names tokens by id, since their text might be split differently."""
    forced = context.parameters.get("forced", "")
    if not re.fullmatch(r"([0-9]{1,9}(\.[0-9]{1,9})*)?", forced):
        raise InputError("decoding.bad_forced", "forced", value=forced[:40])
    return model.generator.checked_ids(
        [int(token) for token in forced.split(".") if token], "forced"
    )


def search(context: RequestContext, model: Model, settings: Settings) -> tuple[Decoding, bool]:
    """The result, or what there is of it so far; and whether the search is running."""
    server, text, audio = context.server, context.text, context.media_file
    key = ("decoding", weakref.ref(model), text, audio and audio.id, settings)
    own_key = (key, context.visitor)  # results are shared, but only its starter may stop a search
    if finished := server.derived.get(key):
        return finished, False
    # Checks the input, and computes nothing yet.
    session = model.begin_decoding(text, settings, **context.media_inputs())

    def work(job: ThreadJob[Decoding]) -> Decoding:
        reported = time.monotonic()
        while not session.loop.done:
            session.loop.step()
            if job.stopped or time.monotonic() - reported > REPORT_EVERY:
                job.report(session.result())
                reported = time.monotonic()
        return session.result()

    before_first_step, restart = session.result(), context.action == "restart"
    job = context.start_job(own_key, work, restart=restart, max_idle=ABANDON_AFTER)
    if context.action == "stop":
        job.stop()
    status = job.poll(SEARCH_TIMEOUT)
    if result := status.result():
        server.derived.get_or_compute(key, lambda: result)
        server.jobs.forget(own_key)
        return result, False
    return status.progress or before_first_step, status.running


def advance(page: DecodingState) -> DecodingState:
    """While playing, each request goes one step further, and the page asks for the next."""
    depth = page.result.tree.depth
    step = 1 if page.tree.step is None else min(page.tree.step + 1, depth)
    options = replace(page.options, play=step < depth)
    page.context.update_address(step=step, node=None)
    if not options.play:  # never set it: the user may have paused while this request was under way
        page.context.update_address(play=None)
    return replace(page, options=options, tree=replace(page.tree, step=step, node=""))


def with_node(page: DecodingState) -> DecodingState:
    """By default, the best beam's node at this step, or where it leaves greedy search."""
    result, tree = page.result, page.tree
    last = min(tree.step or result.tree.depth, result.tree.depth)
    chosen = find_node(tree.node, page.steps)
    if chosen and len(chosen.ids) <= last:
        return page
    best = result.beams[0]
    step = last if tree.step else min(result.tree.forced + 1, last)
    if not tree.step and result.done and best.ids != result.greedy.ids:
        step = divergence_step(result.greedy, best)
    key = node_key(tuple(best.ids[:step]), page.steps) if step <= len(best.ids) else ""
    return replace(page, tree=replace(tree, node=key or f"{step}.0"))
