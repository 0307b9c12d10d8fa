"""`codemod bulk` with the real git against local remotes: cloning, committing, reports and resuming."""

import json
import os
import shutil
import signal

import pytest

from codemod.cli.apply import apply
from codemod.cli.bulk import bulk
from support import codemod, read_tree, warm, write_tree
from support.bulk import BRANCH, CLEAN, SIMPLE, STUCK, TWO_MODULES, Site, eventually, password_server
from support.cli import Terminal
from support.verify import mirror_settings


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


def test_every_outcome_in_one_run_and_only_failures_are_retried(site):
    good, clean = site.remote("one/infra", SIMPLE), site.remote("clean", CLEAN)
    partial, guarded = site.remote("two/infra", SIMPLE | STUCK, branch="trunk"), site.remote("guarded", SIMPLE)
    hook = site.script("remotes/guarded.git/hooks/pre-receive", "#!/bin/sh\necho closed for the freeze\nexit 1\n")
    site.list(good.as_uri(), clean, partial, site.root / "remotes/late.git", guarded)
    before = site.branches(good)

    done = site.bulk("--open-prs", expect=1)

    assert site.statuses == ["opened", "nothing to do", "opened", "failed", "failed"]
    assert "does not exist" in site.rows[3]["error"]
    assert "closed for the freeze" in site.rows[4]["error"]
    assert "5 repositories: 2 opened, 1 nothing to do, 2 failed. Blocks: 3 migrated, 1 left." in done.stdout
    assert "[5/5]" in done.stderr
    assert "closed for the freeze" in (site.work / "report.md").read_text()
    assert site.branches(good) == before | {BRANCH: site.rows[0]["commit"]}
    assert "templatefile(" in site.git(good, "show", f"{BRANCH}:main.tf")
    assert list(site.branches(clean)) == list(site.branches(guarded)) == ["main"]
    message = site.git(partial, "log", "-1", "--format=%an%n%B", BRANCH)
    assert message.startswith("Tester\nMove off the archived")
    assert "Changed:\n- main.tf: data.template_file.boot -> local.boot" in message
    assert "Left:\n- stuck/main.tf:1: T101.unsupported-argument template_file.token" in message
    pulls = site.hub["pulls"]
    assert [(p["base"], p["head"], p["draft"]) for p in pulls] == [("main", BRANCH, True), ("trunk", BRANCH, True)]
    assert pulls[1]["body"] == (site.work / site.rows[2]["markdown"]).read_text()
    for part in (
        "## Changes",
        "## Blocks left",
        "T101.unsupported-argument",
        "`--verify` was not run",
        "## Steps",
        "codemod state",
    ):
        assert part in pulls[1]["body"]

    hook.unlink()
    site.remote("late", SIMPLE)
    for finished in (good, clean, partial):
        shutil.rmtree(finished)
    site.bulk("--open-prs", expect=1)  # a block is still left
    assert site.statuses == ["opened", "nothing to do", "opened", "opened", "opened"]
    assert len(site.hub["pulls"]) == 4
    assert (
        "stuck/main.tf:1: T101.unsupported-argument: template_file.token"
        in site.bulk("--verbose", "--exit-zero").stdout
    )
    assert json.loads(site.bulk("--open-prs", "--exit-zero", "--format", "json").stdout) == site.report
    assert len(site.hub["pulls"]) == 4


def test_each_further_option_does_the_work_that_remains(site):
    remote = site.remote("app", SIMPLE)
    site.list(remote)

    site.bulk("--dry-run")
    assert site.statuses == ["planned"]
    assert not list((site.work / "clones").iterdir())
    site.git(site.checkout(remote), "apply", site.work / site.rows[0]["patch"])

    site.bulk()
    assert site.statuses == ["committed"]
    assert read_tree(site.clone()) == read_tree(site.checkout(remote))
    assert site.git(site.clone(), "status", "--porcelain", "--branch") == f"## {BRANCH}"
    assert list(site.branches(remote)) == ["main"]
    commit = site.rows[0]["commit"]

    site.bulk("--push")
    assert (site.statuses, site.branches(remote)[BRANCH], site.hub["pulls"]) == (["pushed"], commit, [])

    site.bulk("--open-prs")
    site.bulk("--dry-run")
    assert (site.statuses, site.rows[0]["commit"], len(site.hub["pulls"])) == (["opened"], commit, 1)


