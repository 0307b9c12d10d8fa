"""Causes: a block's arguments, and the references to it."""

from codemod.engine.kinds import Cause, Code

T100 = Code(
    Cause(
        "T100.template-block",
        title="A block uses the archived template provider",
        next_step="Run `codemod apply`.",
        what="In the SARIF and GitHub formats of `codemod check`, reports a block that codemod can migrate on its own.",
        why="hashicorp/template is archived, and has no build for Apple silicon.",
        advice="By hand, pass each var that the template compares or encodes through tostring(). To keep the block, "
        "put `# codemod: ignore` on the line above it.",
        example="""
            data "template_file" "boot" {
              template = file("${path.module}/boot.tpl")
              vars     = { port = 80 }
            }
        """,
        instead="""
            locals {
              boot = templatefile("${path.module}/boot.tpl", { port = 80 })
            }
        """,
    ),
)

T101 = Code(
    Cause(
        "T101.unsupported-argument",
        title="The replacement cannot take a provisioner or this argument",
        next_step="Move the provisioner to a terraform_data resource, or delete the argument. Then run again.",
        what="Leaves a block with a provisioner, a connection, or an argument that the replacement does not have.",
        why="A local value cannot run a provisioner, and local_file would run it once for each file.",
        example="""
            resource "template_file" "token" {
              template = file("token.tpl")
              provisioner "local-exec" {
                command = "./register.sh"
              }
            }
        """,
        instead="""
            resource "terraform_data" "register" {
              triggers_replace = template_file.token.rendered
              provisioner "local-exec" {
                command = "./register.sh"
              }
            }
        """,
    ),
    Cause(
        "T101.lifecycle",
        title="The replacement cannot take this lifecycle setting",
        next_step="Move the setting to a terraform_data resource, or delete it. Then run again.",
        what="Leaves a block with a condition, ignore_changes, prevent_destroy, replace_triggered_by or OpenTofu's "
        "enabled.",
        why="A local value has no lifecycle block, and local_file would apply the setting once for each file.",
        example="""
            resource "template_file" "boot" {
              template = file("boot.tpl")
              lifecycle {
                ignore_changes = [template]
              }
            }
        """,
        instead="""
            resource "terraform_data" "boot" {
              input = templatefile("boot.tpl", {})
              lifecycle {
                ignore_changes = [input]
              }
            }
        """,
    ),
    Cause(
        "T101.check-block",
        title="The block is inside a check block",
        next_step="Move the data source to the top level of the file, then run again.",
        what="Leaves a data source that is scoped to a check block.",
        why="A check block cannot hold local values.",
        example="""
            check "boot" {
              data "template_file" "boot" {
                template = file("boot.tpl")
              }
            }
        """,
        instead="""
            data "template_file" "boot" {
              template = file("boot.tpl")
            }
        """,
    ),
    Cause(
        "T101.invalid-block",
        title="The block is not valid",
        next_step="Repair the block so that `terraform validate` accepts it, then run again.",
        what="Leaves a block that has both count and for_each, has two vars blocks, or lacks a required argument.",
        why="Terraform rejects such a block, so there is no result to keep.",
        example="""
            resource "template_dir" "conf" {
              source_dir = "conf"
            }
        """,
        instead="""
            resource "template_dir" "conf" {
              source_dir      = "conf"
              destination_dir = "out"
            }
        """,
    ),
    Cause(
        "T101.raw-gzip",
        title="gzip is set without base64_encode",
        next_step="Set base64_encode = true or gzip = false, then run again.",
        what="Leaves a cloud-init block that gives gzipped bytes without encoding them.",
        why="Since Terraform 0.12 a string must be Unicode text, so cloudinit_config rejects these settings.",
        example="""
            gzip          = true
            base64_encode = false
        """,
        instead="""
            gzip          = true
            base64_encode = true
        """,
    ),
    Cause(
        "T101.changing-destination",
        title="destination_dir changes each time it is evaluated",
        next_step="Take the changing part from a resource such as random_uuid, then run again.",
        what="Leaves a template_dir whose destination calls uuid(), timestamp() or bcrypt().",
        why="local_file would evaluate it once for each file, so the files could land in different folders.",
        example="""
            destination_dir = "out/${uuid()}"
        """,
        instead="""
            destination_dir = "out/${random_uuid.out.result}"
        """,
    ),
    title="The replacement does not support the block as it is written",
)

