"""Saving: a fault at any step leaves the files wholly old or wholly new, and nothing else in the tree."""

import builtins
import errno
import io
import itertools
import os
import resource
import shutil
import signal
import stat
import threading
from functools import cache

import pytest

from codemod.output import locks
from codemod.output.save import recover, save
from codemod.project.options import Options
from codemod.project.scope import Scope
from codemod.results import FileChange
from support import read_tree, write_tree

OLD = {"a/main.tf": b"old main\n", "a/provider.tf": b"old provider\n", "b/outputs.tf": b"old outputs\n", "b/t": b"t"}
NEW = {"a/main.tf": b"new main\n", "b/outputs.tf": b"new outputs\n", "b/t": b"t"}
STEPS = [(os, name) for name in ("open", "fsync", "chmod", "link", "rename", "replace", "unlink")]
STEPS.append((builtins, "open"))


@pytest.fixture
def tree(tmp_path):
    return write_tree(tmp_path / "tree", OLD)


def changes(root):
    return [FileChange(str(root / name), old, NEW.get(name)) for name, old in OLD.items() if old != NEW.get(name)]


def recovered(*paths, write=True):
    return recover(Scope([str(path) for path in paths], Options(), ()), write=write)


def before_each_step(patch, hook):
    """Calls `hook(step number, function name, arguments)` before each call that may change the disk."""
    numbers = itertools.count()
    for module, name in STEPS:
        real = getattr(module, name)

        def step(*arguments, name=name, real=real, **keywords):
            if real is not io.open or isinstance(arguments[0], int):
                hook(next(numbers), name, arguments)
            return real(*arguments, **keywords)

        patch.setattr(module, name, step)


def in_child(action):
    """The child's exit code: what the action returns, or minus the signal that ended it."""
    child = os.fork()
    if not child:
        try:
            os._exit(action() or 0)
        except KeyboardInterrupt:
            os._exit(-signal.SIGINT % 256)
        finally:
            os._exit(99)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def signalled(action, number, is_time):
    """Whether the signal was sent before the action ended."""

    def child():
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.signal(signal.SIGHUP, signal.SIG_DFL)
        before_each_step(pytest.MonkeyPatch(), lambda *step: is_time(*step) and os.kill(os.getpid(), number))
        action()

    code = in_child(child)
    assert code in (0, -number, -number % 256)
    return code != 0


def at(wanted):
    return lambda number, *_: number == wanted


def kill_halfway(root):
    """Leaves a/ new and b/ old."""
    assert signalled(
        lambda: save(changes(root)),
        signal.SIGKILL,
        lambda _, name, arguments: name == "replace" and arguments[1].endswith("outputs.tf"),
    )


def no_hard_links(*_):
    raise OSError(errno.EPERM, "Operation not permitted")


def test_saves_and_leaves_nothing_else(tree):
    assert save(changes(tree)) is None
    assert read_tree(tree) == NEW


@pytest.mark.parametrize("has_hard_links", [True, False])
def test_an_error_at_any_step_leaves_old_or_new(tmp_path, has_hard_links):
    failures = 0
    for step in itertools.count():
        root, struck = write_tree(tmp_path / str(step), OLD), []

        def fail(number, name, _, step=step, struck=struck):
            if number == step:
                struck.append(name)
                raise OSError(errno.ENOSPC, "No space left on device")

        with pytest.MonkeyPatch.context() as patch:
            if not has_hard_links:
                patch.setattr(os, "link", no_hard_links)
            before_each_step(patch, fail)
            failure = save(changes(root))
        if failure:
            failures += 1
            assert (failure.code, failure.message) == ("T004", "cannot save: No space left on device")
            assert ".codemod-" not in failure.path
        elif struck == ["unlink"]:
            assert recovered(root) == []
        assert read_tree(root) == (OLD if failure else NEW)
        if not struck:
            break
    assert failures > 10


def test_a_write_that_stops_short_changes_nothing(tree):
    def child():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
        *small, last = changes(tree)
        return int(save([*small, last._replace(new=b"x" * 5000)]).message != "cannot save: File too large")

    assert in_child(child) == 0
    assert read_tree(tree) == OLD


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_stop_signal_at_any_step_leaves_old_or_new(tmp_path, number):
    outcomes = []
    for step in itertools.count():
        root = write_tree(tmp_path / str(step), OLD)
        if not signalled(lambda root=root: save(changes(root)), number, lambda now, *_, step=step: now >= step):
            break
        outcomes.append([OLD, NEW].index(read_tree(root)))
    assert set(outcomes) == {0, 1}


