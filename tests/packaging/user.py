"""Someone who has no checkout and no `make`: only an installer, in a scratch home."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import psutil

from tests.support.home import BIN, Home, guidance
from tests.support.resources import CHECKOUT

ASK, BUNDLED_WAY = "write the commit message for this", "softwaredev/delivery/commits"
TOOLS_CACHE = CHECKOUT / ".cache/packaging"
PYTHON = os.path.realpath(sys.executable)


def tool(*command, **options):
    """Keeps this process's variables, which may say how to reach the package index."""
    env = os.environ | {
        "PIP_CACHE_DIR": str(TOOLS_CACHE / "pip"),
        "PIP_COMPILE": "0",
        "PIP_CONSTRAINT": (CHECKOUT / "constraints.txt").as_uri(),
        "UV_CACHE_DIR": str(TOOLS_CACHE / "uv"),
        "UV_PYTHON_DOWNLOADS": "never",
        **options.pop("env", {}),
    }
    done = subprocess.run([*map(str, command)], env=env, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


class Repository:
    """What git would publish of a source tree."""

    def __init__(self, path):
        self.path, self.url = path, f"git+{path.as_uri()}"
        listed = tool("git", "ls-files", "-z", "-co", "--exclude-standard", cwd=CHECKOUT)
        self.files = [name for name in listed.split("\0") if (CHECKOUT / name).is_file()]
        for name in self.files:
            (path / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, path / name)
        tool("git", "init", "-q", cwd=path)
        self._commit()

    def advance(self):
        """One more commit, which touches no version. Returns the version that it has."""
        with (self.path / "hookclient/paths.py").open("a") as file:
            file.write("# changed\n")
        self._commit()
        return self.version()

    def version(self):
        code = "import runpy; print(runpy.run_path('scripts/version.py')['derive']())"
        return tool(sys.executable, "-c", code, cwd=self.path).strip()

    def _commit(self):
        tool("git", "add", "-A", cwd=self.path)
        who = "-c", "user.name=test", "-c", "user.email=test@example.com"
        tool("git", *who, "commit", "-qm", "Release", cwd=self.path)


class User(Home):
    def __init__(self, path):
        super().__init__(path)
        self.bin = self.path / ".local/bin"
        self.env["PATH"] = f"{self.bin}:{os.defpath}"

    def __exit__(self, *exception):
        super().run("hookclient", "stop")  # the checkout's: the user's may have gone

    def run(self, program, *arguments, **options):
        return super().run(self.bin / program, *arguments, **options)

    def tool(self, *command):
        return tool(*command, cwd=self.path, env={"HOME": str(self.path), "XDG_CACHE_HOME": ""})

    def uv(self, *arguments):
        return self.tool(BIN / "uv", *arguments)

    def pipx(self, *arguments):
        return self.tool(BIN / "pipx", *arguments)

    def make_venv(self, path, *what):
        self.uv("venv", "--python", PYTHON, path)
        self.uv("pip", "install", "--python", path, *what)
        self.bin = path / "bin"

    def reply(self, session=None, prompt=ASK):
        """Through the entry in the settings, with time to spare for a busy machine."""
        command = self.installed_commands()["UserPromptSubmit"]
        payload = (session or self.session()).payload("UserPromptSubmit", prompt=prompt)
        return self.hook(payload, command.replace("--deadline 3", "--deadline 30"))

    def is_guided(self):
        return BUNDLED_WAY in guidance(self.reply())

    def is_guided_in_claude_code(self):
        command = sys.executable, "-m", "tests.packaging.real_session", self.path, ASK
        return BUNDLED_WAY in tool(*command, cwd=CHECKOUT)

    def faults(self):
        """What `doctor` finds, but for the daemon's own notes on calls made while it started."""
        findings = json.loads(self.hookclient("doctor", "--json", expect=None))["findings"]
        return [
            f"{found['message']}: {found['remedy']}"
            for found in findings
            if found["level"] != "ok" and "went unanswered" not in found["message"]
        ]

    def daemons_python(self):
        return Path(psutil.Process(self.status()["pid"]).exe())
