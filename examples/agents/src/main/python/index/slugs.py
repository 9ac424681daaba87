"""The package that the example's index offers."""

import re


def slug(title: str) -> str:
    return "-".join(re.findall("[a-z0-9]+", title.lower()))
