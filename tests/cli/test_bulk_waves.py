"""`codemod bulk` on repositories that pin each other: waiting, waves and --raise-pins."""

import json
import shutil

import pytest

from support.bulk import BRANCH, CLEAN, SIMPLE, Site

FREE = {"main.tf": 'output "boot" {\n  value = "listen 80"\n}\n'}


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


def call(remote, pin="?ref=v1.0.0", name="lib"):
    return f'module "{name}" {{\n  source = "git::{remote.as_uri()}{pin}"\n}}\n'


def released(site, name, files):
    remote = site.remote(name, files)
    site.release(remote, "v1.0.0")
    return remote


def added_lines(site, index=0):
    return [line[1:].strip() for line in site.patch(index).splitlines() if line.startswith("+ ")]


def layered(site):
    boot = released(site, "boot", SIMPLE)
    platform = released(site, "platform", {"main.tf": 'module "a" {\n  source = "./a"\n}\n', "a/main.tf": call(boot)})
    app = released(site, "app", {"main.tf": call(platform)})
    site.list(app, platform, boot)
    return app, platform, boot


def test_three_waves_free_a_layered_fleet(site):
    app, platform, boot = layered(site)

    done = site.bulk("--open-prs", expect=1)
    assert site.statuses == ["waiting", "waiting", "opened"]
    assert site.report["merge_order"] == [[str(boot)], [str(platform)], [str(app)]]
    assert f"{app}: for {platform} at v1.0.0, which calls {boot} at v1.0.0, which uses the provider" in done.stdout
    assert [(row["wave"], row["risks"]["waiting"]) for row in site.rows] == [(3, 1), (2, 1), (1, 0)]
    assert "Nothing to do" not in site.markdown() and "`main.tf:2`" in site.markdown()
    assert "| Not checked | Waiting |" in (site.work / "report.md").read_text()
    assert "templatefile" in (site.work / "report.html").read_text()
    assert "no later release is free of it" in site.bulk("--raise-pins", "--exit-zero").stdout

    site.release(boot, "v1.0.1", {"README": "Still the provider.\n"})
    site.release(boot, "v1.1.0")
    site.release(boot, "v1.2.0", {"README": "Later.\n"})
    site.bulk("--open-prs", expect=1)
    assert site.statuses == ["waiting", "waiting", "opened"]
    site.bulk("--open-prs", "--raise-pins", expect=1)
    assert site.statuses == ["waiting", "opened", "opened"]
    assert site.git(platform, "show", f"{BRANCH}:a/main.tf") == call(boot, "?ref=v1.1.0").strip()
    body = site.hub["pulls"][1]["body"]
    for commit in site.git(boot, "log", "--no-merges", "--format=%h %s", "v1.0.0..v1.1.0").splitlines():
        assert f"`{commit}`" in body
    for part in ("Raises 1 module pin.", "## Why", "Tag a release", "pipx install", "codemod state"):
        assert part in body

    site.release(platform, "v1.1.0")
    site.bulk("--open-prs", "--raise-pins")
    assert site.git(app, "show", f"{BRANCH}:main.tf") == call(platform, "?ref=v1.1.0").strip()
    assert "Skipping 3 of 3" in site.bulk("--open-prs").stderr
    assert len(site.hub["pulls"]) == 3


def test_only_the_called_folder_at_the_pinned_version_counts(site):
    library = released(site, "library", SIMPLE | {"plain/main.tf": CLEAN["main.tf"]})
    site.release(library, "v1.1.0", FREE)
    pins = ["//plain?ref=v1.0.0", "?ref=v1.1.0", "", "?ref=main", "?ref=v1.0.0", "?ref=gone", "//../..?ref=v1.1.0"]
    apps = [site.remote(f"app{n}", {"main.tf": call(library, pin)}) for n, pin in enumerate(pins)]
    excluded = site.remote(
        "excluded", {"old/main.tf": call(library), "a.tf": call(library), ".codemod.toml": 'exclude = ["old", "a.tf"]'}
    )
    site.list(*apps, excluded, library)
    site.bulk("--dry-run", expect=1)
    assert site.statuses == ["nothing to do"] * 4 + ["waiting"] * 3 + ["nothing to do"] * 2
    assert "was not read: it has no such tag" in site.rows[5]["waiting_for"][0]["reason"]


