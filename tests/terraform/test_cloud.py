"""The whole way with the real AWS provider and an S3 backend, both against a mock on this machine."""

from support.live import Stack
from support.servers.cloud import INSTANCE, mock_cloud
from support.toolchain import install


def test_an_instance_goes_from_old_code_to_an_empty_plan(terraform, tmp_path):
    stack = Stack(terraform, tmp_path)
    with mock_cloud(install("cloud"), tmp_path) as cloud:
        stack.env |= cloud.env
        stack.more_providers = ["cloud/plugins"]
        stack.up(INSTANCE | {"settings.tf": cloud.settings("web")})
        stack.tf("workspace", "new", "prod")
        stack.tf("apply", "-auto-approve")
        stack.git("clean", "-qfdx")
        before = cloud.writes()
        assert any("tflock" in write for write in before)

        found = [(one["workspace"], one["verdict"], one["proved"]) for one in stack.rehearse()]
        assert found == [("default", "proved", 1), ("prod", "proved", 1)]
        stack.codemod("apply")
        stack.commit()
        assert "Workspace prod:\n  remove  data.template_file.boot" in stack.live("state", status=1)
        assert cloud.writes() == before

        stack.live("state", "--apply", "--all-workspaces")
        assert cloud.writes() != before
        stack.tf("init", "-lockfile=readonly", providers="without-template")
        for workspace in ("default", "prod"):
            stack.tf("workspace", "select", workspace, providers="without-template")
            stack.tf("plan", "-detailed-exitcode", providers="without-template")
