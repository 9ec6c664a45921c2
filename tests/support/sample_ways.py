"""A few ways that the tests own, so that editing a bundled way breaks none of them."""

from tests.support.home import Home, write_way


def write_sample_ways(root):
    write_way(
        root,
        "delivery/commits",
        "COMMIT-GUIDANCE: keep each git commit to one change, and say why in the commit message.",
        description="writing git commit messages and making atomic commits",
        vocabulary="commit message amend squash stage staged git",
        pattern=r"\bcommit",
        commands=r"git\ commit",
    )
    write_way(
        root,
        "data/migrations",
        "MIGRATION-GUIDANCE: a database migration that alters a table must be reversible.",
        description="database schema migrations, altering tables and backfilling columns",
        vocabulary="migration database table column alter backfill rollback sql index",
        pattern="migrat|schema",
        files=r"/migrations/.*\.sql$",
    )
    write_way(root, "python", "PYTHON-GUIDANCE: annotate what is public.", files=r"\.(py|ipynb)$")


def sample_home(path):
    home = Home(path)
    home.configure("bundled: false\n")
    write_sample_ways(home.ways)
    return home
