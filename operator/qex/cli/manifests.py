"""Reads manifests as people save them."""

import codecs
import json
import re
from collections.abc import Hashable, Iterator
from typing import IO, Any

import yaml

from qex.api.names import API_VERSION
from qex.cli.failures import bad_input
from qex.kube.client import Raw

LARGEST_FILE = 8 * 2**20
_MOST_VALUES = 1_000_000
_WIDE_ENCODINGS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


class _Loader(yaml.SafeLoader):
    """Reads as kubectl does: a date, `=` and `1:30` are text, and a key given twice is an error."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(problem=f"{key.value} is given twice", problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        tag = super().resolve(kind, value, implicit)  # type: ignore[no-untyped-call]
        is_text = kind is yaml.ScalarNode and (":" in value or tag.endswith((":timestamp", ":value")))
        return self.DEFAULT_SCALAR_TAG if is_text else tag


def read(file: IO[bytes], source: str) -> list[Any]:
    """The documents that are not empty."""
    data = file.read(LARGEST_FILE + 1)
    if len(data) > LARGEST_FILE:
        raise bad_input(f"{source} is over {LARGEST_FILE // 2**20}Mi. Split it.")
    encoding = next((name for mark, name in _WIDE_ENCODINGS if data.startswith(mark)), "utf-8")
    try:
        text = re.sub("(?m)^\ufeff", "", data.decode(encoding)).removesuffix("\x1a")  # joined files have several marks
        documents = _json_documents(text) or list(yaml.load_all(text, _Loader))
        return [_plain(each, iter(range(_MOST_VALUES))) for each in documents if each is not None]
    except UnicodeDecodeError as error:
        line = data[: error.start].count(b"\n") + 1
        raise bad_input(f"{source}, line {line}: this is not UTF-8 text. Save the file as UTF-8.") from error
    except yaml.MarkedYAMLError as error:
        place = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise bad_input(f"{source}{place}: {error.problem}. Correct the YAML.") from error
    except (yaml.YAMLError, ValueError) as error:
        raise bad_input(f"{source} cannot be read: {' '.join(str(error).split())}.") from error
    except RecursionError as error:
        raise bad_input(f"{source} is nested too deeply, or has an alias that contains itself.") from error


def _json_documents(text: str) -> list[Any]:
    """Empty unless all of it is JSON, which may have tabs that YAML refuses."""
    decoder, documents, rest = json.JSONDecoder(object_pairs_hook=_without_repeats), [], text.strip()
    try:
        while rest.startswith(("{", "[")):
            document, end = decoder.raw_decode(rest)
            documents.append(document)
            rest = rest[end:].lstrip()
    except json.JSONDecodeError:
        return []
    return [] if rest else documents


def _without_repeats(pairs: list[tuple[str, Any]]) -> Raw:
    merged: Raw = {}
    for key, value in pairs:
        if key in merged:
            raise ValueError(f"{key} is given twice")
        merged[key] = value
    return merged


def _plain(value: Any, allowance: Iterator[int]) -> Any:
    """A copy that is JSON and shares nothing. A null field is an omitted one."""
    if next(allowance, None) is None:
        raise ValueError(f"a document has over {_MOST_VALUES:,} values")
    if isinstance(value, dict):
        return {str(key): _plain(each, allowance) for key, each in value.items() if each is not None}
    if isinstance(value, list):
        return [_plain(each, allowance) for each in value]
    if not isinstance(value, str | int | float | None) or (isinstance(value, int | float) and not abs(value) < 2**63):
        raise ValueError(f"{value!r} is no value for a manifest: put it in quotes")
    return value


def jobs_in(documents: list[Any], source: str) -> list[Raw]:
    jobs = list(_flattened(documents))
    if not jobs:
        raise bad_input(f"{source} has no QexJob in it.")
    for number, job in enumerate(jobs, start=1):
        place = f"{source}, object {number}"
        if not isinstance(job, dict) or "kind" not in job:
            raise bad_input(f"{place}: this is not a manifest. Give it apiVersion, kind, metadata and spec.")
        if job["kind"] != "QexJob":
            advice = "Correct it, or apply that object with kubectl"
            raise bad_input(f"{place}: its kind is {job['kind']!r}, and submit takes only 'QexJob'. {advice}.")
        if job.get("apiVersion") != API_VERSION:
            raise bad_input(f"{place}: write apiVersion: {API_VERSION}.")
        meta = job.get("metadata")
        if not isinstance(meta, dict) or not isinstance(meta.get("name") or meta.get("generateName"), str):
            raise bad_input(f"{place}: give it a metadata.name, as text.")
        if not isinstance(job.get("spec"), dict):
            raise bad_input(f"{place}: give it a spec, with a command or a script.")
    return jobs


def _flattened(documents: list[Any]) -> Iterator[Any]:
    for each in documents:
        if isinstance(each, list):
            yield from _flattened(each)
        elif isinstance(each, dict) and each.get("kind") in ("List", "QexJobList"):
            yield from _flattened([each.get("items", [])])
        else:
            yield each


def stem(text: str, fallback: str) -> str:
    """What can serve as the start of a name."""
    return re.sub("[^a-z0-9]+", "-", text.lower())[:40].strip("-") or fallback
