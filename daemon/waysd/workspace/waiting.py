"""Waiting for an index on a command's behalf."""

from waysd.base.errors import UserError
from waysd.base.progress import indexing_bar
from waysd.workspace.workspace import Workspace

_UNANNOUNCED_SECONDS = 2.0


def indexing_progress(workspace: Workspace, seconds: float = 0.2) -> tuple[int, int] | None:
    """After waiting that long at most: the texts embedded and their total, or None once done."""
    workspace.wait_for_index(seconds, even_if_slow=True)
    if fault := next(iter(workspace.faults), None):
        raise UserError(f"ways cannot be scored: {fault.reason}; {fault.remedy}")
    if workspace.is_indexed:
        return None
    return sum(job.embedded for job in workspace.jobs), sum(job.total for job in workspace.jobs)


def wait_until_indexed(workspace: Workspace) -> None:
    if progress := indexing_progress(workspace, _UNANNOUNCED_SECONDS):
        with indexing_bar() as update:
            while progress:
                update(*progress)
                progress = indexing_progress(workspace)
