"""The GitHub action, the GitLab template and the Atlantis workflow: linted, and their shell steps run."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from support import ENVIRONMENT, ROOT, write_tree
from support.live import BOOT, SECRET, Stack, under
from support.source import copy_of_source
from support.toolchain import install

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
GITLAB = yaml.safe_load((ROOT / "integrations/gitlab-ci.yml").read_text())
ATLANTIS = yaml.safe_load((ROOT / "integrations/atlantis.yaml").read_text())["workflows"]["codemod"]
FOLDER = "live/my web"
READ_ONLY_LOCK = {"TF_CLI_ARGS_init": "-lockfile=readonly"}


def gitlab_script(job):
    return "\n".join(["set -eo pipefail", *GITLAB[".codemod"]["before_script"], *GITLAB[job]["script"]])


def test_they_pass_the_linters(toolchain, tmp_path):
    linters = install("linters") / "linters/bin"
    workflow = re.sub(r"your-org/\S+", "./", (ROOT / "integrations/github-workflow.yml").read_text())
    files = {
        ".github/workflows/codemod.yml": workflow,
        "action.yml": (ROOT / "action.yml").read_text(),
        ".git/HEAD": "",
    }
    scripts = [step["run"] for step in ACTION["runs"]["steps"] if "run" in step]
    scripts += [gitlab_script(job) for job in ("codemod:rehearse", "codemod:state")]
    scripts += [step["run"] for stage in ATLANTIS.values() for step in stage["steps"]]
    write_tree(tmp_path, files | {f"{number}.sh": script for number, script in enumerate(scripts)})
    schema = [sys.executable, "-m", "check_jsonschema", "--builtin-schema"]
    for command in [
        [linters / "actionlint"],
        [linters / "shellcheck", "--shell=bash", *tmp_path.glob("*.sh")],
        [*schema, "vendor.github-actions", ROOT / "action.yml"],
        [*schema, "vendor.gitlab-ci", ROOT / "integrations/gitlab-ci.yml"],
    ]:
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
    assert not any("${{" in script for script in scripts)


class Pipeline(Stack):
    """A repository whose default branch is `trunk`, and a pull request with the migration."""

    def __init__(self, engine, tmp_path):
        super().__init__(engine, tmp_path)
        self.up(under(FOLDER, BOOT), folder=FOLDER)
        self.git("clean", "-qfdx", f"{FOLDER}/.terraform")
        self.git("remote", "add", "origin", str(tmp_path / "origin.git"))
        self.merge()
        self.codemod("apply")
        self.commit()
        self.env |= READ_ONLY_LOCK

    def merge(self):
        self.git("update-ref", "refs/remotes/origin/trunk", "HEAD")

    def shell(self, script, env, *, folder=".", status=0):
        env = ENVIRONMENT | self.environment() | {name: str(value) for name, value in env.items()}
        command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script]
        done = subprocess.run(command, cwd=self.top / folder, env=env, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        assert SECRET not in done.stdout + done.stderr
        return done.stdout

    def assert_the_usual_job_works(self):
        self.tf("init", folder=FOLDER, providers="without-template")
        self.tf("plan", "-detailed-exitcode", folder=FOLDER, providers="without-template")


def test_the_github_action(terraform, tmp_path):
    source = copy_of_source(tmp_path / "action")
    pipeline, summary = Pipeline(terraform, tmp_path), tmp_path / "summary.md"
    runner = {"RUNNER_TEMP": tmp_path, "GITHUB_ACTION_PATH": source, "GITHUB_STEP_SUMMARY": summary}

    def run(status=0, **inputs):
        values = {f"inputs.{name}": inputs.get(name, one.get("default")) for name, one in ACTION["inputs"].items()}
        values |= {"steps.python.outputs.python-path": sys.executable}
        values |= {"github.event.repository.default_branch": "trunk"}
        *first, last = (step for step in ACTION["runs"]["steps"] if "run" in step)
        for step in [*first, last]:
            env = {name: values[text.strip("${} ")] for name, text in step["env"].items()}
            pipeline.shell(step["run"], runner | env, status=status if step is last else 0)

    run(command="rehearse", path=FOLDER)
    assert re.search(r"\|.*my web.*\|.*proved", summary.read_text()) and SECRET not in summary.read_text()
    pipeline.edit(f"{FOLDER}/main.tf", "port = 80", "port = 81")
    run(command="rehearse", args="--stack *", status=1)
    assert "different" in summary.read_text()
    pipeline.git("checkout", ".")
    run(command="$(touch pwned)", status=2)
    pipeline.merge()
    run(command="state")
    run(command="status")
    assert not pipeline.git("status", "--porcelain")
    pipeline.assert_the_usual_job_works()


def test_the_gitlab_template(terraform, tmp_path):
    """Its `pip` only links this codemod: the action's test has a real install."""
    pipeline = Pipeline(terraform, tmp_path)
    venv = f"""\
#!/bin/sh
mkdir "$4/bin"
ln -s /bin/true "$4/bin/pip"
ln -s "{Path(sys.executable).parent}/codemod" "$4/bin"
"""
    (write_tree(tmp_path / "bin", {"python3": venv}) / "python3").chmod(0o755)
    env = {"PATH": f"{tmp_path / 'bin'}:{pipeline.env['PATH']}", "CODEMOD_SOURCE": ".", "CI_DEFAULT_BRANCH": "trunk"}
    assert "proved" in pipeline.shell(gitlab_script("codemod:rehearse"), env)
    assert "proved" in (pipeline.top / GITLAB["codemod:rehearse"]["artifacts"]["paths"][0]).read_text()
    pipeline.merge()
    pipeline.shell(gitlab_script("codemod:state"), env)
    pipeline.assert_the_usual_job_works()


@pytest.mark.parametrize("project", ["", "web"])
def test_the_atlantis_workflow(terraform, tmp_path, project):
    pipeline, plan_file = Pipeline(terraform, tmp_path), tmp_path / "default.tfplan"
    if project:
        pipeline.write(
            {"atlantis.yaml": f"version: 3\nprojects:\n  - {{name: web, dir: {FOLDER}, workflow: codemod}}\n"}
        )
    path = f"{Path(sys.executable).parent}:{pipeline.env['PATH']}"
    env = {"PATH": path, "PROJECT_NAME": project, "WORKSPACE": "default", "PLANFILE": plan_file}
    assert "proved" in pipeline.shell(ATLANTIS["plan"]["steps"][0]["run"], env, folder=FOLDER)
    assert plan_file.exists()
    pipeline.shell(ATLANTIS["apply"]["steps"][0]["run"], env, folder=FOLDER)
    pipeline.assert_the_usual_job_works()
