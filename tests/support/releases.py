"""Installations other than the one under test."""

import shutil
import sys

from tests.support.resources import CHECKOUT
from waysd.hosts.claude import entries


def other_release(folder, version):
    """A second installation with its own interpreter. Returns its hook command."""
    shutil.copytree(CHECKOUT / "hookclient", folder / "lib/hookclient")
    (folder / "lib/hookclient/VERSION").write_text(version)
    (folder / "bin").mkdir()
    (folder / "bin/python").symlink_to(sys.executable)
    (folder / "pyvenv.cfg").write_text(f"home = {sys.base_prefix}/bin\n")
    packages = folder / f"lib/python3.{sys.version_info.minor}/site-packages"
    packages.mkdir(parents=True)
    ours = [path for path in sys.path if path.endswith("site-packages")]
    (packages / "paths.pth").write_text("\n".join([f"{folder}/lib", f"{CHECKOUT}/daemon", *ours]))
    return entries._clients(f"{folder}/bin/python", f"{folder}/lib/hookclient", "--deadline 20")
