"""The card that offers to download a model, and then shows the progress."""

import math

from viz_transformer.errors import InputError
from viz_transformer.models import catalog
from viz_transformer.models.loading import download
from viz_transformer.strings import Message
from viz_transformer.ui.components.blocks import Block, Button, Group, Paragraph, Progress
from viz_transformer.ui.context import RequestContext
from viz_transformer.ui.server.jobs import ThreadJob


def download_card(context: RequestContext, name: str) -> Block:
    def work(job: ThreadJob[None]) -> None:
        download(name, lambda done, total: job.report((done, total)))

    jobs, key = context.server.jobs, ("download", name)  # shared: one download serves everyone
    job = jobs.find(key)
    if context.action == f"download {name}":
        job = jobs.start(key, work, restart=True, max_idle=math.inf)
        job.starter = job.starter or context.visitor
    may_cancel = job is not None and (context.is_owner or job.starter == context.visitor)
    if may_cancel and context.action == f"cancel {name}":
        jobs.forget(key)
        job = None
    card: list[Block] = [Paragraph(name, "large")]
    if entry := catalog.find(name):
        card.append(Paragraph(entry.description))
    status = job.poll() if job else None
    if status and isinstance(status.error, InputError):
        card.append(Paragraph(status.error.message, "error"))
    elif status:
        if not status.running:
            status.result()  # raises any other error
            jobs.forget(key)  # it ended during this very request, and the next poll loads the model
        cancel = Button(Message("app.cancel_download"), action=f"cancel {name}")
        row = [progress_bar(*status.progress or (0, 0)), cancel if may_cancel else None]
        return Group("card", [*card, Group("row", row)])
    size = entry.download_bytes if entry else 0
    label = Message("app.download_sized", megabytes=size / 1e6) if size else Message("app.download")
    card.append(Paragraph(Message("app.not_downloaded"), "hint"))
    return Group("card", [*card, Button(label, action=f"download {name}", style="primary")])


def progress_bar(done: int, total: int) -> Block:
    if not total:
        return Progress(Message("app.contacting_hub"))
    return Progress(Message("app.downloading", done=done / 1e6, total=total / 1e6), done / total)
