import pytest

from tests.multilingual import prompts
from tests.multilingual.lane import Indexed
from waysd.engine.frame import Frame, Lane
from waysd.engine.way import Root, Way
from waysd.matching.multilingual import MultilingualMatcher

COMMITS = "softwaredev/delivery/commits"
MIGRATIONS = "softwaredev/delivery/migrations"
CALENDAR = "ea/calendar"
BOOKING = {
    "es": "reserva una reunión para el lunes",
    "de": "buche für Montag ein Meeting",
    "ja": "月曜に会議を予約して",
}


def way(way_id, description, vocabulary, **locales):
    root, translated = Root("user", ""), tuple(locales.items())
    return Way(way_id, root, "", way_id, "", description, vocabulary, locales=translated)


WAYS = [
    way(
        COMMITS,
        "how to word a git commit",
        "commit message subject amend",
        es="cómo redactar un commit de git commit mensaje asunto",
        de="einen Git-Commit formulieren Commit Nachricht Betreff",
        ja="gitのコミットの書き方 コミット メッセージ 件名",
    ),
    way(MIGRATIONS, "changing a database schema", "migration table column rollback"),
    way(
        CALENDAR,
        "booking meetings",
        "calendar meeting invite free slot",
        es="reservar reuniones agenda reunión invitación hueco libre",
        de="Meetings planen Kalender Meeting Termin Einladung Zeit",
        ja="会議の予約 カレンダー 会議 招待 空き",
    ),
]

in_each_language = pytest.mark.parametrize("language", prompts.LANGUAGES)
by_both_rules = pytest.mark.parametrize("selective", [False, True])


@in_each_language
@by_both_rules
def test_a_prompt_fires_its_way_and_no_other(multilingual_indexer, language, selective):
    lane = Indexed(multilingual_indexer, WAYS, language, selective)
    asked = prompts.related(language) | {CALENDAR: BOOKING[language]}
    for own in WAYS:
        assert lane.fired(asked[own.id]) == {own.id}
    assert not [prompt for prompt in prompts.unrelated(language) if lane.fired(prompt)]
    assert lane.index.summary["calibration"]["auc"] > 0.85


def test_only_the_chosen_languages_aliases_count(multilingual_indexer):
    ways = [way("odd", "baking bread", "flour yeast", **{"pt-br": "reuniões agenda convite"})]
    cosines = {
        language: Indexed(multilingual_indexer, ways, language, selective=False)
        .scores("marque uma reunião na agenda")
        .by_way["odd"]
        .signals["cosine"]
        for language in ("pt", "pt_BR", "de")
    }
    assert cosines["pt"] == cosines["pt_BR"] > cosines["de"] + 0.3


@by_both_rules
def test_triggers_and_tokens(multilingual_indexer, selective):
    lane = Indexed(multilingual_indexer, WAYS, "es", selective)
    for text in ("", "\n", "変更をコミットして。" * 20_000, "¿y esto? " * 20_000):
        scores = lane.scores(text)
        assert (scores.trigger, scores.chosen) == ("semantic:embedding:multi", None)
        assert scores.tokens <= 128
    frame = Frame(Lane.COMMAND, "Hacer commit con un mensaje", "git commit -m x")
    scores = lane.index.score(frame, {COMMITS}, ())
    assert (scores.trigger, list(scores.by_way)) == ("semantic:bash:multi", [COMMITS])
    assert scores.by_way[COMMITS].probability >= 0.5
    assert not lane.index.score(frame, (), ()).by_way


def test_a_short_request_fires_even_beside_a_paste(multilingual_indexer):
    lane = Indexed(multilingual_indexer, WAYS, "es", selective=True)
    paste = "the table has no column of that name in the database schema\n" * 40
    assert lane.fired("haz commit de esto") == lane.fired(f"{paste}haz commit de esto") == {COMMITS}


def test_twins_are_silent_but_a_parent_does_not_silence_its_child(multilingual_indexer):
    def scores(*ids):
        ways = [way(way_id, WAYS[1].description, WAYS[1].vocabulary) for way_id in ids]
        lane = Indexed(multilingual_indexer, ways, "es", selective=True)
        return lane.scores(prompts.related("es")[MIGRATIONS]).by_way

    assert all(s.probability < 0.5 < s.keyword_probability for s in scores("a", "b").values())
    family = scores("a", "a/b")
    assert family["a"].probability < 0.5 < family["a/b"].probability


def test_nothing_is_built_before_the_probes_are_embedded(embedder):
    vectors = dict(zip([WAYS[0].alias], embedder.embed([WAYS[0].alias]), strict=True))
    assert MultilingualMatcher("es", selective=True).build(WAYS, vectors, embedder) is None


@in_each_language
@by_both_rules
def test_on_the_peer_ways(multilingual_indexer, translated_peer_ways, language, selective):
    lane = Indexed(multilingual_indexer, translated_peer_ways, language, selective)
    fired = {own: lane.fired(prompt) for own, prompt in prompts.related(language).items()}
    assert sum(own in ways for own, ways in fired.items()) >= 13  # of 20
    assert sum(not lane.fired(prompt) for prompt in prompts.unrelated(language)) >= 12  # of 15
    if selective:
        assert sum(len(ways - {own}) for own, ways in fired.items()) <= 2