@pytest.mark.parametrize("has_hard_links", [True, False])
def test_after_a_kill_at_any_step_the_next_run_recovers(tmp_path, monkeypatch, has_hard_links):
    if not has_hard_links:
        monkeypatch.setattr(os, "link", no_hard_links)
    halfway = 0
    for step in itertools.count():
        root = write_tree(tmp_path / str(step), OLD)
        if not signalled(lambda root=root: save(changes(root)), signal.SIGKILL, at(step)):
            break
        left = read_tree(root)
        assert all(left.get(name) in (OLD[name], NEW.get(name)) for name in OLD)
        findings = recovered(root, write=False)
        assert read_tree(root) == left
        if {name: left[name] for name in OLD if name in left} not in (OLD, NEW):
            halfway += 1
            assert [finding.code for finding in findings] == ["T005"]
        assert recovered(root) == []
        assert read_tree(root) in (OLD, NEW)
    assert halfway > 2


ADDED = {"copy/lib/run.sh": b"#!/bin/sh\n", "copy/lib/files/empty": b""}


def with_new_files(root):
    return [*(FileChange(str(root / name), b"", data, 0o755) for name, data in ADDED.items()), *changes(root)]


def test_new_files_and_their_folders_come_with_the_rest_or_not_at_all(tmp_path):
    outcomes = set()
    for step in itertools.count():
        root = write_tree(tmp_path / str(step), OLD)
        was_killed = signalled(lambda root=root: save(with_new_files(root)), signal.SIGKILL, at(step))
        assert recovered(root) == []
        outcomes.add(is_new := [OLD, NEW | ADDED].index(read_tree(root)))
        assert (root / "copy").exists() == is_new
        if not was_killed:
            break
    assert outcomes == {0, 1} and stat.S_IMODE((root / "copy/lib/run.sh").stat().st_mode) == 0o755


def test_a_file_that_appeared_is_not_overwritten_by_a_new_one(tree):
    mine = {"copy/lib/run.sh": b"mine"}
    assert save(with_new_files(write_tree(tree, mine))).code == "T004"
    assert read_tree(tree) == OLD | mine


def test_recovery_may_be_killed_too(tmp_path):
    for step in itertools.count():
        root = write_tree(tmp_path / str(step), OLD)
        kill_halfway(root)
        was_killed = signalled(lambda root=root: recovered(root), signal.SIGKILL, at(step))
        assert recovered(root) == []
        assert read_tree(root) == OLD
        if not was_killed:
            break
    assert step > 5


def test_recovery_follows_a_moved_tree(tree, tmp_path):
    kill_halfway(tree)
    moved = tree.rename(tmp_path / "moved")
    assert recovered(moved) == []
    assert read_tree(moved) == OLD


def test_recovery_keeps_an_edit_of_a_file_that_was_not_yet_replaced(tree):
    kill_halfway(tree)
    write_tree(tree, {"b/outputs.tf": "edited"})
    assert recovered(tree) == []
    assert read_tree(tree) == OLD | {"b/outputs.tf": b"edited"}


@pytest.mark.parametrize("name", ["a/main.tf", "a/provider.tf"])
def test_recovery_stops_at_an_edit_of_a_replaced_file(tree, name):
    kill_halfway(tree)
    left = read_tree(write_tree(tree, {name: "edited"}))
    [finding] = recovered(tree)
    assert (finding.code, finding.path) == ("T005", str(tree / name))
    assert read_tree(tree) == left


def test_recovery_clears_up_once_the_user_has_restored_the_files(tree):
    kill_halfway(tree)
    write_tree(tree, OLD)
    assert recovered(tree) == []
    assert read_tree(tree) == OLD


@pytest.mark.parametrize("is_repository", [True, False])
@pytest.mark.parametrize("folder", ["a", "b"])
def test_recovery_writes_nothing_outside_the_given_paths(tree, folder, is_repository):
    if is_repository:
        (tree / ".git").mkdir()
    kill_halfway(tree)
    left = read_tree(tree)
    [finding] = recovered(tree / folder)
    assert finding.code == "T005"
    assert "outside the given paths" in finding.message
    assert read_tree(tree) == left


