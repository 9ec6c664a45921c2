"""A team with jargon of its own, which the sample ways know nothing of."""

import itertools

COMMITS, MIGRATIONS = "delivery/commits", "data/migrations"
THINGS = ["login", "search", "billing", "export", "upload", "profile", "cart", "inbox"]
NEEDS = {
    "checkpoint the {} work": [COMMITS],
    "time to checkpoint {}": [COMMITS],
    "ok, checkpoint what we have on {}": [COMMITS],
    "add a database migration for the {} table": [MIGRATIONS],
    "validate the {} form against its JSON schema": [],
    "make the {} button blue": [],
}
ROWS = [
    {"prompt": template.format(thing), "must": must, "ok": [], "source": thing}
    for thing, (template, must) in itertools.product(THINGS, NEEDS.items())
]
UNSEEN = "checkpoint the dashboard changes"
