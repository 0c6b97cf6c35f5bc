"""guardian.toml: every key has a default, and every mistake is named."""

from pathlib import Path

import pytest

from guardian.model.errors import GuardianError
from guardian.settings import Settings, from_json, load, parse, to_json

TEXT = '# café\nregions = ["us-gov-west-1"]\n\n[sweep]\nevery_hours = 12\n'


@pytest.fixture(autouse=True)
def empty_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GUARDIAN_CONFIG", "")


def complaint(text):
    with pytest.raises(GuardianError) as raised:
        parse(text)
    return str(raised.value)


def test_defaults():
    settings = load()
    assert settings == parse("") == Settings()
    assert (settings.settling_seconds, settings.history_days, settings.sweep.every_hours) == (60, 400, 6)


def test_the_home_region_is_watched_first_and_once():
    settings = parse('regions = ["us-east-1", "eu-west-1"]')
    assert settings.watched_regions("eu-west-1") == ("eu-west-1", "us-east-1")


def test_settings_survive_the_trip_to_a_function():
    assert from_json(to_json(parse(TEXT))) == parse(TEXT) != Settings()


@pytest.mark.parametrize(("root", "days"), [(".", 1), ("envs", 400), (None, 400)])
def test_the_file_is_found_upwards_as_far_as_the_repositorys_root(monkeypatch, root, days):
    Path("guardian.toml").write_text("history_days = 1")
    Path("envs/prod").mkdir(parents=True)
    if root:
        Path(root, ".git").write_text("gitdir: elsewhere")
    monkeypatch.chdir("envs/prod")
    assert load().history_days == days


def test_no_regions_is_not_the_same_as_unset_in_a_function_either():
    assert [from_json(to_json(parse(text))).is_everywhere for text in ("", "regions = []")] == [True, False]


def test_a_given_path_beats_the_variable_which_beats_the_folder(monkeypatch):
    for days, name in enumerate(["guardian.toml", "variable.toml", "given.toml"], 1):
        Path(name).write_text(f"history_days = {days}")
    assert load().history_days == 1
    monkeypatch.setenv("GUARDIAN_CONFIG", "variable.toml")
    assert (load().history_days, load(Path("given.toml")).history_days) == (2, 3)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("mark", "encoding"),
    [("", "utf-8"), ("\ufeff", "utf-8"), ("\ufeff", "utf-16-le"), ("\ufeff", "utf-16-be")],
)
def test_any_editor_s_file_is_read(mark, encoding, newline):
    Path("guardian.toml").write_bytes((mark + TEXT.replace("\n", newline)).encode(encoding))
    assert load() == parse(TEXT)


def test_a_file_that_cannot_be_read_is_named(monkeypatch):
    Path("latin.toml").write_bytes(TEXT.encode("latin-1"))
    Path("folder").mkdir()
    for name, why in [
        ("absent.toml", "No such file"),
        ("folder", "cannot be read"),
        ("latin.toml", "not UTF-8"),
    ]:
        monkeypatch.setenv("GUARDIAN_CONFIG", name)
        with pytest.raises(GuardianError, match=f"^{name} .*{why}"):
            load()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("setling_seconds = 5", "`setling_seconds` is not a setting. Did you mean `settling_seconds`?"),
        ("[sweep]\nevery_hour = 5", "Did you mean `sweep.every_hours`?"),
        ("[swep]\nevery_hours = 5", "Did you mean `sweep`?"),
        ("every_hours = 5", "Did you mean `sweep.every_hours`?"),
        ("[sweep]\nhistory_days = 5", "Did you mean `history_days`?"),
        ("settling_seconds = -1", "`settling_seconds` must be a number of seconds up to 3600."),
        ("settling_seconds = true", "`settling_seconds` must be a number"),
        ('[sweep]\nevery_hours = "6"', "`sweep.every_hours` must be a number of hours from 1 to 72."),
        ('home_region = "Ireland"', "`home_region` must be a region such as eu-west-1."),
        ('regions = "eu-west-1"', "`regions` must be a list in [brackets]."),
        ('regions = ["eu-west-1", "eu-west-1a"]', "`regions[1]` must be a region"),
        ('[services]\neks = "no"', "`services.eks` must be true or false."),
        ("sweep = 6", "`sweep` must be a table."),
        ("\nregions = eu", "line 2"),
    ],
)
def test_a_mistake_is_named_with_what_is_right(text, expected):
    assert expected in complaint(text)


def test_all_mistakes_are_named_at_once_and_no_value_is_repeated():
    message = complaint('home_region = "xoxb-secret"\nhistory_day = 1')
    assert "`home_region`" in message
    assert "`history_days`" in message
    assert "secret" not in message
