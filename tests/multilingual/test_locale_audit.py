"""`ways tune locale`, and `ways author signal` with two models."""

import json

from tests.support.commands import ways_in
from tests.support.home import write_file
from tests.support.sample_ways import sample_home

COMMITS = {
    "lang": "de",
    "description": "Git-Commit-Nachrichten schreiben und atomare Commits erstellen",
    "vocabulary": "Commit Nachricht amend squash stage git",
}


def test_an_alias_of_the_wrong_way_is_flagged(tmp_path, multilingual_model_dir):
    with sample_home(tmp_path) as home:
        settings = f"bundled: false\nmultilingual_model_dir: {multilingual_model_dir}\n"
        home.configure(settings)
        mistaken = COMMITS | {"description": "Commits in Git zusammenfassen"}
        for way, row in (
            ("delivery/commits/commits", COMMITS),
            ("data/migrations/migrations", mistaken),
        ):
            write_file(home.ways / f"{way}.locales.jsonl", json.dumps(row))
        home.start()

        found = json.loads(ways_in(home, "tune", "locale", "--lang", "de", "--json").stdout)
        wrong, right = found["entries"]
        assert (found["fidelity_threshold"], found["discrimination_threshold"]) == (0.6, 0.03)
        assert (wrong["below_fidelity"], wrong["below_discrimination"]) == (True, True)
        assert wrong["top_confuser"]["way"] == "delivery/commits"
        assert wrong["discrimination_gap"] == wrong["min_peer"] - wrong["top_confuser"]["score"]
        assert (right["below_fidelity"], right["peer_count"]) == (False, 1)

        home.configure(settings + "language: de\n")
        printed = ways_in(home, "tune", "locale", "--way", "migrations").stdout
        assert "1 of 1 translated aliases" in printed

        row = {"lang": "de", "expected_way": "delivery/commits", "prompt": "Nachricht schreiben"}
        prompts = write_file(tmp_path / "prompts.jsonl", json.dumps(row))
        found = json.loads(ways_in(home, "author", "signal", "--prompts", prompts, "--json").stdout)
        assert [gap["model"] for gap in found["prompts"]] == ["en", "multi"]
