"""Causes: reading and saving files, and faults in codemod itself."""

from codemod.engine.kinds import Cause, Code

T001 = Code(
    Cause(
        "T001.unreadable-path",
        title="A path cannot be read",
        next_step="Check the path and its permissions, or pass --exclude for its folder.",
        what="Reports a path that does not exist, may not be read, or is larger than 64 MB.",
        why="The file could refer to any block of its module, so the whole module is left unchanged.",
        example="""
            $ codemod apply ./modlues
        """,
        instead="""
            $ codemod apply ./modules
        """,
        language="console",
    ),
    Cause(
        "T001.not-in-checkout",
        title="A file's content is not in the checkout",
        next_step="Run `git lfs pull`, or replace the symbolic link with the file that it points to.",
        what="Reports a Terraform file that is a Git LFS pointer, or in `bulk` a symbolic link that leads out of "
        "the clone.",
        why="The real file could refer to any block of its module, so the whole module is left unchanged. The exit "
        "code is 1.",
        example="""
            $ head -1 main.tf
            version https://git-lfs.github.com/spec/v1
        """,
        instead="""
            $ git lfs pull
        """,
        language="console",
    ),
    title="A path cannot be read",
)

T002 = Code(
    Cause(
        "T002.syntax-error",
        title="A file has a syntax error",
        next_step="Repair the code at that line, then run again.",
        what="Reports a syntax error, conflict markers, or an encoding other than UTF-8.",
        why="The code holds a template block, or could hide a reference to one. Errors in other code stop nothing.",
        advice="For a .tf file, `terraform fmt` shows the same error. Save a UTF-16 file as UTF-8.",
        example="""
            value = trimspace(data.template_file.boot.rendered
        """,
        instead="""
            value = trimspace(data.template_file.boot.rendered)
        """,
        language="text",
    ),
    Cause(
        "T002.unreadable-file",
        title="A file that the block needs cannot be read",
        next_step="Make the file readable, then run again.",
        what="Leaves a block if a file or folder that it depends on cannot be opened.",
        why="The rewrite cannot be checked without that file.",
        example="""
            $ chmod 000 templates
        """,
        instead="""
            $ chmod 755 templates
        """,
        language="console",
    ),
    Cause(
        "T002.too-complex",
        title="A file or an expression is too large or too complex to check",
        next_step="Split the file or simplify the expression, or migrate the block by hand.",
        what="Reports code that refers to itself, or is past the limit of size or nesting that the message names.",
        why="The code holds a template block or may affect one, so the rewrite cannot be checked without it.",
        example="""
            locals {
              name = "${local.name}-web"
            }
        """,
        instead="""
            locals {
              name = "${var.prefix}-web"
            }
        """,
    ),
    Cause(
        "T002.terragrunt-unit",
        title="A Terragrunt unit that may use the provider cannot be parsed",
        next_step="Repair the file, then run again. `terragrunt hcl validate` shows the same error.",
        what="Reports a unit with a syntax error, conflict markers or an include that cannot be found. Its text "
        "names the provider, the block, an input that the template comes from or a version constraint, or its "
        "folder has its own copy of the template.",
        why="The rewrite cannot be checked against a unit that cannot be read.",
        example="""
            include "root" {
              path = find_in_parent_folders("rot.hcl")
            }
        """,
        instead="""
            include "root" {
              path = find_in_parent_folders("root.hcl")
            }
        """,
    ),
    title="Code cannot be parsed",
)

T003 = Code(
    Cause(
        "T003.invalid-rewrite",
        title="The new code would not parse",
        next_step="Report this fault in codemod, with the block. Migrate the block by hand.",
        what="Leaves a block whose new code failed to parse, or changed the meaning of the code around it.",
        why="Every rewrite is parsed again before it is saved. Nothing of this one was written.",
        example="""
            main.tf:4: T003 data.template_file.boot: the rewritten main.tf would not parse
        """,
        language="text",
    ),
)

T004 = Code(
    Cause(
        "T004.save-failed",
        title="Changes could not be saved",
        next_step="Free disk space, make the file writable or let the other program finish, then run again.",
        what="Reports that a file was read-only, the disk was full, or a file changed after it was read.",
        why="Modules that call each other are saved together or not at all, so they are unchanged.",
        example="""
            $ chmod a-w outputs.tf
            $ codemod apply
        """,
        instead="""
            $ chmod u+w outputs.tf
            $ codemod apply
        """,
        language="console",
    ),
)

T005 = Code(
    Cause(
        "T005.interrupted-run",
        title="An earlier run was interrupted",
        next_step="Unless the message says otherwise, run `codemod apply` on the same paths: it first undoes that run.",
        what="Reports files named .codemod-*, which a run leaves if it is killed while it saves.",
        why="Some files may be old and others new.",
        advice="Without codemod, restore the module from git and delete the files named .codemod-*.",
        example="""
            $ codemod apply --dry-run   # in a folder that holds files named .codemod-*
        """,
        instead="""
            $ codemod apply
        """,
        language="console",
    ),
)

T103 = Code(
    Cause(
        "T103.file-out-of-scope",
        title="The block needs a change in a file that this run may not write",
        next_step="Run again on a folder that includes that file, or make the change by hand first.",
        what="Leaves a block that can only migrate together with a file that is ignored, excluded or outside the "
        "given paths.",
        why="codemod never writes such files, and half of the change would break the plan.",
        example="""
            $ codemod apply modules/app   # live/outputs.tf must gain sensitive = true
        """,
        instead="""
            $ codemod apply .
        """,
        language="console",
    ),
    Cause(
        "T103.other-repository",
        title="The new code would reveal a name from another repository",
        next_step="Migrate the block by hand.",
        what="In `bulk`, leaves a block whose new code would hold a var name or a file name from another "
        "repository's templates.",
        why="A pull request must not publish what only that other repository shows.",
        example="""
            data "template_file" "boot" {
              template = var.template # a caller in another repository passes it
              vars     = { name = var.name }
            }
        """,
        instead="""
            locals {
              boot = templatestring(var.template, { name = var.name })
            }
        """,
    ),
    title="The block needs a change that codemod may not make",
)

T104 = Code(
    Cause(
        "T104.shared-file",
        title="Modules that share a file need different code in it",
        next_step="Give one of the modules its own copy of the file, then run again.",
        what="Leaves a block if a .tf file is linked into several modules, and no single rewrite is right for all "
        "of them.",
        why="An edit to a linked file changes every module that links to it.",
        example="""
            $ ln -s ../common/boot.tf aws/boot.tf
            $ ln -s ../common/boot.tf gcp/boot.tf
        """,
        instead="""
            $ rm gcp/boot.tf
            $ cp common/boot.tf gcp/boot.tf
        """,
        language="console",
    ),
)

T601 = Code(
    Cause(
        "T601.different-bytes",
        title="The new code renders different bytes",
        next_step="Report this fault in codemod, with the block. Nothing of its module was written.",
        what="With --verify, reports that Terraform rendered the old block and the new code, and the results differ.",
        why="One changed byte of user data replaces a server.",
        advice="Put `# codemod: ignore` above the block, migrate it by hand, and check it with `codemod verify "
        "--base HEAD`.",
        example="""
            old: {"port":"80"}
            new: {"port":80}
        """,
        language="text",
    ),
)
