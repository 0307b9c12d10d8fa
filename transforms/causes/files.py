"""Causes: the files that a block reads or writes."""

from codemod.engine.kinds import Cause, Code

T401 = Code(
    Cause(
        "T401.written-during-apply",
        title="A resource writes the file during apply",
        next_step="Create the file before Terraform runs, or pass the changing text as a var. Then run again.",
        what="Leaves a block that reads a file which a local_file or a provisioner writes, as its template, in vars "
        "or inside the template.",
        why="The provider could wait for that resource. templatefile, file and fileset read during the plan, and "
        "would see the old file or none.",
        example="""
            data "template_file" "task" {
              template = "$${file(path)}"
              vars     = { path = local_file.token.filename }
            }
        """,
        instead="""
            data "template_file" "task" {
              template = "$${token}"
              vars     = { token = local_file.token.content }
            }
        """,
        can_assume=True,
    ),
    Cause(
        "T401.possible-writer",
        title="A resource that the block waits for may write the file",
        next_step="Pass the changing text as a var, then run again.",
        what="Leaves a block that waits for a provisioner or another resource, if codemod cannot tell which files "
        "that writes.",
        why="The new code reads the file during the plan, before that resource is applied.",
        example="""
            data "template_file" "task" {
              template   = file("task.json")
              depends_on = [null_resource.edit_task]
            }
        """,
        instead="""
            data "template_file" "task" {
              template = file("task.json")
              vars     = { image = var.image }
            }
        """,
        can_assume=True,
    ),
    Cause(
        "T401.computed-source-dir",
        title="source_dir comes from a resource",
        next_step="Create the folder before Terraform runs and write its path out, then run again.",
        what="Leaves a template_dir whose source_dir depends on a resource.",
        why="fileset lists the folder during the plan, before that resource is applied.",
        example="""
            source_dir = terraform_data.download.output
        """,
        instead="""
            source_dir = "${path.module}/conf"
        """,
    ),
    Cause(
        "T401.changed-after-plan",
        title="Apply may change a file that the plan has read",
        next_step="Read the file with a local_file data source, then run again.",
        what="Leaves a block that reads a file which a provisioner or a local_file may rewrite in the same apply.",
        why="A data source keeps the text from the plan. A local value reads its files again during apply, and "
        "Terraform stops half way if one has changed.",
        example="""
            vars = { token = file("token") } # a provisioner writes this file
        """,
        instead="""
            vars = { token = data.local_file.token.content }
        """,
        can_assume=True,
    ),
    title="A file that the block reads is written during apply",
)

T402 = Code(
    Cause(
        "T402.missing-folder",
        title="source_dir is empty or is not in the repository",
        next_step="Check the folder in, or create it before you run codemod.",
        what="Leaves a template_dir whose source folder has no files here.",
        why="codemod must read the templates, and writes their file modes into the code.",
        advice="If you accept the assumption, each file gets mode 0644, and the plan fails while the folder is empty.",
        example="""
            source_dir = "${path.module}/downloaded"
        """,
        instead="""
            source_dir = "${path.module}/conf"
        """,
        can_assume=True,
    ),
    Cause(
        "T402.special-file",
        title="source_dir holds a link, a special file or an unusual name",
        next_step="Replace it with a regular file that has a plain name, then run again.",
        what="Leaves a template_dir whose source folder has a symbolic link, a special file, or a name that is not "
        "printable or not in Unicode NFC.",
        why="fileset and local_file would not reproduce that file as template_dir did.",
        example="""
            $ ln -s ../shared/app.conf conf/app.conf
        """,
        instead="""
            $ rm conf/app.conf
            $ cp shared/app.conf conf/app.conf
        """,
        language="console",
    ),
    Cause(
        "T402.conflicting-modes",
        title="source_dir may name folders with different file modes",
        next_step="Give files of the same name the same mode in each folder, then run again.",
        what="Leaves a template_dir whose source_dir depends on a variable, if the folders that it could name "
        "differ in their modes.",
        why="file_permission is written into the code once, from the files that are seen now.",
        example="""
            $ chmod 755 prod/start.sh
            $ chmod 644 test/start.sh
        """,
        instead="""
            $ chmod 755 prod/start.sh test/start.sh
        """,
        can_assume=True,
        language="console",
    ),
    Cause(
        "T402.untracked-file",
        title="The mode of a file that git does not track is unknown",
        next_step="Add the file to git, then run again.",
        what="On Windows, leaves a template_dir whose source folder has a file that git does not track.",
        why="file_permission is written into the code, and Windows shows no file modes.",
        example="""
            $ git status --short
            ?? conf/start.sh
        """,
        instead="""
            $ git add --chmod=+x conf/start.sh
        """,
        can_assume=True,
        language="console",
    ),
    Cause(
        "T402.glob-character",
        title="The path of source_dir has a wildcard character",
        next_step="Rename the folder, then run again.",
        what="Leaves a template_dir with [, {, * or ? in the path of its source folder.",
        why="fileset reads the path as a pattern, and silently finds no files.",
        example="""
            source_dir = "${path.module}/conf[1]"
        """,
        instead="""
            source_dir = "${path.module}/conf-1"
        """,
    ),
    Cause(
        "T402.nested-destination",
        title="destination_dir is inside source_dir",
        next_step="Move the destination out of the source folder, then run again.",
        what="Leaves a template_dir that writes into its own source folder.",
        why="fileset would list the rendered files as templates too.",
        example="""
            source_dir      = "conf"
            destination_dir = "conf/out"
        """,
        instead="""
            source_dir      = "conf"
            destination_dir = "out"
        """,
    ),
    title="The files in source_dir cannot be listed safely",
)

