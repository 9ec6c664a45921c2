"""The peer ways with their translations."""

import json
from dataclasses import replace

from tests.support import resources
from waysd.corpus import roots
from waysd.corpus.way import Root


def translated_peer_ways():
    corpus = roots.merge([roots.scan_root(Root("extra", str(resources.PEER_WAYS)))])
    return [replace(way, locales=_locales(way.id)) for way in corpus.ways.values() if way.alias]


def _locales(way_id):
    sidecars = (resources.PEER_LOCALES / way_id).glob("*.locales.jsonl")
    rows = [json.loads(line) for path in sidecars for line in path.read_bytes().splitlines()]
    return tuple((row["lang"], f"{row['description']} {row['vocabulary']}") for row in rows)
