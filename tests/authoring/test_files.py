"""The commands that need no model: suggest, tree, budget, template and golden."""

import json

import pytest

from tests.support.home import write_file, write_way
from waysd.authoring.probe import golden_probes
from waysd.base import data
from waysd.base.errors import MisuseError, UserError
from waysd.corpus.golden import read_probes
from waysd.engine.way import Root


def test_suggest(tmp_path, report, author):
    body = "Refunds reverse invoices. A refund is rounded; rounding is to the cent, the the."
    path = write_way(tmp_path, "billing", body, description="invoices", vocabulary="refund tax")
    found = report("suggest", path)
    assert found["gaps"] == [{"word": "rounded", "count": 2, "stem": "round"}]
    assert [term["stem"] for term in found["coverage"]] == ["refund", "invoic"]
    assert (found["unused"], found["vocabulary"]) == (["tax"], "refund tax rounded")
    printed = author("suggest", "billing", "--ways", tmp_path, "--min-freq", 3, expect=1)
    assert all(title in printed for title in ("GAPS", "COVERAGE", "UNUSED", "VOCABULARY"))


@pytest.fixture
def shop(tmp_path):
    root = tmp_path / ".claude/ways"
    write_way(root, "shop", "x" * 400, description="shop", vocabulary="shop")
    write_way(root, "shop/pay", "x" * 9_800, description="pay", vocabulary="card Money fee")
    write_way(root, "shop/tax", "é" * 40, description="tax", vocabulary="money rate")
    write_way(root, "shop/tax/vat", "x" * 8, description="vat", vocabulary="money rate")
    write_way(root, "shop/tip", "x" * 4, files="tip")
    write_file(root / "shop/tax/tax.check.md", "---\nfiles: tax\nthreshold: 3\n---\n## check\nSure")
    return root


def test_tree(shop, report, author):
    found = report("tree", shop / "shop", "--jaccard")
    assert [list(node.values()) for node in found["nodes"]] == [
        ["shop", 0, "way", None, 1, 100],
        ["shop/pay", 1, "way", None, 3, 2450],
        ["shop/tax", 1, "way", None, 2, 20],
        ["shop/tax", 1, "check", 3.0, 0, 1],
        ["shop/tax/vat", 2, "way", None, 2, 2],
        ["shop/tip", 1, "way", None, 0, 1],
    ]
    pair = {"way_a": "shop/pay", "way_b": "shop/tax", "jaccard": 0.25, "shared": ["money"]}
    assert found["jaccard"] == [pair]
    assert "shop/pay" not in author("tree", "shop/tax", "--project", shop.parents[1])


def test_budget(shop, report, author):
    found = report("budget", shop)
    assert [list(path.values()) for path in found["paths"]] == [
        [["shop", "shop/pay"], 2550, False],
        [["shop", "shop/tax", "shop/tax/vat"], 123, True],
        [["shop", "shop/tip"], 101, True],
    ]
    assert found["worst_case"] == 2574
    assert author("budget", shop).count("too long for one hook call") == 1


def test_a_template_lacks_only_its_body_and_is_never_overwritten(tmp_path, report, author):
    description = "invoices: the customer's refunds # and taxes"
    made = report("template", "shop/billing", "-d", description, "--project", tmp_path)
    path = tmp_path / ".claude/ways/shop/billing/billing.md"
    assert made["file"] == str(path)
    [finding] = report("lint", path, "--strict", expect=1)["findings"]
    assert "placeholder has not been replaced" in finding["message"]
    assert report("suggest", path, expect=1)["unused"] == [
        "customer",
        "invoices",
        "refunds",
        "taxes",
    ]
    path.write_text("mine")
    with pytest.raises(UserError, match="already"):
        author("template", "shop/billing", "--project", tmp_path)
    assert path.read_text() == "mine"
    for wrong in (["../outside"], ["fine", "--scope", "nobody"]):
        with pytest.raises(MisuseError):
            author("template", *wrong, "--project", tmp_path)
    assert [file for file in tmp_path.rglob("*") if file.is_file()] == [path]


def test_golden_rows_and_the_sample_of_the_tree(shop, report, author, tmp_path):
    for way in ("shop", "shop/pay", "shop/tax", "shop/tax/vat", "shop/tip"):
        rows = [{"kind": kind, "prompt": f"#{kind} {way}"} for kind in ("direct", "situational")]
        name = way.rpartition("/")[2]
        write_file(shop / way / f"{name}.golden.jsonl", "\n".join(map(json.dumps, rows)))
    write_file(shop / "golden-none.jsonl", '{"prompt": "hello"}')
    lines = author("golden", "--tsv", "--ways", shop).splitlines()
    assert (len(lines), lines[-1]) == (12, "hello\tnone\tunrelated")

    sample = write_file(tmp_path / "probes.tsv", author("golden", "--probes", "--ways", shop))
    assert [(p.prompt, p.role, p.must_not) for p in read_probes(str(sample))] == [
        ("#direct shop", "root", ()),
        ("#situational shop", "root", ()),
        ("#direct shop/pay", "leaf", ("shop/tax", "shop/tip")),
        ("#situational shop/pay", "leaf", ("shop/tax", "shop/tip")),
        ("#situational shop/tax", "parent", ("shop/pay", "shop/tip")),
        ("#direct shop/tax/vat", "leaf", ()),
        ("#situational shop/tax/vat", "leaf", ()),
    ]
    joined = report("golden", "--probes", "--joined", "--ways", shop)["rows"]
    assert joined[0]["prompt"] == "#situational shop. #direct shop"


def test_a_template_does_not_join_a_way_whose_file_has_another_name(tmp_path, author):
    own = write_file(tmp_path / "billing/way.md", "---\nfiles: bill\n---\nMine.\n")
    with pytest.raises(UserError, match=r"way\.md is there already"):
        author("template", "billing", "--ways", tmp_path)
    assert list(own.parent.iterdir()) == [own]


def test_a_way_is_named_by_its_id_its_end_its_file_or_its_folder(tmp_path, report):
    path = write_way(tmp_path, "shop/billing", description="refunds", vocabulary="invoice")
    for name in ("shop/billing", "billing", path, path.parent):
        assert report("lint", name, "--ways", tmp_path)["files"] == 1
        assert report("siblings", name, "--ways", tmp_path)["way"] == "shop/billing"
    write_way(tmp_path, "cloud/billing", files="cost")
    with pytest.raises(UserError, match="cloud/billing or shop/billing"):
        report("lint", "billing", "--ways", tmp_path)


def test_an_authors_golden_rows_are_not_buried_under_the_bundled_ones(tmp_path):
    roots = [Root("project", str(tmp_path)), Root("bundled", str(data.BUNDLED_WAYS))]
    assert len(golden_probes(roots)) > 100
    path = write_way(tmp_path, "billing", files="bill")
    write_file(path.with_name("billing.golden.jsonl"), '{"kind": "direct", "prompt": "refund"}')
    assert [probe.prompt for probe in golden_probes(roots)] == ["refund"]


def test_a_templates_placeholder_is_never_injected(direct, report):
    path = direct.ways / "zebra/zebra.md"
    report("template", "zebra", "--project", direct.project)
    path.write_text(path.read_text().replace("scope:", "commands: zebra\nscope:"))
    assert direct.bash("zebra") == ""
    path.write_text(path.read_text() + "Feed it.\n")
    said = direct.bash("zebra")
    assert "Feed it." in said
    assert "Replace this" not in said
