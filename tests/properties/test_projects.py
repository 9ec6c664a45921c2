"""In random trees, the answer depends on where the work is, and not on how that is spelt."""

import os
import random

import pytest

from waysd.base.project import is_elsewhere, relatives, resolve, with_every_package


def linked_worktree(main, tree):
    (own := main / ".git/worktrees/tree").mkdir(parents=True)
    tree.mkdir(parents=True)
    (own / "commondir").write_text("../..\n")
    (own / "gitdir").write_text(f"{tree}/.git\n")
    (tree / ".git").write_text(f"gitdir: {own}\n")


@pytest.mark.parametrize("seed", range(20 * int(os.environ.get("WAYS_TEST_FUZZ", "1"))))
def test_one_answer_from_every_folder_and_spelling(tmp_path, seed):
    chance = random.Random(seed)
    main = tmp_path / "main"
    tree = chance.choice([tmp_path / "main-2", main / "trees/x", main / ".claude/worktrees/x"])
    other = chance.choice([tmp_path / "main2", main / "vendor/other"])
    linked_worktree(main, tree)
    (other / ".git").mkdir(parents=True)
    names = ["a", "ab", "é b", "[id]"]
    folders = ["/".join(chance.choices(names, k=chance.randint(1, 4))) for _ in range(8)]
    packages = set(chance.sample(folders, 3))
    for folder in folders:
        (main / folder).mkdir(parents=True, exist_ok=True)
        (tree / folder).mkdir(parents=True, exist_ok=True)
    for package in sorted(packages):
        (main / package / chance.choice([".claude/ways", ".cursor/rules"])).mkdir(parents=True)

    def spelt(top, folder):
        parts, link = folder.split("/"), tmp_path / f"link-{chance.random()}"
        cut = chance.randint(0, len(parts))
        link.symlink_to(top.joinpath(*parts[:cut]))
        return str(chance.choice([top / folder, link.joinpath(*parts[cut:])]))

    for folder in folders:
        top = chance.choice([main, tree])
        found = resolve(spelt(top, folder))
        above = sorted((it for it in packages if f"{folder}/".startswith(it + "/")), reverse=True)
        assert (found.top, found.main) == (str(top), str(main))
        assert found.packages == tuple((f"{top}/{it}", f"{main}/{it}") for it in above)
        assert resolve(found.folders[0].path) == found

        start = spelt(chance.choice([main, tree]), chance.choice(folders))
        file = spelt(top, folder) + "/new.py"
        assert resolve(start, start, edited=file) == found
        for home in ("", str(main), str(tree)):
            assert relatives(file, start, start, home) == [f"{folder}/new.py"]
        for package in packages:
            inside = [f"{folder}/new.py"[len(package) + 1 :]] if package in above else []
            assert relatives(file, start, start, f"{main}/{package}") == inside
        assert resolve(start, edited=f"{other}/{folder}/new.py").top == str(other)
        assert is_elsewhere(f"{other}/new.py", str(top))


def test_a_submodule_is_a_package_and_a_home_in_git_is_no_project(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for folder in (".git", ".claude/ways", "notes", "top/.git/modules/s", "top/s/.claude/ways"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "top/s/.git").write_text("gitdir: ../.git/modules/s\n")
    folders = resolve(f"{tmp_path}/top/s").folders
    assert [folder.path for folder in folders] == [f"{tmp_path}/top/s", f"{tmp_path}/top"]
    assert resolve(f"{tmp_path}/notes").top == f"{tmp_path}/notes"


def test_a_home_or_a_plain_folder_is_not_searched_for_packages(tmp_path, monkeypatch):
    for folder in (".claude/ways", ".git", "src/app/pkg/.claude/ways"):
        (tmp_path / folder).mkdir(parents=True)
    monkeypatch.setenv("HOME", str(tmp_path))

    def packages(folder):
        return [each.path for each in with_every_package(resolve(str(tmp_path / folder))).packages]

    assert packages("") == packages("src") == []
    (tmp_path / "src/app/.claude/ways").mkdir(parents=True)
    assert packages("src/app") == [f"{tmp_path}/src/app/pkg"]
