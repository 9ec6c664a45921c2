"""Newer code has a higher version, however it was fetched."""

import os
import runpy
import shutil
import subprocess
import sys

import pytest
from packaging.version import Version

from hookclient import SERIES
from tests.support.resources import CHECKOUT

NOON = 1_798_545_600


def git(folder, *arguments, at=NOON):
    who = "-c", "user.name=test", "-c", "user.email=test@example.com"
    env = os.environ | {"GIT_COMMITTER_DATE": f"{at} +0900"}
    subprocess.run(["git", *who, *arguments], cwd=folder, env=env, check=True, capture_output=True)


def version_of(folder):
    return runpy.run_path(str(folder / "scripts/version.py"))["derive"]()


@pytest.fixture
def source(tmp_path):
    folder = tmp_path / "source"
    for name in ("scripts/version.py", "hookclient/__init__.py", ".gitattributes"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(CHECKOUT / name, folder / name)
    git(folder, "init")
    git(folder, "add", ".")
    git(folder, "commit", "-m", "first")
    return folder


def test_every_commit_is_an_upgrade_whatever_the_clock(source):
    versions = [Version("0.2.0"), Version(SERIES), Version(version_of(source))]
    for at in (NOON, NOON - 3600, NOON + 1, NOON + 86_400 * 40):
        git(source, "commit", "--allow-empty", "-m", "next", at=at)
        versions.append(Version(version_of(source)))
    assert versions == sorted(set(versions))


def test_a_shallow_clone_and_an_archive_have_the_version_of_their_commit(source, tmp_path):
    git(source, "commit", "--allow-empty", "-m", "next", at=NOON + 1)
    git(tmp_path, "clone", "--depth=1", source.as_uri(), "shallow")
    git(source, "archive", "-o", tmp_path / "archive.zip", "HEAD")
    shutil.unpack_archive(tmp_path / "archive.zip", tmp_path / "unpacked")
    found = {version_of(tmp_path / name) for name in ("source", "shallow", "unpacked")}
    assert found == {f"{SERIES}.20261229120001"}


def test_a_bare_copy_goes_by_its_files_even_inside_another_repository(source):
    copy = shutil.copytree(source, source / "vendored", ignore=shutil.ignore_patterns(".git"))
    os.utime(copy / "hookclient/__init__.py", (NOON + 5, NOON + 5))
    assert version_of(copy) == f"{SERIES}.20261229120005"


def test_a_stamped_checkout_reports_its_version(source):
    subprocess.run([sys.executable, source / "scripts/version.py"], check=True)
    assert runpy.run_path(str(source / "hookclient/__init__.py"))["__version__"] == version_of(
        source
    )