def test_leftovers_elsewhere_in_the_repository_are_not_this_runs_business(tree):
    write_tree(tree, {".git/HEAD": "", "c/main.tf": ""})
    kill_halfway(tree)
    left = read_tree(tree)
    assert recovered(tree / "c") == []
    assert read_tree(tree) == left


def test_a_half_saved_module_is_not_saved_over(tree):
    kill_halfway(tree)
    left = read_tree(tree)
    assert "cut off" in save(changes(tree)[-1:]).message
    assert read_tree(tree) == left


def test_a_journal_from_another_copy_is_never_followed(tree, tmp_path):
    kill_halfway(tree)
    copy = shutil.copytree(tree, tmp_path / "copy")
    left = read_tree(copy)
    [finding] = recovered(copy)
    assert "another copy" in finding.message
    assert read_tree(copy) == read_tree(tree) == left


@pytest.mark.parametrize("name", [".codemod-notes", ".codemod-1.journal", ".codemod-0123456789abcdef-0.old.txt"])
def test_a_users_file_of_a_similar_name_is_left_alone(tree, name):
    write_tree(tree, {f"a/{name}": "mine"})
    assert recovered(tree) == []
    assert save(changes(tree)) is None
    assert read_tree(tree) == NEW | {f"a/{name}": b"mine"}


@pytest.mark.parametrize("ending", [".journal", ".done", "-0.old", "-0.new"])
def test_a_users_file_or_link_of_the_very_name_is_reported_and_kept(tree, ending):
    write_tree(tree, {f"a/.codemod-{'0' * 16}{ending}": b"\xff mine"})
    (tree / f"a/.codemod-{'1' * 16}{ending}").symlink_to("nowhere")
    left = read_tree(tree)
    assert [finding.code for finding in recovered(tree)] == ["T005", "T005"]
    assert read_tree(tree) == left


@pytest.mark.parametrize("by_renaming", [False, True])
@pytest.mark.parametrize("name", ["a/provider.tf", "b/outputs.tf"])
def test_an_edit_at_any_step_is_never_lost(tmp_path, name, by_renaming):
    refusals = 0
    for step in itertools.count():
        root, edited = write_tree(tmp_path / str(step), OLD), []
        draft, rename = write_tree(tmp_path, {"draft": "edited"}) / "draft", os.rename

        def edit(number, function, arguments, step=step, path=root / name, edited=edited, draft=draft, rename=rename):
            # No system call both compares and replaces, so a rename in that very instant cannot be seen.
            if number >= step and not edited and not (by_renaming and function == "replace"):
                edited.append(True)
                rename(draft, path) if by_renaming else path.write_text("edited")

        with pytest.MonkeyPatch.context() as patch:
            before_each_step(patch, edit)
            failure = save(changes(root))
        if not edited:
            break
        assert read_tree(root) == (OLD if failure else NEW) | {name: b"edited"}
        if failure:
            refusals += 1
            assert (failure.path, failure.message) == (str(root / name), "cannot save: it changed after it was read")
    assert refusals > 10


def test_a_file_deleted_after_it_was_read_stays_deleted(tree):
    (tree / "b/outputs.tf").unlink()
    assert save(changes(tree)).code == "T004"
    assert read_tree(tree) == {name: old for name, old in OLD.items() if name != "b/outputs.tf"}


@pytest.mark.parametrize("name", ["b", "b/outputs.tf"])
def test_a_path_that_became_a_link_is_not_written_through(tree, tmp_path, name):
    (tree / name).symlink_to((tree / name).rename(tmp_path / "outside"))
    assert save(changes(tree)).code == "T004"
    assert (tree / name).is_symlink()
    assert (tree / "b/outputs.tf").read_bytes() == OLD["b/outputs.tf"]


def test_a_read_only_file_holds_back_the_others(tree):
    (tree / "b/outputs.tf").chmod(0o444)
    failure = save(changes(tree))
    assert (failure.path, failure.message) == (str(tree / "b/outputs.tf"), "cannot save: the file is read-only")
    assert read_tree(tree) == OLD


