"""A registry, and an environment in which the engine asks nothing but that."""

import os

import pytest

from support.servers.registry import Registry


@pytest.fixture
def registry():
    with Registry(token="s3cret-token") as server:
        yield server


@pytest.fixture
def env(toolchain, registry, tmp_path_factory, monkeypatch):
    """For the command line, and set in this process too. This machine cannot install hashicorp/template."""
    config = tmp_path_factory.mktemp("config") / "terraformrc"
    mirror = f'provider_installation {{\n  filesystem_mirror {{\n    path = "{toolchain}/without-template"\n  }}\n}}\n'
    config.write_text(registry.cli_config() + mirror)
    settings = {
        "PATH": f"{toolchain / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "TF_CLI_CONFIG_FILE": str(config),
        "GIT_ALLOW_PROTOCOL": "file",
        "CHECKPOINT_DISABLE": "1",
    }
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    return settings
