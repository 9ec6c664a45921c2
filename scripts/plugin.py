"""Write the generated files of plugin/ again, after a change of series, events, skill or script."""

from pathlib import Path

from waysd.hosts.claude.plugin import SCRIPT, generated_files
from waysd.setup.installer import skill

folder = Path(__file__).resolve().parents[1] / "plugin"
for name, content in generated_files((folder / SCRIPT).read_bytes(), skill.texts(b"waysd")).items():
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
