import re

import pytest

from riftwatch import InputError, Settings, load_settings
from riftwatch.schemas.settings.text import settings_template


def load(folder, text):
    (folder / "settings.toml").write_text(text, encoding="utf-8")
    return load_settings(folder / "settings.toml")


def test_the_template_changes_nothing(tmp_path):
    assert load(tmp_path, settings_template()) == Settings()


def test_each_commented_key_of_the_template_belongs_to_its_table(tmp_path):
    text = re.sub(r"(?m)^# (?=(window|min_share|port|climate|roster) = )", "", settings_template())
    settings = load(tmp_path, text.replace("min_share = 0.02", "min_share = 0.1"))
    assert settings.camps.min_share == 0.1
    assert "carbon tax" in settings.topics["climate"]
    assert settings.roster == tmp_path / "roster.csv"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('widow = "3d"', "`widow` is not a setting. Did you mean `window`?"),
        ("min_share = 0.1", "Did you mean `camps.min_share`?"),
        ('[camps]\nwindow = "3d"', "Move `window` above the first [table]"),
        ('window = "two months"', "`window`: 'two months' is not a duration"),
        ('window = "2m"', "m stands for minutes"),
        ('step = "0d"', "`step`: '0d' is not a duration"),
        ("window = 60", "`window`: Expected `str`, got `int`"),
        ("roster = 5", "`roster`: Expected a file's path"),
        ("[camps]\nmin_share = 2", "`camps.min_share` must be between 0 and 0.5"),
        ('[server]\nport = "x"', "`server.port`: Expected `int`"),
        ('time_zone = "Mars/Olympus"', "`time_zone` must be a zone's name"),
        ('[topics]\nall = ["x"]', "reserved name `all`"),
        ('[topics]\nTax = ["x"]\ntax = ["y"]', "`topics` must be"),
        ('[topics]\ntax = "tax"', "`topics`: Expected `array`"),
        ("window = 60d", "line 1"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load(tmp_path, text)


def test_one_keyword_in_place_of_a_list_is_named_in_code_too():
    with pytest.raises(InputError, match="`topics` must be a list of keywords"):
        Settings(topics={"tax": "tax"})
