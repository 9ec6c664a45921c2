"""An upgrade brings another adapter, whole or not."""

import json

from tests.released import snapshot
from tests.support.adapters import write_adapter
from tests.support.home import Home, eventually, write_file, write_way


def test_a_released_stores_fit_is_made_again(tmp_path):
    adapter = write_adapter(tmp_path)
    with Home(tmp_path / "home", WAYS_FITTED_DIR=tmp_path) as home:
        snapshot.restore("0.2.0", home.path)
        with (home.ways.parent / "config.yaml").open("a") as settings:
            settings.write("store_text: false\n")  # labels from before still hold their text

        def ask(*arguments):
            return json.loads(home.run("ways", "learn", *arguments, "--json").stdout)

        def states():
            return [label["state"] for label in ask("labels")["labels"]]

        assert states() == ["waiting", "waiting"]
        shop = home.path / "shop"
        (model,) = home.start(cwd=shop)["models"]
        assert model["adapter"]["file"] == str(adapter)
        assert "BODY OF deploy" in home.session(shop).prompt("the widget looks odd")
        eventually(lambda: "fit 2 is" in (home.state / "daemon.log").read_text(), 120)
        assert states() == ["learnt", "learnt"]
        assert [(it["fit"], it["state"]) for it in ask()["fits"]] == [(2, "adopted"), (1, "remade")]


def test_damaged_heads_are_reported_and_block_no_hook(tmp_path):
    heads = write_file(tmp_path / "bundled.npz", "cut short")
    with Home(tmp_path / "home", WAYS_FITTED_DIR=tmp_path) as home:
        write_way(home.ways, "zork", commands="^zorkctl")
        [reason] = home.start(expect=1)["reasons"]
        assert (reason["part"], str(heads) in reason["reason"]) == ("model", True)
        assert str(heads) in home.hookclient("doctor", "--json", expect=1)
        session = home.session()
        assert str(heads) in home.hook(session.payload("UserPromptSubmit", prompt="hello there"))
        assert "BODY OF zork" in session.bash("zorkctl up")
