"""Validates files of JSON lines against the published OCSF 1.8 schema.

Usage: .tools/bin/python sandbox-api/src/test/python/validate_ocsf.py FILE...
Prints each fault with its file and line. Exits with 1 on any fault, or if there is no event.
"""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from functools import cache
from typing import Any

from jsonschema import Draft202012Validator
from ocsf_json_schema import OcsfJsonSchemaEmbedded, get_ocsf_schema

VERSION = "1.8.0"
OTHER = 99
SCHEMA = get_ocsf_schema(VERSION)
CLASSES = {definition["uid"]: definition for definition in SCHEMA["classes"].values()}


@cache
def validator(name: str, profiles: tuple[str, ...]) -> Any:
    schema = OcsfJsonSchemaEmbedded(SCHEMA).get_class_schema(name, list(profiles))
    return Draft202012Validator(schema)


def disagreements(event: dict[str, Any], definition: dict[str, Any]) -> Iterator[str]:
    """Checks what OCSF asks for and JSON Schema cannot say."""
    if event["metadata"]["version"] != VERSION:
        yield f"metadata.version is not {VERSION}"
    if event["type_uid"] != event["class_uid"] * 100 + event["activity_id"]:
        yield "type_uid does not follow from class_uid and activity_id"
    for name, attribute in definition["attributes"].items():
        sibling = attribute.get("sibling")
        if sibling in event and event.get(name, OTHER) != OTHER:
            caption = attribute["enum"][str(event[name])]["caption"]
            if event[sibling] != caption:
                yield f"{sibling} should be {caption!r}"


def faults(line: bytes) -> list[str]:
    try:
        event = json.loads(line)
        definition = CLASSES[event["class_uid"]]
        check = validator(definition["name"], tuple(event["metadata"].get("profiles", ())))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        return [f"not an OCSF event: {error!r}"]
    found = [f"{error.json_path}: {error.message[:200]}" for error in check.iter_errors(event)]
    return found or list(disagreements(event, definition))


def main(paths: list[str]) -> int:
    events = invalid = 0
    for path in paths:
        with open(path, "rb") as lines:
            for number, line in enumerate(lines, 1):
                found = faults(line)
                events += 1
                invalid += bool(found)
                for fault in found:
                    print(f"{path}:{number}: {fault!a}")
    print(f"{events} events, {invalid} invalid")
    return 0 if events and not invalid else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
