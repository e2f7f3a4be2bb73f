import pytest

from qex.api.text import is_word, one_line, printable


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("naïve 日本語", "naïve 日本語"),
        ("\x1b[2J\n", "\\x1b[2J\\n"),
        ("\x9b\x00", "\\x9b\\x00"),
        ("a\u202eb", "a\\u202eb"),
        ("\ud800", "\\ud800"),
    ],
)
def test_what_a_terminal_would_act_on_is_spelt_out(text, shown):
    assert printable(text) == shown


@pytest.mark.parametrize(
    ("text", "shown"),
    [(" a\r\n\tb ", "a b"), ("x" * 10, "x" * 10), ("x" * 11, "xxxxxxx..."), ("\x07" * 5, "\\x07\\x0...")],
)
def test_a_line_is_bounded(text, shown):
    assert one_line(text, 10) == shown


@pytest.mark.parametrize("text", ["v1.2.3+build", "feature/größe", "x" * 255])
def test_a_version_or_a_branch_is_a_word(text):
    assert is_word(text)


@pytest.mark.parametrize("text", ["", "a b", "a\tb", "a\n", "a\xa0b", "a\u200bb", "-rf", "x" * 256])
def test_white_space_control_characters_and_options_are_no_words(text):
    assert not is_word(text)
