"""The code of several repositories, joined by the calls from one into another."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass
class JoinedCode:
    names: dict[str, str] = field(default_factory=dict)  # of the repositories, by the folder that holds each
    remote_calls: dict[str, dict[str, str]] = field(default_factory=dict)  # as Options has them

    def add_call(self, caller: str, name: str, target: str) -> None:
        self.remote_calls.setdefault(caller, {})[name] = target