def test_changed_options_and_refresh_migrate_again(site):
    remote = site.remote(
        "app", TWO_MODULES | {".codemod.toml": 'exclude = ["c"]\n', "e/.codemod.toml": 'only = ["cloudinit"]'}
    )
    site.list(remote)

    def changed(*options):
        site.bulk(*options)
        return site.git(site.clone(), "diff", "--name-only", "main", "HEAD").split()

    assert changed("--exclude", "/a") == ["b/main.tf"]
    assert changed() == ["a/main.tf", "b/main.tf"]
    site.commit(remote, {f"{folder}/{name}": text for folder in "cde" for name, text in SIMPLE.items()})
    assert changed() == ["a/main.tf", "b/main.tf"]
    assert changed("--refresh") == ["a/main.tf", "b/main.tf", "d/main.tf"]
    site.bulk("--branch", "other")
    assert list(site.branches(site.clone())) == ["main", "other"]


@pytest.mark.parametrize("kind", ["edit", "new file", "commit", "stash", "lost record"])
def test_work_by_hand_in_a_clone_is_never_thrown_away(site, kind):
    site.list(site.remote("app", SIMPLE))
    site.bulk()
    clone = site.clone()
    (clone / ("notes.txt" if kind == "new file" else "boot.tpl")).write_text("mine\n")
    if kind in ("commit", "stash"):
        site.git(clone, kind, *["--all", "--message=Mine"] * (kind == "commit"))
    if kind == "lost record":
        shutil.rmtree(site.work / "results")
    before = read_tree(clone)
    for _ in range(2):
        assert "holds changes that are not on record" in site.bulk("--refresh", expect=1).stdout
    assert read_tree(clone) == before


@pytest.mark.parametrize(
    ("hook", "how"),
    [
        ("post-checkout", signal.SIGKILL),
        ("pre-commit", signal.SIGKILL),
        ("post-receive", signal.SIGKILL),
        ("pre-commit", signal.SIGINT),
    ],
)
def test_kill_and_resume(site, hook, how):
    remotes = [site.remote(name, SIMPLE) for name in ("first", "second", "third")]
    site.list(*remotes)
    site.git(site.root, "config", "--global", "core.hooksPath", site.root / "hooks")
    stall = site.script(f"hooks/{hook}", f'#!/bin/sh\ncase "$PWD" in */second*) exec {site.blocker("block")};; esac\n')
    command = ["-m", "codemod", "bulk", "repos.txt", "--workdir", "work", "--push", "--jobs", "1"]
    env = os.environ | site.env | {"TMPDIR": str(site.root)}  # a killed run cannot clear up
    with open(os.devnull, "r+") as nothing:
        run = warm.Process(command, cwd=site.root, env=env, streams=[nothing.fileno()] * 3)
    try:
        eventually(site.blocker_has_started)
    finally:
        run.send_signal(how)
        run.wait()
    eventually(site.blocker_has_ended)
    stall.unlink()
    first = site.branches(remotes[0])
    is_cloning = hook == "post-checkout"  # every clone is made before anything is migrated
    assert (BRANCH in first) != is_cloning

    assert ("[3/3]" if is_cloning else "[2/2]") in site.bulk("--push").stderr

    assert site.statuses == ["pushed"] * 3
    assert site.branches(remotes[0]).items() >= first.items()
    assert len(list((site.work / "clones").iterdir())) == 3
    assert [site.git(remote, "rev-list", "--count", f"main..{BRANCH}") for remote in remotes] == ["1"] * 3


def test_one_that_hangs_is_ended_and_stops_no_other(site):
    site.list("ssh://127.0.0.1/hangs.git", site.remote("app", SIMPLE))
    _, seconds = site.bulk_with_one_that_hangs("--jobs", "1")
    assert site.statuses == ["failed", "committed"]
    assert site.rows[0]["error"] == f"timed out after {seconds} s (--timeout)"
    eventually(site.blocker_has_ended)


def test_credentials_are_used_but_never_written_and_never_asked_for(site):
    for name in ("right", "wrong", "asks", "token", "slash"):
        site.git(site.remote(name, SIMPLE), "update-server-info")
    with password_server(site.root / "remotes", "robot:s3cr3t@x") as host:
        site.list(
            f"http://robot:s3cr3t%40x@{host}/right.git",
            f"http://robot:s3cr3t-old@{host}/wrong.git",
            f"http://{host}/asks.git",
            f"http://s3cr3t-token@{host}/token.git",
            f"http://127.0.0.1:s3cr3t/s3cr3t@{host}/slash.git",
        )
        done = site.bulk(env={"GIT_ASKPASS": "", "SSH_ASKPASS": ""}, expect=1)
    assert site.statuses == ["committed", "failed", "failed", "failed", "failed"]
    assert site.rows[0]["repository"] == f"http://{host}/right.git"
    assert "terminal prompts disabled" in site.rows[2]["error"]
    assert "s3cr3t" not in done.stdout + done.stderr
    for path in site.work.rglob("*"):
        assert "s3cr3t" not in path.name
        assert path.is_dir() or b"s3cr3t" not in path.read_bytes(), path


