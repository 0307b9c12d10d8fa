"""Keeps the credentials in a URL out of reports and logs."""

from __future__ import annotations

import re
from collections.abc import Iterable

# A password may hold an unescaped slash. A bare name is a token, except for ssh, where it is a login name.
_USER_INFO = re.compile(r"(?<=://)(?:[^/\s:]*:\S*|(?<!ssh://)[^/\s]*)@")
_SECRET_PARAMETER = re.compile(
    r"(?i)([?&][\w-]*(?:key|token|secret|password|signature|sig|credential)[\w-]*=)([^&\s]*)"
)


def without_credentials(text: str, urls: Iterable[str] = ()) -> str:
    """The text with no credentials in its URLs, and with those of `urls` hidden even where they stand alone."""
    text = _SECRET_PARAMETER.sub(r"\1***", _USER_INFO.sub("", text))
    for url in urls:
        from urllib.parse import unquote

        secrets = [value for _, value in _SECRET_PARAMETER.findall(url)]
        for user_info in _USER_INFO.findall(url):
            secrets += user_info[:-1].split(":", 1)
        for secret in sorted({*secrets, *map(unquote, secrets)} - {"", "git"}, key=len, reverse=True):
            text = re.sub(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", "***", text)
    return text
