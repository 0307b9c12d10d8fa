"""Findings for code review: a SARIF 2.1.0 log, and GitHub Actions' workflow commands."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from codemod import __version__
from codemod.project.files import is_within, relative
from codemod.report.terminal import printable
from codemod.results import Finding
from codemod.transforms import REGISTRY

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_IN_PROPERTY = str.maketrans({"%": "%25", ":": "%3A", ",": "%2C"})


def _sentence(finding: Finding) -> str:
    subject = f"{finding.address}: " if finding.address else ""
    return printable(f"{subject}{finding.message}. {REGISTRY.next_step(finding)}")


def github_commands(findings: Sequence[Finding], base: str) -> Iterator[str]:
    """What needs a person comes first, since GitHub shows only a step's first annotations."""
    for finding in sorted(findings, key=lambda finding: finding.code in ("T100", "T200")):
        properties = {
            "file": printable(relative(finding.path, base)),
            "line": str(finding.line or ""),
            "title": f"{finding.cause} {REGISTRY.causes[finding.cause].title}",
        }
        listed = ",".join(f"{name}={value.translate(_IN_PROPERTY)}" for name, value in properties.items() if value)
        command = "notice" if finding.level == "note" else "error"
        yield f"::{command} {listed}::{_sentence(finding).replace('%', '%25')}"


def sarif_log(findings: Sequence[Finding], base: str) -> dict[str, Any]:
    codes = sorted({finding.code for finding in findings})
    results = [
        {
            "ruleId": finding.code,
            "ruleIndex": codes.index(finding.code),
            "level": "note" if finding.level == "note" else "error",
            "message": _message(f"{_sentence(finding)} ({finding.cause})"),
            "properties": {"cause": finding.cause},
            "locations": [{"physicalLocation": _location(finding, base)}],
        }
        for finding in findings
    ]
    run = {
        "tool": {"driver": {"name": "codemod", "version": __version__, "rules": list(map(_rule, codes))}},
        "invocations": [{"executionSuccessful": all(finding.level != "error" for finding in findings)}],
        "results": results,
    }
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _message(text: str) -> dict[str, str]:
    """SARIF reads {0} as a placeholder and [text](target) as a link."""
    return {"text": text.replace("{", "{{").replace("}", "}}").replace("](", "] (")}


def _rule(code: str) -> dict[str, Any]:
    """A rule is a code, so that an alert keeps its identity if its cause changes."""
    entry = REGISTRY.codes[code]
    return {
        "id": code,
        "shortDescription": _message(entry.title),
        "fullDescription": _message(" ".join(f"{cause.name}: {cause.what}" for cause in entry.causes)),
        "help": _message("\n".join(f"{cause.name}: {cause.why} {cause.next_step}" for cause in entry.causes)),
    }


def _location(finding: Finding, base: str) -> dict[str, Any]:
    if is_within(finding.path, base):
        artifact = {"uri": quote(os.fsencode(relative(finding.path, base))), "uriBaseId": "%SRCROOT%"}
    else:
        artifact = {"uri": Path(finding.path).as_uri()}
    return {"artifactLocation": artifact} | ({"region": {"startLine": finding.line}} if finding.line else {})
