"""Causes: what the first plan, and later ones, would do differently."""

from codemod.engine.kinds import Cause, Code

T403 = Code(
    Cause(
        "T403.deferred-read",
        title="The first plan defers a data source, which could replace a resource",
        next_step="Narrow the depends_on or the reference that makes the data source wait, then run again.",
        what="Leaves a template resource if a data source waits for it, itself or through its module's depends_on, "
        "and a resource takes that data source's result. One with a precondition or postcondition waits for "
        "all of its indirect dependencies too.",
        why="The first plan creates the new files and drops the old resource, so the data source is read only "
        "during apply. An unknown argument counts as a replacement, unless it is known to be updated in place.",
        advice="Or accept the assumption, and first apply only what the data source waits for with -target.",
        example="""
            module "app" {
              source     = "./app" # has a data source
              depends_on = [template_dir.site]
            }
        """,
        instead="""
            module "app" {
              source = "./app"
            }

            resource "terraform_data" "upload" {
              depends_on = [template_dir.site]
            }
        """,
        can_assume=True,
    ),
    Cause(
        "T403.cloudinit-depends-on",
        title="depends_on would defer the new cloud-init data source, which could replace a resource",
        next_step="Move the depends_on to the resources that need the order, then run again.",
        what="Leaves a template_cloudinit_config resource that keeps a depends_on, or whose module call has one.",
        why="For a resource, depends_on only sets the order. It defers a data source whenever something that it "
        "lists changes.",
        example="""
            module "node" {
              source     = "./node" # has a template_cloudinit_config resource
              depends_on = [aws_vpc.main]
            }
        """,
        instead="""
            module "node" {
              source = "./node"
              vpc_id = aws_vpc.main.id
            }
        """,
        can_assume=True,
    ),
    Cause(
        "T403.depends-on-local",
        title="A depends_on would name the new local value, which could replace a resource",
        next_step="Delete that depends_on entry, or list the resource that the data source needs. Then run again.",
        what="Leaves a block that a data source lists in depends_on without reading it.",
        why="In depends_on, a local value stands for every resource that it refers to. Each change to one would "
        "defer the data source, in later plans too.",
        example="""
            data "aws_ami" "base" {
              depends_on = [data.template_file.boot]
            }
        """,
        instead="""
            data "aws_ami" "base" {
              most_recent = true
            }
        """,
        can_assume=True,
    ),
    Cause(
        "T403.new-id",
        title="The id of a template_dir changes, which could replace a resource",
        next_step="Add ignore_changes for that argument, then run again.",
        what="Leaves a template_dir whose id is stored in an argument that may force a replacement.",
        why="The old id depends on file times, so it cannot be reproduced.",
        example="""
            triggers = { assets = template_dir.assets.id }
        """,
        instead="""
            triggers = { assets = template_dir.assets.id }

            lifecycle {
              ignore_changes = [triggers]
            }
        """,
        can_assume=True,
    ),
    Cause(
        "T403.sensitive-update",
        title="An argument becomes sensitive, and that update could replace another resource",
        next_step="Remove what reacts to that update (replace_triggered_by or a depends_on) until after the first "
        "apply.",
        what="Leaves a block with a sensitive var if its result goes into a resource that replace_triggered_by or a "
        "data source depends on.",
        why="The first plan updates each resource whose argument becomes sensitive. That sets off "
        "replace_triggered_by, and defers the data sources that wait for the resource.",
        advice="Or accept the assumption, and first apply only the updated resource with -target.",
        example="""
            lifecycle {
              replace_triggered_by = [terraform_data.boot] # its input is a template with a sensitive var
            }
        """,
        instead="""
            lifecycle {
              # replace_triggered_by = [terraform_data.boot]
            }
        """,
        can_assume=True,
    ),
    Cause(
        "T403.empty-vars",
        title="Empty vars change their type, which could replace a resource",
        next_step="Add ignore_changes for triggers_replace during the first apply.",
        what="Leaves a block whose vars attribute may be empty, and is stored in triggers_replace.",
        why="Empty vars were a map of strings, which no expression can write, and triggers_replace also compares "
        "types.",
        example="""
            triggers_replace = data.template_file.boot.vars
        """,
        instead="""
            triggers_replace = data.template_file.boot.vars

            lifecycle {
              ignore_changes = [triggers_replace]
            }
        """,
        can_assume=True,
    ),
    title="A resource could be replaced",
)

T406 = Code(
    Cause(
        "T406.early-read",
        title="A consumer that waited for a resource cannot take depends_on",
        next_step="Add the resource to the depends_on of the consumer's module call, or read the file with a "
        "local_file data source.",
        what="Leaves a block that waited for a resource, if file() or a data source in another module uses its "
        "result. Likewise if a data source reads a template resource, or lists a cloud-init resource in "
        "depends_on.",
        why="The result was unknown until that resource was applied. A local value is known during the plan, so the "
        "consumer would be read too early, and no depends_on can give it exactly the old order.",
        advice="Once the consumer waits, accept the assumption.",
        example="""
            module "probe" {
              source = "./probe" # has a data "http" for this URL
              url    = data.template_file.url.rendered
            }
        """,
        instead="""
            module "probe" {
              source     = "./probe"
              url        = data.template_file.url.rendered
              depends_on = [aws_lb.web]
            }
        """,
        can_assume=True,
    ),
    Cause(
        "T406.remaining-block",
        title="The block makes another template_file wait, and that one is not migrated",
        next_step="Give the other template_file a depends_on of its own.",
        what="Leaves a block that defers a template_file which stays, and which reads a file that is written during "
        "apply.",
        why="A local value would not defer it, so it would read the file too early.",
        advice="Once it has a depends_on, accept the assumption.",
        example="""
            vars = { name = data.template_file.name.rendered } # in a block that is left for T401
        """,
        instead="""
            vars       = { name = data.template_file.name.rendered }
            depends_on = [local_file.task]
        """,
        can_assume=True,
    ),
    title="A data source or a file would be read earlier",
)

