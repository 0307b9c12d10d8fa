"""Keeps the credentials in a URL, and tokens of well-known forms, out of reports and logs."""

from __future__ import annotations

import re
from collections.abc import Iterable

_HOLE = "\0"  # stands for a reference while the text around it is masked
_HOST_AND_PORT = rf"(?:[\w-]+\.[\w.-]+|localhost|{_HOLE}):(?:[0-9]+|{_HOLE})/"
# A password may hold an unescaped slash. A name alone may be a token, except for ssh, where it is a login name.
_USER_INFO = rf"(?<=://)(?:(?!{_HOST_AND_PORT})[^/\s:]*:\S*|(?<!ssh://)[^/\s]*)@"
_SHORTEST_TOKEN = 16
_SECRET_NAME = r"(?i)([?&](?=[\w-]*?(?:key|token|secret|password|sig|credential))[\w-]*=)"
_SECRET_PARAMETER = rf"{_SECRET_NAME}([^&\s]*)"
_TOKEN = (
    r"(?<![A-Za-z0-9])(?:"
    r"(?:gh[pousr]|npm|hf|[rs]k_(?:live|test)|do[opr]_v1)_[A-Za-z0-9]{20,}"
    r"|(?:github_pat_|gl(?:pat|dt|rt|ptt|cbt)-|xox[abeprs]-|xapp-|hv[bsr]\.|dckr_pat_|pypi-AgE|AIza|ya29\.|ATBB|ATATT)"
    r"[\w-]{20,}(?:\.[\w-]+)*"
    r"|A[KS]IA[A-Z0-9]{16}"
    r"|[A-Za-z0-9]{14}\.atlasv1\.[\w-]+"
    r"|eyJ[\w-]{10,2000}\.eyJ[\w-]+\.[\w-]*"
    r")"
)

# In code a URL ends at its string's quote.
_USER_INFO_IN_CODE = rf"(?<=://)(?:(?!{_HOST_AND_PORT})[^/\s:\"]*:(?:(?!://)[^\s\"])*|(?<!ssh://)[^/\s\"]*)@"
_SECRET_PARAMETER_IN_CODE = rf"{_SECRET_NAME}(?!=)([^&\s\"'\\]*)"
_REFERENCE = r"[$%]\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}"
_PLACEHOLDER = r"\$[A-Za-z_]\w*|%(?:\[\d+\])?[sv]|\{\{[\w.-]+\}\}"  # of a shell, format() or another template language


def without_credentials(text: str, urls: Iterable[str] = ()) -> str:
    """The text with no credentials in its URLs, and with those of `urls` hidden even where they stand alone."""
    text = re.sub(_TOKEN, "***", re.sub(_SECRET_PARAMETER, r"\1***", re.sub(_USER_INFO, "", text)))
    return re.sub(known, "***", text) if (known := _standing_alone(urls)) else text


def _standing_alone(urls: Iterable[str]) -> str:
    """A pattern for the credentials of these URLs, wherever they stand. Empty if they have none."""
    secrets: set[str] = set()
    for url in urls:
        secrets.update(value for _, value in re.findall(_SECRET_PARAMETER, url))
        for user_info in re.findall(_USER_INFO, url):
            name, _, password = user_info[:-1].partition(":")
            secrets.update([password, name] if _may_be_token(name, password) else [password])
    if not (secrets := secrets - {"", "git"}):
        return ""
    from urllib.parse import unquote

    longest_first = sorted({*secrets, *map(unquote, secrets)}, key=len, reverse=True)
    return rf"(?<![^\W_])(?:{'|'.join(map(re.escape, longest_first))})(?![^\W_])"


def _may_be_token(name: str, password: str) -> bool:
    return name != "git" and (not password or len(name) >= _SHORTEST_TOKEN)


class CodeMask:
    """Puts *** for each credential in code that a person reviews. References stay: one may be the very change."""

    def __init__(self, urls: Iterable[str] = ()) -> None:
        self._known = _standing_alone(urls)

    def __call__(self, code: str) -> str:
        code = re.sub(_TOKEN, "***", _with_masked_urls(code))
        return re.sub(self._known, "***", code) if self._known else code


def _with_masked_urls(code: str) -> str:
    if not re.search("[?&@]", code):
        return code
    code = code.replace(_HOLE, r"\x00")
    references, text = re.findall(_REFERENCE, code), re.sub(_REFERENCE, _HOLE, code)
    text = re.sub(_USER_INFO_IN_CODE, _masked_user_info, text)
    text = re.sub(_SECRET_PARAMETER_IN_CODE, lambda found: found[1] + _masked(found[2]), text)
    inner = (reference[:2] + _with_masked_urls(reference[2:-1]) + "}" for reference in references)
    return re.sub(_HOLE, lambda _: next(inner), text)


def _masked_user_info(found: re.Match[str]) -> str:
    name, colon, password = found[0].removesuffix("@").partition(":")
    return f"{_masked(name) if _may_be_token(name, password) else name}{colon}{_masked(password)}@"


def _masked(value: str) -> str:
    return value if re.fullmatch(_PLACEHOLDER, value) else re.sub(f"[^{_HOLE}]+", "***", value)