def test_each_run_looks_at_the_waiting_ones_again(site):
    library = released(site, "library", SIMPLE)
    follows, by_hand = site.remote("follows", {"main.tf": call(library, "")}), site.remote("b", {"b.tf": call(library)})
    site.list(follows, by_hand, library)
    site.bulk("--push", expect=1)
    assert [row["waiting_for"][0]["is_pinned"] for row in site.rows[:2]] == [False, True]
    site.release(library, "v2.0.0")
    site.commit(by_hand, {"b.tf": call(library, "?ref=v2.0.0")})
    site.bulk("--push")
    assert site.statuses == ["nothing to do", "nothing to do", "merged"]
    assert site.markdown() == "Nothing to do.\n"


@pytest.mark.parametrize("options", [[], ["--raise-pins"]])
def test_a_waiting_repository_is_cloned_again_only_when_something_is_new(site, options):
    library = released(site, "library", SIMPLE)
    app = site.remote("app", {"main.tf": call(library)})
    site.list(app.as_uri(), library)

    def clones():
        return "Cloning" in site.bulk(*options, expect=1).stderr

    assert [clones(), clones()] == [True, False]
    site.commit(app, {"README": "It moved on.\n"})
    assert [clones(), clones()] == [True, False]
    site.commit(library, {"README": "So did the library.\n"})
    assert not clones()
    site.git(library, "tag", "--force", "v1.0.0", "main")
    assert [clones(), clones()] == [True, False]
    site.commit(app, {f"own/{name}": text for name, text in SIMPLE.items()})
    assert [clones(), clones()] == [True, False]
    assert site.statuses == ["committed", "committed"]


def test_a_pin_keeps_its_style(site):
    library = released(site, "org/terraform-aws-boot", SIMPLE)
    old = site.git(library, "rev-parse", "main")
    site.release(library, "boot/v3.0")
    for tag in ("v1.1.0-rc.1", "v1.1", "v1.1.0", "boot/v3.1"):
        site.release(library, tag, FREE | {"README": tag})
    new = site.git(library, "rev-parse", "v1.1.0^{commit}")
    site.git(library, "tag", "--delete", "boot/v3.0")
    site.git(library, "tag", "boot/v0.1", old)
    site.git(library, "tag", "boot/v0.2", new)
    registry = 'module "%s" {\n  source  = "org/boot/aws"\n  version = "%s"%s\n}\n'
    files = {
        "a.tf": "\ufeff" + call(library, "?depth=1&ref=v1.0.0", "a").replace("\n", "\r\n"),
        "b.tf": call(library, f"?ref={old[:9]}", "b") + call(library, "?ref=refs/tags/boot/v0.1", "c"),
        "c.tf": registry % ("d", "~> 1.0.0", "")
        + registry % ("e", "1.0.0", " # é 1.0.0")
        + registry % ("f", "~> 1.0", ""),
        "d.tf.json": json.dumps({"module": {"g": {"source": "org/boot/aws", "version": "= 1.0.0"}}}),
    }
    app = site.remote("app", files)
    site.list(app, library)
    site.bulk("--raise-pins")
    for name, text in files.items():
        text = text.replace("1.0.0", "1.1.0").replace(old[:9], new[:9]).replace("v0.1", "v0.2")
        assert (site.clone() / name).read_bytes().decode() == text


def test_a_new_major_version_is_reported_and_not_taken(site):
    library = released(site, "library", SIMPLE)
    site.release(library, "v2.0.0", FREE)
    site.list(site.remote("app", {"main.tf": call(library)}), library)
    assert "v2.0.0 is free of it, but is a new major version" in site.bulk("--raise-pins", expect=1).stdout
    assert site.statuses == ["waiting", "nothing to do"]


def test_a_release_that_pins_an_old_module_is_not_free(site):
    _, platform, boot = layered(site)
    site.release(boot, "v1.1.0", FREE)
    site.release(platform, "v1.1.0", {"README": "No change to the code.\n"})
    site.release(platform, "v1.2.0", {"a/main.tf": call(boot, "?ref=v1.1.0")})
    site.bulk("--dry-run", "--raise-pins")
    assert added_lines(site) == [f'source = "git::{platform.as_uri()}?ref=v1.2.0"']
    site.bulk("--dry-run", expect=1)
    assert site.statuses[0] == "waiting"


