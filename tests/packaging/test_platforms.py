"""Every system that is let in has wheels, and the others are told why. Resolved, never run."""

import os
import runpy
import subprocess
import tomllib

import pytest

from tests.support.home import BIN, write_file
from tests.support.resources import CHECKOUT

PROJECT = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
refusal = runpy.run_path(str(CHECKOUT / "scripts/supported.py"))["refusal"]


@pytest.mark.parametrize(
    ("system", "release", "machine", "newest"),
    [
        ("Darwin", "12.0", "x86_64", 12),
        ("Darwin", "12.0", "aarch64", 12),
        ("Darwin", "13.0", "x86_64", 13),
        ("Darwin", "14.0", "aarch64", 13),
        ("Darwin", "15.0", "x86_64", 13),
        ("Darwin", "15.0", "aarch64", 14),
        ("Linux", "2.28", "x86_64", 14),
        ("Linux", "2.28", "aarch64", 14),
    ],
)
def test_the_pins_have_wheels_for_what_is_let_in(system, release, machine, newest):
    assert f"Python 3.11 to 3.{newest}," in refusal(system, release, machine, (3, newest + 1))
    target = f"{machine}-{'apple-darwin' if system == 'Darwin' else 'manylinux_2_28'}"
    extras = PROJECT["optional-dependencies"]
    wanted = PROJECT["dependencies"] + extras["plots"]
    wanted += extras["evals"] * (target != "x86_64-apple-darwin")
    command = [BIN / "uv", "pip", "compile", "-", "-c", CHECKOUT / "constraints.txt"]
    command += ["--only-binary=:all:", "--python-platform", target, "--python-version"]
    options = {"env": os.environ | {"MACOSX_DEPLOYMENT_TARGET": release}, "capture_output": True}
    for minor in (11, newest) if release == "12.0" else (newest,):
        assert refusal(system, release, machine, (3, minor)) == ""
        done = subprocess.run([*command, f"3.{minor}"], input="\n".join(wanted).encode(), **options)
        assert done.returncode == 0, done.stderr.decode()


@pytest.mark.parametrize(
    ("found", "cause"),
    [
        (("Linux", "", "x86_64", (3, 12)), "musl"),
        (("Linux", "2.17", "x86_64", (3, 12)), "has glibc 2.17"),
        (("Linux", "2.36", "armv7l", (3, 12)), "armv7l"),
        (("Linux", "2.36", "x86_64", (3, 9)), "this is 3.9"),
        (("Darwin", "11.7.10", "arm64", (3, 12)), "macOS 12"),
        (("Windows", "", "AMD64", (3, 12)), "WSL"),
    ],
)
def test_a_system_without_wheels_is_told_why(found, cause):
    assert cause in refusal(*found)


def test_an_installer_passes_the_refusal_on(tmp_path):
    write_file(
        tmp_path / "sitecustomize.py", "import platform\nplatform.libc_ver = lambda: ('', '')"
    )
    command = [BIN / "uv", "build", "--wheel", "--out-dir", tmp_path, CHECKOUT]
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (done.returncode != 0, "Ways needs glibc 2.28" in done.stderr) == (True, True)
