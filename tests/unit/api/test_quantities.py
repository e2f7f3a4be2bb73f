import pytest
from pydantic import TypeAdapter, ValidationError

from qex.api.quantities import Resources, format_quantity, parse_quantity, readable
from qex.api.sizes import Budget, Claim, Share

GPU = "example.com/gpu"


@pytest.mark.parametrize(
    ("resource", "text", "amount", "written"),
    [
        ("cpu", "2", 2000, "2"),
        ("cpu", "0.5", 500, "500m"),
        ("cpu", ".1", 100, "100m"),
        ("cpu", "1.1", 1100, "1100m"),
        ("cpu", "250001n", 1, "1m"),
        ("memory", "1.5Gi", 1536 * 2**20, "1536Mi"),
        ("memory", "4G", 4 * 10**9, "4G"),
        ("memory", "129e6", 129 * 10**6, "129M"),
        ("memory", "1E", 10**18, "1E"),
        ("memory", "1048577", 2**20 + 1, "1048577"),
        ("memory", "0", 0, "0"),
        (GPU, "1024", 1024, "1024"),
    ],
)
def test_a_quantity_is_read_exactly_and_written_back(resource, text, amount, written):
    assert parse_quantity(resource, text) == parse_quantity(resource, written) == amount
    assert format_quantity(resource, amount) == written


@pytest.mark.parametrize(
    "text", ["4GB", "4g", "4gi", "4 Gi", "-1", "", "Gi", "1..5", "1e999", "9" * 100, "4Gi\n", "٤Gi"]
)
def test_a_wrong_quantity_is_refused_with_advice(text):
    with pytest.raises(ValueError, match="such as 512Mi"):
        parse_quantity("memory", text)


@pytest.mark.parametrize(
    ("amount", "text"), [(2**32, "4Gi"), (4 * 10**9, "4G"), (2**30 + 12345, "1Gi"), (1_610_612_737, "1.5Gi")]
)
def test_a_size_is_shown_as_it_was_written_or_else_rounded(amount, text):
    assert readable("memory", amount) == text


def test_resources_add_up_and_read_as_a_sentence():
    one, other = Resources.parse({"memory": "1Gi", "cpu": 0.5}), Resources.parse({"cpu": 2, GPU: 1})
    assert str(Resources.total([one, other])) == "cpu 2500m, example.com/gpu 1, memory 1Gi"
    assert one.at_least(other).quantities() == {"cpu": "2", "memory": "1Gi", GPU: "1"}


@pytest.mark.parametrize(
    ("claim", "advice"),
    [
        ({"cpu": 0}, "too small"),
        ({"cpu": True}, "number of cores"),
        ({"memory": "512m"}, "m is not Mi"),
        ({"memory": 512}, "at least 1Mi"),
        ({"requests": {"cpu": 1}}, "no requests or limits"),
        ("2", "write a map"),
    ],
)
def test_a_wrong_claim_says_what_to_write(claim, advice):
    with pytest.raises(ValidationError, match=advice):
        TypeAdapter(Claim).validate_python(claim)


def test_a_budget_merges_with_its_default_key_by_key():
    budget = TypeAdapter(Budget).validate_python({"cpu": 0, GPU: "12.5%"})
    assert budget == {"cpu": 0, "memory": Share("75"), GPU: Share("12.5")}
    assert budget[GPU].of(17) == 2
