import fcntl
import re
import shutil
import subprocess
import tomllib

import pytest

from tests.packaging.user import TOOLS_CACHE, Repository, User, tool
from tests.support.home import BIN
from tests.support.resources import CHECKOUT


@pytest.fixture
def user(tmp_path):
    with User(tmp_path / "home") as scratch:
        yield scratch


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path / "repository")


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """The repository, with an sdist in dist/ and the wheel that is made from it."""
    source = Repository(tmp_path_factory.mktemp("source"))
    for litter in ("notes.txt", "hookclient/__pycache__/a.pyc", "ways/__pycache__/a.pyc"):
        (source.path / litter).parent.mkdir(exist_ok=True)
        (source.path / litter).touch()
    tool(BIN / "uv", "build", cwd=source.path)
    return source


@pytest.fixture(scope="session")
def wheel(built):
    return next(built.path.glob("dist/*.whl"))


@pytest.fixture(scope="session")
def newest_python():
    """The last of the classifiers: from the PATH, else from conda-forge."""
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    version = re.findall(r"Python :: (3\.\d+)", " ".join(project["classifiers"]))[-1]
    found = shutil.which(f"python{version}")
    if found and subprocess.run([found, "-V"], capture_output=True).returncode == 0:
        return found
    prefix = TOOLS_CACHE / f"python-{version}"
    TOOLS_CACHE.mkdir(parents=True, exist_ok=True)
    with (TOOLS_CACHE / "python.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / "bin/python").exists():
            if not shutil.which("micromamba"):
                pytest.skip(f"needs python{version} or micromamba on the PATH")
            channel = "--override-channels", "-c", "conda-forge"
            root = {"MAMBA_ROOT_PREFIX": str(TOOLS_CACHE / "mamba")}
            tool(
                "micromamba", "create", "-y", "-p", prefix, *channel, f"python={version}", env=root
            )
    return prefix / "bin/python"