def test_a_read_only_folder_holds_back_the_others(tree, monkeypatch):
    def refuse(_, name, arguments):  # as the system does for anyone but root
        if name == "open" and str(arguments[0]).startswith(f"{tree}/b/.codemod-"):
            raise PermissionError(errno.EACCES, "Permission denied", arguments[0])

    before_each_step(monkeypatch, refuse)
    assert save(changes(tree)).path == str(tree / "b/outputs.tf")
    assert read_tree(tree) == OLD


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o666, 0o755, 0o2775])
def test_the_mode_is_kept(tree, mode):
    (tree / "a/main.tf").chmod(mode)
    before = (tree / "a/main.tf").stat().st_mode
    assert save(changes(tree)) is None
    assert (tree / "a/main.tf").stat().st_mode == before


def test_no_scratch_file_is_more_open_than_its_original(tree):
    for name in OLD:
        (tree / name).chmod(0o600)
    kill_halfway(tree)
    assert {stat.S_IMODE(path.stat().st_mode) for path in tree.glob("*/.codemod-*")} == {0o600}


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_the_owner_is_kept(tree):
    os.chown(tree / "a/main.tf", 1234, 5678)
    assert save(changes(tree)) is None
    status = (tree / "a/main.tf").stat()
    assert (status.st_uid, status.st_gid) == (1234, 5678)


def test_extended_attributes_are_kept(tree):
    try:
        os.setxattr(tree / "a/main.tf", "user.team", b"platform")
    except (AttributeError, OSError):
        pytest.skip("this file system has no extended attributes")
    assert save(changes(tree)) is None
    assert os.getxattr(tree / "a/main.tf", "user.team") == b"platform"


def test_hard_links_stay_linked_inside_and_untouched_outside(tree, tmp_path):
    first, second, outside = tree / "a/main.tf", tree / "b/main.tf", tmp_path / "backup.tf"
    second.hardlink_to(first)
    outside.hardlink_to(first)
    for path in (first, second):
        assert save([FileChange(str(path), OLD["a/main.tf"], b"new")]) is None
    assert first.samefile(second)
    assert (second.read_bytes(), outside.read_bytes()) == (b"new", OLD["a/main.tf"])


@pytest.mark.parametrize(
    ("rival", "codes"),
    [
        (lambda root: [save(changes(root))], []),
        (lambda root: [save([changes(root)[-1]._replace(new=b"other")])], ["T004"]),
        (recovered, []),
        (lambda root: recovered(root / "b", write=False), []),
    ],
    ids=["same changes", "other changes", "recovery", "check"],
)
def test_a_second_run_waits_for_the_first(tree, monkeypatch, rival, codes):
    results, is_waiting, real_sleep = [], threading.Event(), locks.time.sleep
    thread = threading.Thread(target=lambda: (results.extend(rival(tree)), is_waiting.set()))

    def start_rival(_, name, arguments):
        if name == "replace" and arguments[1].endswith("outputs.tf") and not thread.ident:
            thread.start()
            is_waiting.wait()

    monkeypatch.setattr(locks.time, "sleep", lambda seconds: (is_waiting.set(), real_sleep(seconds)))
    before_each_step(monkeypatch, start_rival)
    assert save(changes(tree)) is None
    thread.join()
    assert [finding.code for finding in results if finding] == codes
    assert read_tree(tree) == NEW


def test_a_lock_that_is_never_released_gives_an_error(tree, monkeypatch):
    monkeypatch.setattr(locks, "PATIENCE_SECONDS", 0)
    with locks.tree_locked(str(tree / "b")):
        assert "holds a lock" in save(changes(tree)).message
        assert save(changes(tree)[:1]) is None  # other folders are free


def test_all_modules_of_a_run_share_one_wait_for_locks(tree, monkeypatch):
    monkeypatch.setattr(locks, "PATIENCE_SECONDS", 0.05)
    monkeypatch.setattr(locks, "_pauses", cache(list))
    with locks.tree_locked(str(tree / "b")):
        assert "holds a lock" in save(changes(tree)).message
        monkeypatch.setattr(locks.time, "sleep", lambda _: pytest.fail("it waited again"))
        assert "holds a lock" in save(changes(tree)).message
