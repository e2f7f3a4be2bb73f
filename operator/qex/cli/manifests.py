"""Reads YAML and JSON manifests, in any Unicode encoding that an editor may have saved them in."""

import json
import re
from collections.abc import Iterator
from typing import IO, Any

import yaml

from qex.cli.failures import bad_input
from qex.kube.client import Raw

LARGEST_FILE = 8 * 2**20
_MAX_VALUES = 1_000_000


class _Loader(yaml.SafeLoader):
    """Parses YAML as kubectl does: a date, `=` and `1:30` are strings, and a duplicate key is an error."""

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        """Checks the keys as they are written, since a key may override one that `<<` merges in later."""
        node, seen = super().compose_mapping_node(anchor), set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(problem=f"{key.value} is given twice", problem_mark=key.start_mark)
                seen.add(key.value)
        return node

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        tag = super().resolve(kind, value, implicit)  # type: ignore[no-untyped-call]
        is_text = kind is yaml.ScalarNode and (":" in value or tag.endswith((":timestamp", ":value")))
        return self.DEFAULT_SCALAR_TAG if is_text else tag


def read(file: IO[bytes], source: str) -> list[Any]:
    """Return the file's documents, without the empty ones."""
    data = file.read(LARGEST_FILE + 1)
    if len(data) > LARGEST_FILE:
        raise bad_input(f"{source} is over {LARGEST_FILE // 2**20}Mi. Split it into smaller files.")
    try:
        text = data.decode(json.detect_encoding(data))
        text = re.sub("(?m)^\ufeff", "", text).removesuffix("\x1a")  # concatenating files leaves these marks
        documents = _json_documents(text) or list(yaml.load_all(text, _Loader))
        return [_plain(each, iter(range(_MAX_VALUES))) for each in documents if each is not None]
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
    """Parse the text as JSON documents, or return [] if it is not JSON. JSON may have tabs, which YAML rejects."""
    decoder, documents, rest = json.JSONDecoder(object_pairs_hook=_reject_duplicate_keys), [], text.strip()
    try:
        while rest.startswith(("{", "[")):
            document, end = decoder.raw_decode(rest)
            documents.append(document)
            rest = rest[end:].lstrip()
    except json.JSONDecodeError:
        return []
    return [] if rest else documents


def _reject_duplicate_keys(pairs: list[tuple[str, Any]]) -> Raw:
    merged: Raw = {}
    for key, value in pairs:
        if key in merged:
            raise ValueError(f"{key} is given twice")
        merged[key] = value
    return merged


def _plain(value: Any, allowance: Iterator[int]) -> Any:
    """Copy a value as plain JSON, with YAML aliases expanded and null fields dropped."""
    if next(allowance, None) is None:
        raise ValueError(f"a document has over {_MAX_VALUES:,} values")
    if isinstance(value, dict):
        return {str(key): _plain(each, allowance) for key, each in value.items() if each is not None}
    if isinstance(value, list):
        return [_plain(each, allowance) for each in value]
    if not isinstance(value, str | int | float | None) or (isinstance(value, int | float) and not abs(value) < 2**63):
        raise ValueError(f"{value!r} is not a valid value in a manifest: put it in quotes")
    return value
