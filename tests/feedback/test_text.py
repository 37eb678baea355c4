import pytest

from groupwork.feedback.text import detect_language, spell_out, split_hashtags, split_sentences


def test_hashtags_emoji_and_sentences():
    assert split_hashtags("Loved lab #3 #BestDay #best_day @sam https://example.org/#x") == (
        "Loved lab #3",
        ["best day"],
    )
    assert spell_out("👍🏽 #SoGood") == "thumbs up sign So Good"
    assert split_sentences("Dr. Li was great.The exam, e.g. part 2.5, was not!\n- more labs") == [
        "Dr. Li was great.",
        "The exam, e.g. part 2.5, was not!",
        "more labs",
    ]


@pytest.mark.parametrize(
    "text", ["Excellent!", "Superb lecturer!!", "ok", "good", "lectuers were usefull", "Too fast"]
)
def test_short_english_is_english(text):
    assert detect_language(text) == "en"


@pytest.mark.parametrize(
    "text",
    ["Muy aburrido", "Der Kurs war schlecht", "très bien", "很好", "ужасно", "Le prof est nul", "väga hea"],
)
def test_other_languages_are_not(text):
    assert detect_language(text) not in ("en", None)