def test_a_line_that_starts_with_a_dash_is_a_path(site):
    shutil.copytree(site.remote("app", SIMPLE), site.root / "-app.git")
    site.list("-app.git", f"--upload-pack=touch {site.root}/ran", "--version")
    site.bulk(expect=1)
    assert site.statuses == ["committed", "failed", "failed"]
    assert not (site.root / "ran").exists()


def test_a_checkout_is_not_touched_even_from_inside_its_hook(site):
    remote = site.remote("app", SIMPLE)
    checkout = site.checkout(remote)
    (checkout / "boot.tpl").write_text("not committed\n")

    def state():
        return {path: (path.stat().st_mtime_ns, path.stat().st_nlink) for path in checkout.rglob("*")}

    before = state()
    site.list(checkout)
    site.bulk("--open-prs", env={"GIT_DIR": str(checkout / ".git"), "GIT_INDEX_FILE": str(checkout / ".git/index")})
    assert state() == before
    assert site.git(remote, "diff", "--name-only", "main", BRANCH) == "main.tf"
    assert site.hub["pulls"][0]["origin"] == str(remote)


def test_only_the_migration_is_committed_whatever_the_users_git_settings(site):
    files = {f"é [1]/{name}": text.replace("\n", "\r\n") for name, text in SIMPLE.items()}
    remote = site.remote("app", files | SIMPLE | {"notes.txt": "crlf\r\n"})
    write_tree(site.checkout(remote), {".git/info/attributes": "* -text\n"})
    site.commit(remote, {".gitattributes": "*.txt text\n"})
    site.config.write_text("[core]\nautocrlf = true\n[clone]\ndefaultRemoteName = up\n[user]\nuseConfigOnly = true\n")
    site.list(remote)
    site.bulk()
    site.bulk("--refresh", "--push")
    changed = site.git(remote, "diff", "--name-only", "-z", "main", BRANCH)
    assert changed == "main.tf\0é [1]/main.tf\0"
    assert "\r" not in site.git(remote, "show", f"{BRANCH}:main.tf")
    assert "\n" not in site.git(remote, "show", f"{BRANCH}:é [1]/main.tf").replace("\r\n", "")
    assert site.git(remote, "log", "-1", "--format=%an", BRANCH) == "codemod"


def test_odd_repositories(site):
    empty, headless = site.root / "empty.git", site.remote("headless", SIMPLE)
    site.git(site.root, "init", "--bare", empty)
    site.git(headless, "symbolic-ref", "HEAD", "refs/heads/gone")
    misconfigured = site.remote("config", SIMPLE | {".codemod.toml": "unsafe = 1\n"})
    site.list(empty, headless.as_uri(), misconfigured, site.remote("stuck", STUCK), site.root / "bin")
    site.bulk(expect=1)
    site.bulk("--push", "--refresh", "--exit-zero", expect=1)
    assert site.statuses == ["nothing to do", "failed", "failed", "unchanged", "failed"]
    assert "default branch" in site.rows[1]["error"]
    assert ".codemod.toml: unknown key" in site.rows[2]["error"]


def test_the_report_says_which_to_merge_first(site):
    library = site.remote("library", SIMPLE)
    call = f'module "boot" {{\n  source = "git::{library.as_uri()}?ref=v1"\n}}\n'
    comment = f'# module "old" {{ source = "git::{(site.root / "remotes/app.git").as_uri()}" }}\n'
    site.release(library, "v1", {"old.tf": comment})
    app = site.remote("app", SIMPLE | {"calls.tf": call})
    site.list(app, library)
    done = site.bulk("--open-prs", expect=1)
    assert site.report["merge_order"] == [[str(library)], [str(app)]]
    assert [row["merge_after"] for row in site.rows] == [[str(library)], []]
    assert f"1. {library}\n2. {app} (uses {library}, pinned)" in done.stdout
    assert f"1. `{library}`\n2. `{app}`" in (site.work / "report.md").read_text()
    first, second = site.hub["pulls"]
    assert f"## Merge first\n\nThis code uses modules from:\n\n- `{library}` (pinned) {first['url']}" in second["body"]