T407 = Code(
    Cause(
        "T407.create-before-destroy",
        title="create_before_destroy would delete the new files",
        next_step="Remove create_before_destroy from that resource, or its dependency on the block. Then run again.",
        what="Leaves a template_dir that a resource with create_before_destroy depends on, directly or not.",
        why="Terraform passes that setting on to all dependencies, across modules. After an edit to a template, "
        "local_file would write the file and then delete it.",
        example="""
            resource "terraform_data" "upload" {
              input = template_dir.conf.destination_dir
              lifecycle {
                create_before_destroy = true
              }
            }
        """,
        instead="""
            resource "terraform_data" "upload" {
              input = template_dir.conf.destination_dir
            }
        """,
        can_assume=True,
    ),
    Cause(
        "T407.remote-module",
        title="A remote module that depends on the files may use create_before_destroy",
        next_step="Run `terraform get` so that codemod can read the module, then run again.",
        what="Leaves a template_dir that a remote module depends on, unless a download shows that the module does "
        "not use create_before_destroy.",
        why="Terraform would pass that setting on. After an edit to a template, local_file would write the file and "
        "then delete it.",
        example="""
            module "upload" {
              source = "git::https://example.com/upload.git"
              folder = template_dir.conf.destination_dir
            }
        """,
        can_assume=True,
    ),
    title="create_before_destroy would delete the new files",
)

T915 = Code(
    Cause(
        "T915.sensitive-argument",
        title="The first plan may update a resource whose argument becomes sensitive",
        next_step="Expect that update once. `codemod rehearse` shows it beforehand.",
        what="Notes a resource that takes the result of a template with a sensitive var.",
        why="Terraform updates a resource whose argument becomes sensitive, although the value stays the same. "
        "Nothing is replaced.",
        example="""
            resource "terraform_data" "login" {
              input = data.template_file.login.rendered # has a sensitive var
            }
        """,
    ),
    Cause(
        "T915.unknown-argument",
        title="The first plan may update a resource whose argument is known only after apply",
        next_step="Expect that update once. `codemod rehearse` shows it beforehand.",
        what="Notes a resource that holds the id of a template_dir, or the result of a data source that waits for "
        "the new files.",
        why="That value is unknown in the first plan. The argument is updated in place, and nothing is replaced.",
        example="""
            resource "terraform_data" "upload" {
              input = template_dir.site.id
            }
        """,
    ),
    title="The first plan may show an update in place",
)

T922 = Code(
    Cause(
        "T922.depends-on",
        title="An external caller with depends_on on this module may see a replacement",
        next_step="If other repositories call this module, plan each of them before you release it.",
        what="Notes a template resource, or a resource whose argument becomes sensitive, in a module with no "
        "backend that other repositories may call.",
        why="The first plan drops or updates that resource. That defers a caller's data source or module that has "
        "the call in depends_on, and what is made from it may be replaced.",
        advice="In the caller, first apply the module with -target. Within one repository, codemod checks this as "
        "T403.",
        example="""
            data "aws_ami" "base" { # in the caller
              depends_on = [module.library]
            }
        """,
        stays_open=True,
    ),
    Cause(
        "T922.cloudinit-depends-on",
        title="depends_on in an external caller's module block may replace a resource that uses the cloud-init result",
        next_step="If other repositories call this module, search those module blocks for depends_on before you "
        "release it.",
        what="Notes a template_cloudinit_config resource in a module with no backend that other repositories may call.",
        why="The resource becomes a data source. depends_on on the module block defers it whenever something that it "
        "lists changes, and what is made from the result may be replaced. The first plan need not show this.",
        advice="Within one repository, codemod checks this as T403.",
        example="""
            module "node" { # in the caller
              source     = "git::https://example.com/node.git"
              depends_on = [aws_vpc.main]
            }
        """,
        instead="""
            module "node" {
              source = "git::https://example.com/node.git"
              vpc_id = aws_vpc.main.id
            }
        """,
        stays_open=True,
    ),
    Cause(
        "T922.create-before-destroy",
        title="An external caller with create_before_destroy may lose a file",
        next_step="If other repositories call this module, search them for create_before_destroy before you release "
        "it.",
        what="Notes a template_dir in a module with no backend that other repositories may call.",
        why="A caller's resource with create_before_destroy passes that setting on to the files that it depends on. "
        "An edited template then loses its file, or the first apply fails with a cycle.",
        advice="Within one repository, codemod checks this as T407.",
        example="""
            resource "terraform_data" "upload" { # in the caller
              input = module.library.folder
              lifecycle {
                create_before_destroy = true
              }
            }
        """,
        instead="""
            resource "terraform_data" "upload" {
              input = module.library.folder
            }
        """,
        stays_open=True,
    ),
    title="An external caller may depend on the module",
)

T961 = Code(
    Cause(
        "T961.possible-consumer",
        title="A data source may be read earlier than before",
        next_step="If the data source must wait for updates of that resource, give it a depends_on.",
        what="Notes a data source that may or may not use the block's result. It gains no depends_on, since a "
        "needless one could replace resources.",
        why="The block was deferred whenever a resource that it names had changes, and so was each data source that "
        "used its result. This one now waits only while the resource is created or replaced.",
        example="""
            url = var.probe ? data.template_file.url.rendered : "https://example.com"
        """,
        instead="""
            url        = var.probe ? local.url : "https://example.com"
            depends_on = [aws_lb.web]
        """,
        stays_open=True,
    ),
)
