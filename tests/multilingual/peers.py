"""The peer ways with their translations."""

import shutil

from tests.support import resources


def copy_translated_peer_ways(folder):
    for source in (resources.PEER_WAYS, resources.PEER_LOCALES):
        for path in (path for path in source.rglob("*") if path.is_file()):
            target = folder / path.relative_to(source)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, target)
    return folder
