"""Keeps the credentials in a URL, and tokens of well-known forms, out of reports and logs."""

from __future__ import annotations

import re
from collections.abc import Iterable

_HOST_AND_PORT = r"[\w-]+\.[\w.-]+:[0-9]+/"
# A password may hold an unescaped slash. A name alone may be a token, except for ssh, where it is a login name.
_USER_INFO = rf"(?<=://)(?:(?!{_HOST_AND_PORT})[^/\s:]*:\S*|(?<!ssh://)[^/\s]*)@"
_SHORTEST_TOKEN = 16
_SECRET_PARAMETER = r"(?i)([?&][\w-]*(?:key|token|secret|password|signature|sig|credential)[\w-]*=)([^&\s]*)"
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


def without_credentials(text: str, urls: Iterable[str] = ()) -> str:
    """The text with no credentials in its URLs, and with those of `urls` hidden even where they stand alone."""
    text = re.sub(_TOKEN, "***", re.sub(_SECRET_PARAMETER, r"\1***", re.sub(_USER_INFO, "", text)))
    for url in urls:
        from urllib.parse import unquote

        secrets = [value for _, value in re.findall(_SECRET_PARAMETER, url)]
        for user_info in re.findall(_USER_INFO, url):
            name, _, password = user_info[:-1].partition(":")
            secrets += [password, name] if not password or len(name) >= _SHORTEST_TOKEN else [password]
        for secret in sorted({*secrets, *map(unquote, secrets)} - {"", "git"}, key=len, reverse=True):
            text = re.sub(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", "***", text)
    return text