T404 = Code(
    Cause(
        "T404.removed-block",
        title="Without a `removed` block, destroying the template_dir would delete the new files",
        next_step="Upgrade to Terraform 1.7 or OpenTofu 1.10, and pass that as --terraform-version.",
        what="Leaves a template_dir if a version constraint rules out the removed block.",
        why="Destroying a template_dir deletes its destination while the new files are being written. A removed "
        "block prevents that.",
        example="""
            terraform {
              required_version = "< 1.6"
            }
        """,
        instead="""
            terraform {
              required_version = ">= 1.7"
            }
        """,
        can_assume=True,
        once_assumed="Run `codemod state --apply` for every state before the next `terraform apply`.",
    ),
    Cause(
        "T404.new-release",
        title="A remote module's new release drops a template_dir",
        next_step="Run `codemod state --apply` for every state before the next `terraform apply`.",
        what="With --raise-pins, notes a release that drops a template_dir and has no removed block for it.",
        why="Destroying a template_dir deletes its destination while the new files are being written.",
        example="""
            $ terraform apply
        """,
        instead="""
            $ codemod state --all-stacks --apply
            $ terraform apply
        """,
        language="console",
    ),
    title="Destroying a template_dir would delete the new files",
)

T405 = Code(
    Cause(
        "T405.moved-destination",
        title="A destination moves out of its module",
        next_step="Check that nothing outside the module reads the old folder.",
        what="Only when you accept it, moves a child module's destination from its own folder to generated/MODULE "
        "under the root module, with the module's own paths into it. Nothing moves while another path in the "
        "repository leads there.",
        why="A downloaded module's folder is a cache that `terraform init` may replace.",
        advice="Pass --paths keep to leave it where it is.",
        example="""
            destination_dir = "${path.module}/build"
        """,
        instead="""
            filename = "${path.root}/generated/web/build/${each.value}"
        """,
        can_assume=True,
        once_assumed="Check that nothing outside the module reads the old folder.",
    ),
)

T904 = Code(
    Cause(
        "T904.destination-in-module",
        title="A module writes inside its own folder",
        next_step="Write under path.root instead. --assume T405.moved-destination makes that change.",
        what="Notes a child module whose destination_dir is under path.module.",
        why="A downloaded module's folder is a cache that `terraform init` may replace, and all instances of the "
        "module share it.",
        example="""
            destination_dir = "${path.module}/build"
        """,
        instead="""
            destination_dir = "${path.root}/build"
        """,
    ),
)

T911 = Code(
    Cause(
        "T911.read-only-files",
        title="Old read-only files would fail the first apply",
        next_step="Delete the read-only files in the destination before the first apply.",
        what="Notes a template_dir that wrote read-only files.",
        why="local_file writes over them, which fails unless Terraform runs as root. Later applies delete a file "
        "before they write it.",
        advice="A runner that starts without the old files needs nothing.",
        example="""
            $ chmod 444 conf/app.conf   # so out/app.conf is read-only too
        """,
        instead="""
            $ rm -f out/app.conf
        """,
        language="console",
    ),
)

T963 = Code(
    Cause(
        "T963.needed-during-apply",
        title="Apply now needs a file or folder that the plan used",
        next_step="If you apply a saved plan on another runner, give it the same files and the same working directory.",
        what="Notes a block that reads a file which git does not track, or uses path.cwd, abspath() or pathexpand().",
        why="A saved plan held the block's text. A local value is evaluated again during apply, which fails if the "
        "result differs.",
        advice="A local_file data source keeps the text in the plan.",
        example="""
            vars = { version = file("${path.module}/build/version") } # git does not track build/
        """,
        instead="""
            vars = { version = data.local_file.version.content }
        """,
        stays_open=True,
    ),
)