T102 = Code(
    Cause(
        "T102.unknown-attribute",
        title="A reference reads something that does not exist",
        next_step="Correct the reference at that line, then run again.",
        what="Leaves a block if code reads an attribute that the replacement does not have, or if the block uses "
        "each or count in a way that its meta-arguments do not allow.",
        why="There is nothing that the new reference could point to.",
        example="""
            user_data = data.template_file.boot.content
        """,
        instead="""
            user_data = data.template_file.boot.rendered
        """,
    ),
    Cause(
        "T102.dependency-cycle",
        title="Keeping the order would need a depends_on that makes a cycle",
        next_step="Delete the unused var or use it in the template, then run again.",
        what="Leaves a block with a reference to an output of a module with count or for_each, if the new code "
        "would drop that reference and the module call in turn depends on the block.",
        why="The reference only sets the order. depends_on can only name the whole module call, which would make a "
        "cycle.",
        example="""
            template = "plain text"
            vars     = { unused = module.app[0].name }
        """,
        instead="""
            template = "plain text"
        """,
    ),
    Cause(
        "T102.null-var",
        title="The plan needs the keys of vars, and a var may turn out to be null",
        next_step="Read the value from where the block gets it, then run again.",
        what="Leaves a block if code needs the keys of its vars attribute during the plan, and a var is known only "
        "after apply.",
        why="The provider dropped a null var during apply. A filter that did the same would make the whole map "
        "unknown.",
        example="""
            count = length(data.template_file.boot.vars)
        """,
        instead="""
            count = length(local.boot_vars)
        """,
        can_assume=True,
    ),
    Cause(
        "T102.needs-resource",
        title="Other code needs the block to stay a resource or data source",
        next_step="Point that setting at a terraform_data resource, or delete it. Then run again.",
        what="Leaves a block that is named by replace_triggered_by, an import or removed block, or a test's "
        "override or expect_failures.",
        why="None of these can name a local value.",
        example="""
            lifecycle {
              replace_triggered_by = [template_file.boot]
            }
        """,
        instead="""
            resource "terraform_data" "boot" {
              input = template_file.boot.rendered
            }

            resource "aws_instance" "web" {
              lifecycle {
                replace_triggered_by = [terraform_data.boot]
              }
            }
        """,
    ),
    Cause(
        "T102.loop-variable",
        title="A loop variable would hide the replacement",
        next_step="Rename the loop variable, then run again.",
        what="Leaves a block that is read inside a loop whose variable is named like the start of the new address, "
        "such as local.",
        why="The new reference would read the loop variable.",
        example="""
            value = [for local in var.names : "${local} ${data.template_file.boot.rendered}"]
        """,
        instead="""
            value = [for name in var.names : "${name} ${data.template_file.boot.rendered}"]
        """,
    ),
    Cause(
        "T102.whole-object",
        title="Code reads a whole cloud-init object",
        next_step="Read single attributes of the block, then run again.",
        what="Leaves a template_cloudinit_config that is read as a whole object.",
        why="cloudinit_config has one more attribute, boundary. Code that encodes, lists or compares the object "
        "would see it.",
        example="""
            value = jsonencode(data.template_cloudinit_config.node)
        """,
        instead="""
            value = jsonencode({ rendered = data.template_cloudinit_config.node.rendered })
        """,
        can_assume=True,
    ),
    title="A reference to the block cannot be rewritten",
)

T105 = Code(
    Cause(
        "T105.no-instance",
        title="A reference would fail validation while the block has count = 0",
        next_step="Index the reference with count.index or wrap it in try(), then run again.",
        what="Leaves a block that can have no instances, if another block then reads one of them.",
        why="Terraform validates all code before each plan, even where count is 0. A template block is unknown "
        "then, but a local value is known unless an input variable decides it. So the reference would see an "
        "empty list.",
        advice="Taking the count from an input variable also works.",
        example="""
            count = terraform.workspace == "prod" ? 3 : 0 # the template_file has the same count
            input = data.template_file.boot[0].rendered
        """,
        instead="""
            count = terraform.workspace == "prod" ? 3 : 0
            input = try(data.template_file.boot[0].rendered, null)
        """,
        can_assume=True,
    ),
    Cause(
        "T105.local-flag",
        title="A reference would fail validation once a local value turns the block off",
        next_step="Index the reference with each.key or wrap it in try(), then run again.",
        what="Leaves a block if a bool in a local value enables both it and its consumer, and the consumer cannot "
        "use count.index.",
        why="Once someone changes that bool, validation sees an empty collection where it used to see an unknown "
        "value.",
        example="""
            for_each = local.enabled ? toset(["a"]) : toset([]) # the template_file has the same for_each
            input    = data.template_file.boot["a"].rendered
        """,
        instead="""
            for_each = local.enabled ? toset(["a"]) : toset([])
            input    = data.template_file.boot[each.key].rendered
        """,
        can_assume=True,
    ),
    Cause(
        "T105.unused-template",
        title="Validation would render an unused template, which fails",
        next_step="Repair the template or its vars, then run again.",
        what="Leaves a block whose template cannot be rendered, in a module with count = 0 or in a workspace that "
        "does not use it.",
        why="The provider never rendered it. Validation evaluates local values even there.",
        example="""
            data "template_file" "port" { # in a module with count = 0
              template = "$${port + 1}"
              vars     = { port = "" }
            }
        """,
        instead="""
            data "template_file" "port" {
              template = "$${port + 1}"
              vars     = { port = "0" }
            }
        """,
    ),
    title="Validation would fail where count is 0",
)

T926 = Code(
    Cause(
        "T926.vars-key",
        title="An external caller may pass a vars key that is not an identifier",
        next_step="If other repositories call this module, plan each of them before you release it.",
        what="Notes a block whose vars come from the module's callers. Every caller in this repository passes "
        "identifiers only, so the new code does not filter the keys.",
        why="The provider accepted any key. templatefile fails on one that is not an identifier.",
        advice="Delete that key in the caller: no template could use it.",
        example="""
            vars = { "app.port" = 80, name = "web" }
        """,
        instead="""
            vars = { name = "web" }
        """,
        stays_open=True,
    ),
)

T962 = Code(
    Cause(
        "T962.local-count",
        title="The plan may fail if a local value ever sets the count to 0",
        next_step="If that happens, wrap the reference that the plan names in try().",
        what="Notes a block whose number of instances comes from a local value.",
        why="With no instances, validation sees an empty list where it used to see an unknown value. It checks the "
        "consumer even if that has no instances either. The plan fails; nothing changes silently.",
        example="""
            count = length(local.nodes)
            input = local.boot[0]
        """,
        instead="""
            count = length(local.nodes)
            input = try(local.boot[0], null)
        """,
        stays_open=True,
    ),
)
