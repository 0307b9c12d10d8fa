"""No source, version or CLI configuration makes a reader fail."""

import random

from codemod.analysis.downloaded import allows_release
from codemod.project.module_source import ModuleSource
from codemod.remote.cli_config import CliConfig
from codemod.remote.versions import Release, registry_candidates


def texts(words, count=2000):
    randomness = random.Random(0)
    return ["".join(randomness.choices(words, k=randomness.randrange(10))) for _ in range(count)]


def test_any_source_names_a_package():
    words = ["git::", "s3::", "tfr://", "https://", "github.com/", "git@", "a.b", "//", "ref", ".git", *"a/:@?&=%.[é\n"]
    for source in map(ModuleSource.of, texts(words)):
        assert isinstance(source.package, str) and isinstance(source.name, str) and not source.folder.startswith("/")


def test_any_version_is_compared_and_only_later_releases_are_offered():
    releases = [Release.of(tag) for tag in ("1.0.0", "1.2.0", "2.0.0")]
    versions = texts(["~>", ">=", "!=", "-rc1", "+b", "1.2.0", "9" * 5000, *"<=v10., "])
    for constraint, version in zip(versions, reversed(versions), strict=True):
        assert allows_release(constraint, version) in (True, False)
        assert {found.name for found in registry_candidates(releases, constraint, "1.0.0")} <= {"1.2.0", "2.0.0"}


def test_any_cli_configuration_gives_a_token_or_none(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("TF_CLI_CONFIG_FILE", str(tmp_path / "rc"))
    blocks = ['credentials "a.b" {\n', 'host "a.b" {\n', '{"credentials":', '{"a.b":', "token =", "services ="]
    for text in texts([*blocks, '"a"', "\n}\n", *"{}[]1,\n"], count=500):
        (tmp_path / "rc").write_text(text)
        config = CliConfig(is_tofu=False)
        assert isinstance(config.token("a.b"), str) and isinstance(config.modules_api("a.b"), str | None)
