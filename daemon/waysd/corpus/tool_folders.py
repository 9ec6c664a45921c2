"""Where other tools keep their guidance. `install` looks there, and need not load a parser."""

import glob
from pathlib import Path

# The value that switches each on under `imports`, and its files.
KINDS = {
    "skills": "*/SKILL.md",
    "claude-rules": "**/*.md",
    "cursor": "**/*.mdc",
    "copilot": "**/*.instructions.md",
}
HOOKIFY = ".claude/hookify.*.local.md"
CLAUDES_OWN = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
INSTRUCTIONS = (*CLAUDES_OWN, "AGENTS.md", "GEMINI.md")
OWN_SKILLS = ("ways-tests", "ways-rule", "ways")


def folders(project: str, claude_dir: str) -> list[tuple[str, str]]:
    """(kind, folder), highest first: a personal skill wins, and a project's rule."""
    own = [
        ("skills", f"{project}/.claude/skills"),
        ("claude-rules", f"{project}/.claude/rules"),
        ("cursor", f"{project}/.cursor/rules"),
        ("copilot", f"{project}/.github/instructions"),
    ]
    personal_rules = ("claude-rules", f"{claude_dir}/rules")
    return [("skills", f"{claude_dir}/skills"), *(own if project else []), personal_rules]


def hookify_files(project: str) -> list[str]:
    return sorted(f"{project}/{name}" for name in glob.glob(HOOKIFY, root_dir=project))


def instruction_files(folder: str) -> list[str]:
    return [path for name in INSTRUCTIONS if Path(path := f"{folder}/{name}").is_file()]


def count_files(project: str, claude_dir: str) -> dict[str, int]:
    """Only the kinds that are there."""
    found: dict[str, set[Path]] = {kind: set() for kind in KINDS}
    for kind, folder in folders(project, claude_dir):
        found[kind].update(Path(folder).glob(KINDS[kind]))
    found["skills"] = {file for file in found["skills"] if file.parent.name not in OWN_SKILLS}
    found["copilot"].update(Path(project).glob(".github/copilot-instructions.md"))
    found["hookify"] = set(map(Path, hookify_files(project) if project else ()))
    found["claude-md"] = set(map(Path, instruction_files(project) if project else ()))
    return {kind: len(files) for kind, files in found.items() if files}
