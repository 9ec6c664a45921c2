"""Waiting for an index in a command's own process."""

from hookclient.errors import UserError
from hookclient.progress import indexing_bar
from waysd.library.workspace import Workspace

_UNANNOUNCED_SECONDS = 2.0


def wait_until_indexed(workspace: Workspace) -> None:
    workspace.wait_for_index(_UNANNOUNCED_SECONDS, even_if_slow=True)
    if not (workspace.is_indexed or workspace.faults):
        with indexing_bar() as update:
            while not (workspace.is_indexed or workspace.faults):
                jobs = workspace.jobs
                update(sum(job.embedded for job in jobs), sum(job.total for job in jobs))
                workspace.wait_for_index(0.2, even_if_slow=True)
    if fault := next(iter(workspace.faults), None):
        raise UserError(f"ways cannot be scored: {fault.reason}; {fault.remedy}")
