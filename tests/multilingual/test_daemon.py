"""The lane as a user meets it: settings, sidecars, the hook and the daemon."""

import json
import shutil

import pytest

from tests.support.home import write_file, write_way
from tests.support.sample_ways import sample_home

COMMITS = "softwaredev/delivery/commits"
MIGRATIONS = "softwaredev/delivery/migrations"
PROMPTS = {
    "es": (
        "escribe el mensaje de commit para estos cambios",
        "crea una migración para añadir una columna a la tabla",
    ),
    "de": (
        "schreib die Commit-Nachricht für diese Änderungen",
        "erstelle eine Datenbankmigration für die neue Spalte",
    ),
    "ja": (
        "この変更のコミットメッセージを書いて",
        "テーブルに列を追加するデータベースのマイグレーションを作成して",
    ),
}
UNRELATED = {
    "es": "¿cuál es la capital de Perú?",
    "de": "wie lange muss ein Ei kochen?",
    "ja": "富士山の高さは何メートルですか",
}


@pytest.fixture(scope="module")
def localized(tmp_path_factory, multilingual_model_dir):
    with sample_home(tmp_path_factory.mktemp("home")) as home:
        home.configure(f"bundled: false\nmultilingual_model_dir: {multilingual_model_dir}\n")
        report = home.start()
        assert len(report["models"]) == 1  # no language asks for the second yet
        yield home


def session_in(home, settings, project=None):
    session = home.session(project)
    session.configure(settings)
    session.trust()
    assert home.start(cwd=session.project)["status"] == "ok"
    return session


@pytest.fixture
def without_sample_ways(localized):
    """Switched off, they would still keep their prompts from the ways of the same subject."""
    aside = localized.ways.rename(localized.path / "aside")
    yield
    aside.rename(localized.ways)


@pytest.mark.usefixtures("without_sample_ways")
@pytest.mark.parametrize("matcher", ["fused", "reference"])
@pytest.mark.parametrize("language", PROMPTS)
def test_the_peer_ways_with_their_sidecars(localized, translated_peer_folder, language, matcher):
    project = localized.path / "peers"
    shutil.copytree(translated_peer_folder, project / ".claude/ways", dirs_exist_ok=True)
    settings = f"language: {language}\nmatcher: {matcher}\n"
    session = session_in(localized, settings, project)
    assert localized.status()["corpus"]["errors"] == []
    with localized.client() as api:
        for prompt, way in zip(PROMPTS[language], (COMMITS, MIGRATIONS), strict=True):
            query = {"prompt": prompt, "project": str(project)}
            best = api.post("/v1/match", json=query).json()["ranking"][0]["way"]
            # The reference rule fires every way that is near enough, and does not pick one.
            assert best == way or matcher == "reference"
            assert f'Guidance "{way}"' in localized.session(project).prompt(prompt)
    session.prompt(UNRELATED[language])
    assert {event["trigger"] for event in session.events(event="way_fired")} <= {"state"}


def test_a_sidecar_an_override_and_english_beside_them(localized):
    session = localized.session()
    path = write_way(session.ways, "rota", "ENGLISH.", description="rota", vocabulary="xq")
    row = {
        "lang": "es",
        "description": "turnos de guardia del equipo",
        "vocabulary": "guardia turno semana",
    }
    write_file(path.with_name("rota.locales.jsonl"), json.dumps(row))
    session_in(localized, "language: es\n", session.project)
    assert session.prompt("¿quién está de guardia en el turno de esta semana?").endswith("ENGLISH.")
    assert session.events(way="rota")[0]["trigger"] == "semantic:embedding:multi"
    assert "MIGRATION" in session.prompt("alter the orders table and backfill the new column")
    assert session.events(way="data/migrations")[0]["trigger"] == "semantic:fused:en"

    keys = "description: recetas de cocina\nvocabulary: receta paella arroz cocinar"
    write_file(path.with_name("rota.es.md"), f"---\n{keys}\n---\nESPAÑOL.")
    later = session_in(localized, "language: es\n", session.project)
    assert later.prompt("¿quién está de guardia en el turno de esta semana?") == ""
    assert later.prompt("dame una receta para cocinar paella con arroz").endswith("ESPAÑOL.")


@pytest.mark.parametrize(
    ("language", "yes", "no", "offer"),
    [
        ("es", "sí, hazlo", "no, gracias", "¿Quieres que añada la columna con una migración?"),
        ("de", "ja, bitte", "nein danke", "Soll ich eine Datenbankmigration dafür erstellen?"),
        ("ja", "はい", "いいえ", "データベースのマイグレーションを作成しましょうか?"),
    ],
)
def test_a_go_ahead_to_an_offer_in_either_language(localized, language, yes, no, offer):
    def answer(reply, prompt):
        session = localized.session(project)
        session.send("Stop", last_assistant_message=reply)
        return session.prompt(prompt)

    project = session_in(localized, f"language: {language}\n").project
    english = "Shall I write a database migration that adds the column?"
    for reply, prompt in ((offer, yes), (offer, "yes"), (english, yes)):
        assert "MIGRATION" in answer(reply, prompt), (reply, prompt)
    for reply in (offer, english):
        assert answer(reply, no) == "", reply


def test_without_its_model_english_still_works_and_health_names_the_remedy(home):
    home.configure("bundled: false\nlanguage: de\n")
    assert "waysd models" in home.start(expect=1)["reasons"][0]["remedy"]
    assert "MIGRATION" in home.session().prompt(
        "alter the orders table and backfill the new column"
    )


def test_another_model_can_be_named_for_the_main_lane(home, multilingual_model_dir):
    home.configure(
        f"bundled: false\nmatcher: reference\nembedding_model: {multilingual_model_dir}\n"
    )
    assert home.start()["models"][0]["name"] == str(multilingual_model_dir)
    assert "MIGRATION" in home.session().prompt("añade una columna a la tabla de la base de datos")
