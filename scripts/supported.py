"""Refuse a system for which onnxruntime or google-re2 has no wheel, before an installer tries."""

import platform
import sys


def refusal(system: str, release: str, machine: str, python: tuple[int, int]) -> str:
    """`release` is that of macOS or of glibc, and empty without glibc."""
    version = tuple(int(part) for part in release.split(".")[:2] if part.isdecimal())
    newest = 14
    if system not in ("Linux", "Darwin"):
        return "Ways needs Linux or macOS. On Windows, use WSL."
    if machine not in ("x86_64", "arm64", "aarch64"):
        return f"Ways needs an x86-64 or ARM64 processor, and this is {machine}."
    if system == "Linux" and version < (2, 28):
        found = f"glibc {release}" if release else "another C library, such as Alpine's musl"
        return f"Ways needs glibc 2.28 or newer, and this system has {found}."
    # A Python built for an old macOS is told 10.16 by every later one.
    if system == "Darwin" and version not in ((), (10, 16)):
        if version < (12,):
            return f"Ways needs macOS 12 or newer, and this is {release}."
        newest = 12 if version < (13,) else 13 if version < (15,) or machine == "x86_64" else 14
    if not (3, 11) <= python <= (3, newest):
        return (
            f"On this system Ways needs Python 3.11 to 3.{newest}, and this is "
            f"{python[0]}.{python[1]}. Name one: `make install PYTHON=python3.{newest}`, "
            f"or `--python python3.{newest}` for uv and pipx."
        )
    return ""


if __name__ == "__main__":
    library, glibc = platform.libc_ver()
    release = platform.mac_ver()[0] or (glibc if library == "glibc" else "")
    if reason := refusal(platform.system(), release, platform.machine(), sys.version_info[:2]):
        sys.exit(reason)
