"""Causes: sensitive values."""

from codemod.engine.kinds import Cause, Code

T501 = Code(
    Cause(
        "T501.sensitive-result",
        title="The result would be sensitive, and for_each or an import rejects that",
        next_step="Build the keys from values that are not sensitive, or wrap them in nonsensitive(). Then run again.",
        what="Leaves a block with a sensitive var whose result goes into for_each or an import's id. If the keys "
        "plainly hold no secret, the block migrates with T921.",
        why="The provider's result was never sensitive. That of templatefile is, and these arguments reject it.",
        example=r"""
            for_each = toset(split("\n", data.template_file.users.rendered))
        """,
        instead="""
            for_each = toset(var.user_names)
        """,
    ),
    Cause(
        "T501.sensitive-source-dir",
        title="source_dir is sensitive",
        next_step="Wrap source_dir in nonsensitive() if the path may be shown, then run again.",
        what="Leaves a template_dir whose source_dir is made from a sensitive value.",
        why="The list of files would be sensitive too, and for_each rejects that.",
        example="""
            source_dir = var.secret_folder
        """,
        instead="""
            source_dir = nonsensitive(var.secret_folder)
        """,
    ),
    title="A sensitive value would reach for_each or an import",
)

T502 = Code(
    Cause(
        "T502.secret-in-state",
        title="A secret could reach the plan and state",
        next_step="Move the secret out of the folder, and copy it with a local_sensitive_file. Then run again.",
        what="Leaves a template_dir whose templates read or decrypt other files, or whose source folder has a "
        "private key or files that git ignores.",
        why="template_dir stored only its vars and a hash. local_file shows the rendered text in the plan, and "
        "stores it in state.",
        example="""
            resource "template_dir" "conf" {
              source_dir = "conf" # holds server.key
            }
        """,
        instead="""
            resource "local_sensitive_file" "key" {
              source   = "secrets/server.key"
              filename = "out/server.key"
            }
        """,
        can_assume=True,
    ),
)

T905 = Code(
    Cause(
        "T905.sensitive-output",
        title="An output is now sensitive",
        next_step="Where you need its text, read it with `terraform output NAME`.",
        what="Notes an output that gains sensitive = true. Its value is the same.",
        why="The provider's result was never sensitive, even with sensitive vars. That of templatefile is, and a "
        "root module's output must then say so.",
        advice="If a var comes from a remote module, run `terraform get` before you migrate, so that codemod can "
        "see whether it is sensitive.",
        example="""
            output "login" {
              value = data.template_file.login.rendered # has a sensitive var
            }
        """,
        instead="""
            output "login" {
              value     = local.login
              sensitive = true
            }
        """,
    ),
)

T916 = Code(
    Cause(
        "T916.hidden-output",
        title="A provisioner's output becomes hidden",
        next_step="If you need that output and it shows no secret, wrap the argument in nonsensitive().",
        what="Notes a provisioner that takes the result of a template with a sensitive var.",
        why="That result is now sensitive, and Terraform prints no output of a provisioner with a sensitive argument.",
        example="""
            provisioner "local-exec" {
              command = local.login
            }
        """,
        instead="""
            provisioner "local-exec" {
              command = nonsensitive(local.login)
            }
        """,
    ),
)

T920 = Code(
    Cause(
        "T920.unknown-var",
        title="A var may be sensitive",
        next_step="Run `terraform get` and migrate again, or plan and add `sensitive = true` where Terraform asks.",
        what="Notes a var that comes from a module that is not downloaded, or from a provider whose schema codemod "
        "does not have.",
        why="If it is sensitive, the result now is too, and the plan fails at the output or for_each in the message.",
        example="""
            output "login" {
              value = templatefile("login.tpl", { password = module.database.password })
            }
        """,
        instead="""
            output "login" {
              value     = templatefile("login.tpl", { password = module.database.password })
              sensitive = true
            }
        """,
        stays_open=True,
    ),
    Cause(
        "T920.remote-module",
        title="A sensitive result goes into a module that is not downloaded",
        next_step="Run `terraform get` and migrate again, or check the result with `codemod rehearse`.",
        what="Notes a result that becomes sensitive, and is passed to a remote module that codemod has not read.",
        why="The plan fails if that module uses it in for_each.",
        example="""
            module "users" {
              source = "git::https://example.com/users.git"
              config = local.users # has a sensitive var
            }
        """,
        stays_open=True,
    ),
    Cause(
        "T920.external-caller",
        title="An external caller may need sensitive = true on its own output",
        next_step="If other repositories call this module, plan each of them before you release it.",
        what="Notes an output that becomes sensitive, in a module that other repositories may call.",
        why="A root module that passes the value on in an output must declare that output sensitive, or its plan "
        "fails.",
        example="""
            output "login" { # in the caller
              value = module.library.login
            }
        """,
        instead="""
            output "login" {
              value     = module.library.login
              sensitive = true
            }
        """,
        stays_open=True,
    ),
    title="A sensitive value may fail a plan",
)

T921 = Code(
    Cause(
        "T921.nonsensitive",
        title="The result is wrapped in nonsensitive()",
        next_step="To hide the text, remove those two calls and add `sensitive = true` to the output.",
        what="Notes a result with a sensitive var that stays visible, as it was with the provider. It is one part "
        "of an output in a module that may be a root module or a child, or it goes into a for_each whose keys "
        "hold no secret.",
        why="Making the whole output sensitive would break callers that read its other parts, and for_each rejects "
        "a sensitive value.",
        example="""
            boot = nonsensitive(sensitive(templatefile("boot.tpl", { password = var.password })))
        """,
        instead="""
            boot = templatefile("boot.tpl", { password = var.password })
        """,
    ),
)
