"""No source, version or CLI configuration makes a reader fail."""

import os
from unittest import mock

from hypothesis import given, settings
from hypothesis import strategies as st

from codemod.analysis.downloaded import allows_release
from codemod.project.module_source import ModuleSource
from codemod.remote.cli_config import CliConfig
from codemod.remote.versions import Release, registry_candidates

SEEDED = settings(derandomize=True, deadline=None, max_examples=300, database=None)
RELEASES = [Release.of(tag) for tag in ("1.0.0", "1.2.0", "2.0.0")]


def made_of(words):
    return st.lists(st.sampled_from(words), max_size=10).map("".join)


SOURCES = made_of([*"git:: s3:: tfr:// https:// github.com/ git@ a.b a / // : @ ? & = ref .git % . [ é".split(), "\n"])
VERSIONS = made_of([*"~> >= < != = v 1 0 . , -rc1 +b 1.2.0".split(), " ", "9" * 5000])
CONFIGS = made_of([*'{ } [ ] = : , "a.b" "token" "credentials" credentials host services token 1'.split(), " ", "\n"])


@SEEDED
@given(SOURCES)
def test_any_source_names_a_package(text):
    source = ModuleSource.of(text)
    assert isinstance(source.package, str) and isinstance(source.name, str) and not source.folder.startswith("/")


@SEEDED
@given(VERSIONS, VERSIONS)
def test_any_version_is_compared_and_only_later_releases_are_offered(constraint, version):
    assert allows_release(constraint, version) in (True, False)
    assert {found.name for found in registry_candidates(RELEASES, constraint, "1.0.0")} <= {"1.2.0", "2.0.0"}


@SEEDED
@given(text=CONFIGS)
def test_any_cli_configuration_gives_a_token_or_none(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "fuzzed.tfrc"
    path.write_text(text)
    with mock.patch.dict(os.environ, TF_CLI_CONFIG_FILE=str(path), HOME=str(path.parent)):
        config = CliConfig(is_tofu=False)
        assert isinstance(config.token("a.b"), str) and isinstance(config.modules_api("a.b"), str | None)