@pytest.mark.parametrize("first", ["open", "merged", "merged, in a new work folder"])
def test_pins_follow_a_repositorys_own_migration_without_force(site, first):
    library = released(site, "library", SIMPLE)
    app = site.remote("app", SIMPLE | {"main.tf": SIMPLE["main.tf"] + call(library)})
    site.list(library.as_uri(), app.as_uri())
    site.bulk("--open-prs", expect=1)
    assert (site.statuses, len(site.rows[1]["waiting_for"])) == (["opened", "opened"], 1)
    earlier = site.branches(app)[BRANCH]
    site.release(library, "v1.1.0")
    if first != "open":
        site.release(app, "v1.0.0")
        site.set_hub(pulls=[pull | {"state": "MERGED"} for pull in site.hub["pulls"]])
    if "new" in first:
        shutil.rmtree(site.work)
    for _ in range(2):
        site.bulk("--open-prs", "--raise-pins")
    site.git(app, "merge-base", "--is-ancestor", earlier, BRANCH)
    text = site.git(app, "show", f"{BRANCH}:main.tf")
    assert "templatefile(" in text and "ref=v1.1.0" in text
    [told] = site.hub["pulls"][1]["comments"] if first == "open" else [p["body"] for p in site.hub["pulls"][2:]]
    assert "## Commits that come with them" in told


@pytest.mark.parametrize("pin", ["?ref=v1.0.0", ""])
def test_what_a_caller_declares_for_a_module_goes_when_that_is_free(site, pin):
    library = released(site, "library", SIMPLE)
    code = 'provider "template" {}\n\n' + call(library, pin).replace("}", "\n  providers = { template = template }\n}")
    lock = 'provider "registry.terraform.io/hashicorp/template" {\n  version = "2.2.0"\n}\n'
    own = {f"own/{name}": text for name, text in SIMPLE.items()}
    app = site.remote("app", own | {"main.tf": code, ".terraform.lock.hcl": lock})
    site.list(app, library)
    site.bulk("--open-prs", expect=1)
    assert site.git(app, "diff", "--name-only", "main", BRANCH) == "own/main.tf"
    for remote in (library, app):
        site.release(remote, "v1.1.0")
    site.set_hub(pulls=[pull | {"state": "MERGED"} for pull in site.hub["pulls"]])
    site.bulk("--open-prs", "--raise-pins")
    assert len(site.hub["pulls"]) == 3
    assert site.git(app, "show", f"{BRANCH}:main.tf") == call(library, pin.replace("1.0.0", "1.1.0")).strip()
    assert ".terraform.lock.hcl" in site.git(app, "diff", "--name-only", "main", BRANCH)


def test_terragrunt_units_wait_and_a_pin_that_they_share_suits_all(site):
    library = released(site, "library", {f"{m}/{name}": text for m in "ab" for name, text in SIMPLE.items()})
    site.release(library, "v1.1.0", {"a/main.tf": FREE["main.tf"]})
    site.release(library, "v1.2.0", {"b/main.tf": FREE["main.tf"]})
    source = 'terraform {\n  source = "git::' + library.as_uri() + '//%s?ref=%s"\n}\n'
    include = 'include {\n  path = find_in_parent_folders("root.hcl")\n}\n'
    declares = 'generate "p" {\n  path = "p.tf"\n  if_exists = "skip"\n  contents = <<E\nprovider "template" {}\nE\n}\n'
    files = {
        "root.hcl": source % ("${path_relative_to_include()}", "v1.0.0"),
        "a/terragrunt.hcl": include,
        "b/terragrunt.hcl": include,
        "c/terragrunt.hcl": source % ("a", "v1.0.0") + declares,
        "c/own.tf": SIMPLE["main.tf"].replace('"boot"', '"own"').replace(".boot.", ".own."),
        "d/terragrunt.hcl": 'locals {\n  ref = lower("v1.0.0")\n}\n' + source % ("a", "${local.ref}"),
    }
    site.list(site.remote("live", files), library)
    site.bulk("--dry-run", expect=1)
    assert [wait["module"] for wait in site.rows[0]["waiting_for"]] == list("abcd")
    assert "the pin is computed" in site.bulk("--raise-pins", expect=1).stdout
    assert [wait["module"] for wait in site.rows[0]["waiting_for"]] == ["d"]
    assert "ref=v1.2.0" in (site.clone() / "root.hcl").read_text()
    unit = (site.clone() / "c/terragrunt.hcl").read_text()
    assert "ref=v1.1.0" in unit and 'provider "template"' not in unit
    assert "templatefile(" in (site.clone() / "c/own.tf").read_text()
    assert "| `a` | `a` |  |\n| `b` | `b` |  |\n| `c` | `c` |  |" in site.markdown()
    assert [block["module"] for block in site.rows[0]["summary"]["blocks"]] == ["c"]


