"""The wheel and the sdist hold the product, all its data, and nothing else."""

import tarfile
import zipfile

# A folder of the repository, and its place in the wheel.
PLACES = {
    "daemon/waysd/": "waysd/",
    "hookclient/": "hookclient/",
    "models/": "waysd/_data/models/",
    "ways/": "waysd/_data/ways/",
    "docs/recipes/": "waysd/_data/docs/recipes/",
}


def test_the_wheel(built, wheel):
    expected = {
        place + name.removeprefix(folder)
        for name in built.files
        for folder, place in PLACES.items()
        if name.startswith(folder)
    }
    expected.add("hookclient/VERSION")
    with zipfile.ZipFile(wheel) as archive:
        assert archive.read("hookclient/VERSION").decode() == built.version()
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == expected
    assert wheel.name == f"waysd-{built.version()}-py3-none-any.whl"


def test_the_sdist(built):
    expected = {name for name in built.files if name.startswith((*PLACES, "LICEN"))}
    expected |= {"pyproject.toml", "README.md", "PKG-INFO", ".gitignore", "hookclient/VERSION"}
    with tarfile.open(next(built.path.glob("dist/*.tar.gz"))) as archive:
        assert {name.partition("/")[2] for name in archive.getnames()} == expected