def test_interactive_asks_even_after_a_plain_run_and_quit_leaves_the_rest_for_later(site):
    remotes = [site.remote(name, TWO_MODULES) for name in ("first", "second")]
    site.list(*remotes)
    site.bulk()
    terminal = Terminal(site.root, "bulk repos.txt --workdir work --interactive --push", **site.env)
    terminal.answer("y", "q")
    terminal.finish()
    assert site.statuses == ["pushed", "failed"]
    assert site.git(remotes[0], "diff", "--name-only", "main", BRANCH) == "a/main.tf"
    assert BRANCH not in site.branches(remotes[1])


def test_every_option_of_apply_is_one_of_bulk():
    def options(command):
        return {name for parameter in command.params for name in parameter.opts if name.startswith("-")}

    assert options(apply) - {"--html"} <= options(bulk)  # bulk always writes its page


def test_a_full_disk_exits_2_and_stops_no_other(site):
    remotes = [site.remote(name, SIMPLE) for name in ("full", "app")]
    site.git(site.root, "config", "--global", "core.hooksPath", site.root / "hooks")
    site.script(
        "hooks/pre-commit", '#!/bin/sh\ncase "$PWD" in */clones/full-*) echo No space left on device; exit 1;; esac\n'
    )
    site.list(*remotes)
    site.bulk("--exit-zero", expect=2)
    assert site.statuses == ["failed", "committed"]


def test_a_folder_that_is_no_repository_is_named_so(site):
    site.list(site.checkout(site.remote("app", {"inner/main.tf": ""})) / "inner")
    site.bulk(expect=1)
    assert "not the top of a git repository" in site.rows[0]["error"]


def test_shards_share_out_the_list(site):
    names = [f"missing-{number}" for number in range(9)]
    site.list(*names)
    seen = []
    for shard in ("1/2", "2/2"):
        site.bulk("--shard", shard, expect=1)
        seen += [row["repository"] for row in site.rows]
    assert sorted(seen) == names


def test_verify_is_done_when_asked_for_and_then_kept(site, toolchain):
    site.list(site.remote("app", SIMPLE), site.remote("two", TWO_MODULES))
    site.bulk()
    mirror = f'provider_installation {{\n  filesystem_mirror {{\n    path = "{toolchain}/with-template"\n  }}\n}}\n'
    (site.root / "terraformrc").write_text(mirror)
    (site.root / "tmp").mkdir()
    env = {"TF_CLI_CONFIG_FILE": str(site.root / "terraformrc"), "TMPDIR": str(site.root / "tmp")}
    site.bulk("--jobs", "1", "--verify", "--engine", toolchain / "bin/terraform", env=env)
    site.bulk("--open-prs")
    assert "1 same, 0 different, 0 not checked" in site.hub["pulls"][0]["body"]
    assert "2 same, 0 different, 0 not checked" in site.hub["pulls"][1]["body"]
    assert not list((site.root / "tmp").iterdir())
    assert site.git(site.clone(), "status", "--porcelain", "--ignored") == ""


def test_without_the_old_provider_verify_says_so_once_at_the_start(site, toolchain):
    site.list(site.remote("app", SIMPLE), site.remote("two", TWO_MODULES))
    env = mirror_settings(site.root, toolchain / "without-template")
    done = site.bulk("--dry-run", "--verify", "--engine", toolchain / "bin/terraform", env=env, expect=2)
    assert (done.stdout + done.stderr).count("cannot install hashicorp/template") == 1
    assert "Cloning" not in done.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.txt"], "cannot read missing.txt: No such file"),
        (["repos.txt", "--dry-run", "--push"], "cannot go with"),
        (["repos.txt", "--shard", "0/4"], "I from 1 to N"),
        (["repos.txt", "--branch", "a..b"], "does not allow"),
        (["repos.txt", "--branch", "-f"], "does not allow"),
        (["repos.txt", "--verify", "--engine", "no-such-engine"], "cannot find no-such-engine"),
        (["repos.txt", "--timeout", "nan"], "a number of seconds"),
        (["repos.txt", "--workdir", ""], "give a folder"),
        (["repos.txt", "--workdir", "repos.txt"], "cannot work in"),
    ],
)
def test_a_run_that_cannot_start_exits_2(site, arguments, message):
    site.list("app")
    done = codemod(site.root, "bulk", "--workdir", "work", *arguments)
    assert done.returncode == 2
    assert message in done.stderr
    assert not site.work.exists()
