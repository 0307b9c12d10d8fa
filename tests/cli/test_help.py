"""Help, explanations, completion, the pre-commit hooks, and the docs that describe them."""

import os
import re
import shlex
import subprocess
import sys

import click
import pytest
import yaml

from codemod import __version__
from codemod.cli import COMMANDS, main
from codemod.migration.config import KEYS
from support import ENVIRONMENT, ROOT, codemod, write_tree
from support.cli import module

WITH_SCRIPTS = ENVIRONMENT | {"PATH": os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]}


def command(name):
    return main.get_command(click.Context(main), name)


def test_version(tmp_path):
    assert codemod(tmp_path, "--version").stdout == f"codemod {__version__}\n"


@pytest.mark.parametrize("name", ["", "apply", "check", "explain"])
def test_help_has_examples_that_the_parser_accepts(tmp_path, name):
    examples = re.findall(r"(?m)^ +codemod (.*?)(?: >\S+)?  ", codemod(tmp_path, *name.split(), "--help").stdout)
    assert examples
    for example in examples:
        subcommand, *arguments = shlex.split(example)
        command(subcommand).make_context(subcommand, arguments)


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_starts_in_a_new_interpreter(tmp_path, name):
    """The warm server has imported everything, which would hide a cycle that only one order of imports shows."""
    assert codemod(tmp_path, name, "--help", cold=True).stdout.startswith(f"Usage: codemod {name}")


def test_a_misspelt_command_gets_a_hint(tmp_path):
    done = codemod(tmp_path, "aply")
    assert done.returncode == 2
    assert "Did you mean 'apply'?" in done.stderr


def test_the_manual_has_every_command_option_and_key():
    manual = (ROOT / "docs/reference/cli.md").read_text()
    options = [option for name in ("apply", "check") for option in command(name).params]
    flags = [flag for option in options for flag in option.opts + option.secondary_opts if flag.startswith("-")]
    wanted = [*(f"codemod {name}" for name in COMMANDS), *(f"`{flag}" for flag in flags), *(f"{k} = " for k in KEYS)]
    assert [text for text in wanted if text not in manual] == []


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("codemod ap", ["apply"]),
        ("codemod apply --dr", ["--dry-run"]),
        ("codemod check --format s", ["sarif"]),
        ("codemod apply --skip template-d", ["template-dir"]),
        ("codemod explain T60", ["T601"]),
        ("tf-template-codemod ch", ["check"]),
    ],
)
def test_bash_completes(typed, offered):
    name = typed.split()[0]
    script = f"""
        eval "$({name} completion bash)"
        COMP_WORDS=({typed}) COMP_CWORD={len(typed.split()) - 1}
        $(complete -p {name} | sed 's/.*-F \\([^ ]*\\).*/\\1/') {name}
        echo "${{COMPREPLY[@]}}"
    """
    done = subprocess.run(["bash", "-c", script], env=WITH_SCRIPTS, capture_output=True, text=True)
    assert done.stdout.split() == offered, done.stderr


def test_the_hooks_work_under_pre_commit(tmp_path):
    def run(*arguments):
        env = WITH_SCRIPTS | {"PRE_COMMIT_HOME": str(tmp_path / "cache")}
        return subprocess.run(arguments, cwd=tmp_path / "repo", env=env, capture_output=True, text=True)

    manifest = ROOT / ".pre-commit-hooks.yaml"
    # The installed command stands in for the one that pre-commit would download and build.
    hooks = [hook | {"language": "system"} for hook in yaml.safe_load(manifest.read_text())]
    module(tmp_path / "repo/app", "a")
    other = module(tmp_path / "repo/other", "b")
    write_tree(tmp_path, {"repo/.pre-commit-config.yaml": yaml.dump({"repos": [{"repo": "local", "hooks": hooks}]})})
    run("git", "init")
    run("git", "add", "app", ".pre-commit-config.yaml")
    assert run("pre-commit", "validate-manifest", manifest).returncode == 0

    failed = run("pre-commit", "run", "codemod-check")
    assert failed.returncode == 1
    assert failed.stdout.count("app/main.tf:1") == 1
    assert "files were modified by this hook" in run("pre-commit", "run", "codemod-apply").stdout
    run("git", "add", "app")
    assert run("pre-commit", "run").stdout.count("Passed") == 2
    assert "template_file" in (other / "main.tf").read_text()