@pytest.mark.parametrize("new", ["", "removed {\n  from = template_dir.d\n}\n"])
def test_a_caller_is_warned_of_a_template_dir_that_would_delete_its_files(site, new):
    old = 'resource "template_dir" "d" {\n  source_dir = "${path.module}/in"\n  destination_dir = "out"\n}\n'
    library = released(site, "library", {"main.tf": old, "in/a": "a"})
    site.release(library, "v1.1.0", {"main.tf": FREE["main.tf"] + new})
    site.list(site.remote("app", {"main.tf": call(library)}), library)
    site.bulk("--dry-run", "--raise-pins")
    assert ("template_dir deletes the new files" in site.markdown()) == (not new)


def test_work_by_hand_in_a_waiting_clone_is_pushed(site):
    library = released(site, "library", SIMPLE)
    app = site.remote("app", SIMPLE | {"calls.tf": call(library)})
    site.list(app, library)
    site.bulk(expect=1)
    (site.clone() / "boot.tpl").write_text("mine\n")
    site.git(site.clone(), "commit", "--all", "--message=Mine")
    site.commit(app, {"README": "It moved on.\n"})
    site.bulk("--push", expect=1)
    assert site.git(app, "show", f"{BRANCH}:boot.tpl") == "mine"


def test_a_circle_of_pins_ends_and_a_repository_can_wait_for_itself(site):
    one, two = site.root / "remotes/one.git", site.root / "remotes/two.git"
    released(site, "one", SIMPLE | {"calls.tf": call(two)})
    released(site, "two", {"calls.tf": call(one)})
    mono = released(site, "mono", {f"lib/{name}": text for name, text in SIMPLE.items()})
    site.release(mono, "v1.1.0", {"lib/main.tf": FREE["main.tf"], "live/main.tf": call(mono, "//lib?ref=v1.0.0")})
    site.list(one, two, mono)
    site.bulk("--dry-run", "--raise-pins", expect=1)
    assert site.report["merge_circle"] == [str(one), str(two)]
    assert added_lines(site, 2) == [f'source = "git::{mono.as_uri()}//lib?ref=v1.1.0"']


def test_a_module_that_hangs_fails_alone_and_its_caller_waits(site):
    hangs = "ssh://127.0.0.1/hangs.git"
    site.list(hangs, site.remote("app", {"main.tf": f'module "a" {{\n  source = "git::{hangs}?ref=v1"\n}}\n'}))
    done, _ = site.bulk_with_one_that_hangs()
    assert "which was not read: it cannot be cloned" in done.stdout
    assert site.statuses == ["failed", "waiting"]


def test_a_shard_follows_pins_into_other_shards(site):
    remotes = layered(site)
    seen = {}
    for number in range(1, 4):
        site.bulk("--shard", f"{number}/3", "--dry-run", "--exit-zero")
        seen |= {row["repository"]: (row["status"], row["wave"]) for row in site.rows}
        shutil.rmtree(site.work)
    assert [seen[str(remote)][0] for remote in remotes] == ["waiting", "waiting", "planned"]
    assert seen[str(remotes[0])][1] == 3


def test_a_record_of_an_earlier_release_that_had_nothing_to_do_now_waits(site):
    layered(site)
    site.bulk("--push", expect=1)
    later = "calls dependencies waits raised announced risks knows_callers callers risks_to_callers".split()
    for path in site.work.glob("results/*.json"):
        path.write_text(json.dumps({k: v for k, v in json.loads(path.read_text()).items() if k not in later}))
    commit = site.rows[2]["commit"]
    site.bulk("--push", expect=1)
    assert (site.statuses, site.rows[2]["commit"]) == (["waiting", "waiting", "pushed"], commit)
