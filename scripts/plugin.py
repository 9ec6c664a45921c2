"""Write the generated files of plugin/ again, after a change of version, events or skill."""

from pathlib import Path

from hookclient.installer.plugin import generated_files

for name, content in generated_files().items():
    path = Path(__file__).resolve().parents[1] / "plugin" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
