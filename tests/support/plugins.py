"""A Claude Code plugin with skills, and a routing matrix."""

import json

from tests.support.home import write_file


def write_skill(plugin, name, description=None, body=None):
    text = f"---\nname: {name}\ndescription: {description or f'Use when {name} is needed'}\n---\n"
    return write_file(plugin / f"skills/{name}/SKILL.md", f"{text}{body or f'BODY OF {name}.'}\n")


def write_plugin(folder, *skills):
    write_file(folder / ".claude-plugin/plugin.json", json.dumps({"name": "kit"}))
    for name in skills:
        write_skill(folder, name)
    return folder


def write_matrix(path, *rows):
    return write_file(path, "".join("\t".join(row) + "\n" for row in rows))


def read_table(path):
    return [tuple(line.split("\t")) for line in path.read_text().splitlines()]
