"""Asks a module registry for a module's releases, and where each one's code is. The engine has no command for that.

The protocol: https://developer.hashicorp.com/terraform/internals/module-registry-protocol
"""

from __future__ import annotations

import json
from functools import cached_property
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError, URLError
from urllib.parse import quote, urljoin
from urllib.request import Request, urlopen

from codemod import __version__
from codemod.remote.calls import NotRead
from codemod.remote.cli_config import CliConfig

_SECONDS_TO_ANSWER = 30
_LARGEST_ANSWER = 64 << 20


class Registry:
    """Each question raises NotRead if it gets no answer. `path` is a module's NAMESPACE/NAME/SYSTEM."""

    def __init__(self, host: str, config: CliConfig, spare_token: str = "") -> None:
        """`spare_token` is sent if the engine's configuration has none."""
        self._host, self._config, self._spare_token = host, config, spare_token
        self._failure = ""  # a host that cannot be reached is not waited for again

    def versions(self, path: str) -> list[str]:
        answer, _, _ = self._get(urljoin(self._api, f"{quote(path)}/versions"))
        try:
            return [str(entry["version"]) for entry in answer["modules"][0]["versions"]]
        except (LookupError, TypeError):
            raise NotRead(f"{self._host} gave no list of versions") from None

    def location(self, path: str, version: str) -> str:
        """The source from which the engine would download that release."""
        answer, header, _ = self._get(urljoin(self._api, f"{quote(path)}/{quote(version)}/download"))
        return str(answer.get("location") or header)

    @cached_property
    def _api(self) -> str:
        if not (url := self._config.modules_api(self._host)):
            services, _, asked = self._get(f"https://{self._host}/.well-known/terraform.json")
            if not isinstance(services.get("modules.v1"), str):
                raise NotRead(f"{self._host} is no module registry")
            url = urljoin(asked, services["modules.v1"])
        if not url.startswith(("https://", "http://")):
            raise NotRead(f"the module API of {self._host} has no HTTP address")
        return url.removesuffix("/") + "/"

    @cached_property
    def _token(self) -> str:
        return self._config.token(self._host) or self._spare_token

    def _get(self, url: str) -> tuple[dict[str, Any], str, str]:
        """The JSON object, the X-Terraform-Get header, and the URL that answered."""
        if self._failure:
            raise NotRead(self._failure)
        try:
            request = Request(url, headers={"User-Agent": f"tf-template-codemod/{__version__}"})
            if self._token:
                request.add_unredirected_header("Authorization", f"Bearer {self._token}")
            with urlopen(request, timeout=_SECONDS_TO_ANSWER) as response:
                answer = json.loads(response.read(_LARGEST_ANSWER) or b"{}")
                return dict(answer), response.headers.get("X-Terraform-Get", ""), response.url
        except HTTPError as error:
            login = f"; run `terraform login {self._host}`" if error.code in (401, 403) else ""
            raise NotRead(f"{self._host} answered with HTTP {error.code}{login}") from None
        except (OSError, HTTPException) as error:
            self._failure = f"{self._host} cannot be reached: {error.reason if isinstance(error, URLError) else error}"
            raise NotRead(self._failure) from None
        except (ValueError, TypeError, RecursionError):
            raise NotRead(f"{self._host} does not answer as a module registry does") from None
