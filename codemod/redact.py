"""Keeps the credentials in a URL out of reports and logs."""

from __future__ import annotations

import re

_USER_INFO = re.compile(r"(?<=://)[^/\s]*@")
_SECRET_PARAMETER = re.compile(r"(?i)([?&][\w-]*(?:key|token|secret|password|signature|sig|credential)[\w-]*=)[^&\s]*")


def without_credentials(text: str) -> str:
    return _SECRET_PARAMETER.sub(r"\1***", _USER_INFO.sub("", text))
