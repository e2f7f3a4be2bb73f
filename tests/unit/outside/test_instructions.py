import pytest

from qex.api import instructions
from qex.api.hosted_labels import is_hosted

ROW = {
    "dependency": "build-engine",
    "repository": "git.example/acme/engine",
    "branch": "",
    "commit": "0123456789abcdef",
    "target": "engine",
    "version": "v2.1.0",
}
STOCK = "Replace the git pin on git.example/acme/engine with version v2.1.0 of engine."


@pytest.mark.parametrize(
    ("template", "text"),
    [
        ("Use {{ target }}=={{ version | trim('v') }}", "Use engine==2.1.0"),
        ("{{ commit[:7] }} {{ commit[-2:] }} {{ dependency | replace('-', '_') | upper }}", "0123456 ef BUILD_ENGINE"),
        ("{% if branch %}on {{ branch }}{% elif version != '' %}no branch{% endif %}", "no branch"),
        ("{{ branch | default('main', true) ~ '!' }}\nsecond line", "main!\nsecond line"),
        ("{{ repository | replace('/', ':', 1) }}", "git.example:acme/engine"),
        ("Plain text {# with a comment #}", "Plain text"),
    ],
)
def test_a_template_sees_the_row(template, text):
    assert instructions.problem(template) is None
    assert instructions.render(template, ROW) == text


@pytest.mark.parametrize("template", [None, "", "  \n", "{% if branch %}x{% endif %}"])
def test_no_text_gives_the_stock_sentence(template):
    assert instructions.render(template, ROW) == STOCK


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        ("fine\n{{ version", "line 2"),
        ("{{ .Version }}", "write {{ version }}"),
        ("{{ verison }}", "no value called verison: choose from dependency"),
        ("{{ version | center(999999999) }}", "no filter called center"),
        ("{% for c in commit %}{{ c }}{% endfor %}", "no loops"),
        ("{{ version.__class__ }}", "attributes"),
        ("{{ version['__class__'] }}", "unsafe"),
        ("{{ 'a' * 999999999 }}", "arithmetic"),
        ("{{ 9 ** 9 ** 9 }}", "arithmetic"),
        ("{{ '%999999999d' % 1 }}", "arithmetic"),
        ("{% set x = 1 %}", "use only"),
        ("{% include 'other' %}", "use only"),
        ("{{ lipsum(999999) }}", "calls"),
        ("{{ version | truncate('x') }}", "fails when rendered"),
        ("{{" + "(" * 1500 + "1" + ")" * 1500 + "}}", "nested too deeply"),
        ("{{1}}" * 700, "more than 500 parts"),
        ("é" * 2001, "longer than 4000 bytes"),
    ],
    ids=lambda value: value[:30],
)
def test_a_broken_template_says_why_and_falls_back(template, cause):
    assert cause in instructions.problem(template)
    assert instructions.render(template, ROW) == STOCK


def test_a_template_that_fails_only_for_some_rows_falls_back():
    assert instructions.problem("{{ branch[3] }}") is None
    assert instructions.render("{{ branch[3] }}", ROW) == STOCK


@pytest.mark.parametrize("step", ["|replace('', 'ééééééééé')", "|replace('', 'ééééééééé', -1)"])
def test_filters_that_multiply_their_input_stay_within_the_limit(step):
    text = instructions.render("{{ version" + step * 40 + " }}", ROW)
    assert text.startswith("ééé")
    assert 3990 < len(text.encode()) <= 4000


def test_only_newlines_survive_of_all_control_characters():
    text = instructions.render("a\x1b[2J\r\n{{ '\\x07\\u202e' }}b {{ version }}", ROW | {"version": "1\n{{ 7*7 }}"})
    assert text == "a[2J\nb 1 {{ 7*7 }}"


def test_hosted_labels_are_exact_but_for_letter_case():
    assert all(
        is_hosted([label])
        for label in ["Ubuntu-Latest", "ubuntu-24.04-arm", "windows-2025", "macos-15-xlarge", "xcode-27"]
    )
    assert not any(
        is_hosted([label]) for label in ["ubuntu-lastest", "ubuntu-24.05", "ubuntu", "macos-15-huge", "self-hosted"]
    )
