"""The codes of findings that no rule, check or pass owns: reading, planning and saving."""

from codemod.engine.kinds import Explanation

T001 = Explanation(
    "T001",
    "A path cannot be read",
    "Check the path and its permissions, then run again.",
    "The path does not exist, may not be read, or is larger than 64 MB. A module with such a file is left "
    "whole, because the file could refer to any of its blocks. The same holds, with exit 1, for a Terraform "
    "file that is a Git LFS pointer, or in bulk a link that leads out of the clone.",
    "codemod apply ./modlues",
    "Correct the path or the permissions, or pass --exclude for the folder.",
)
T002 = Explanation(
    "T002",
    "Code cannot be parsed",
    "Repair the code at the place named, then run again.",
    "Code that holds a template block, or could hide a reference to one, has a syntax error, conflict "
    "markers, an encoding other than UTF-8, or nesting deeper than 200, or is past the limit of size that the "
    "message names. Errors elsewhere stop nothing.",
    'output "boot" {\n  value = trimspace(data.template_file.boot.rendered\n}',
    "`terraform fmt` shows the same error. Save the file as UTF-8 if it is UTF-16, and split it if it is too large.",
    heading="Terraform code cannot be parsed",
)
T003 = Explanation(
    "T003",
    "The rewrite did not parse",
    "Report this with the block; nothing of it was written.",
    "Every rewrite is parsed again before it is saved, and this one failed. That is a fault in codemod.",
    "main.tf:4: T003 data.template_file.boot: the rewritten main.tf would not parse",
    "Migrate the block by hand, following the closest rule in the docs.",
)
T004 = Explanation(
    "T004",
    "Changes could not be saved",
    "Remove the cause and run again; the module is as it was.",
    "A file was read-only, the disk was full, or a file changed after it was read. Modules that call each "
    "other are saved together or not at all.",
    "chmod a-w outputs.tf\ncodemod apply",
    "Free some space, make the file writable, or let the other program finish.",
)
T005 = Explanation(
    "T005",
    "An earlier run was cut off",
    "Unless the message says otherwise, run `codemod apply` on the same paths: it first undoes that run.",
    "A run was killed while it saved, so some files may be old and others new.",
    "codemod apply --dry-run   # in a folder that holds files named .codemod-*",
    "Without codemod, restore the module from git and delete the files named .codemod-*.",
)
T100 = Explanation(
    "T100",
    "A block uses the archived template provider",
    "Run `codemod apply`.",
    "hashicorp/template is archived, and has no build for Apple silicon. `codemod check` gives this code to a "
    "block that needs no person, in its SARIF and GitHub formats.",
    'data "template_file" "boot" {\n  template = file("${path.module}/boot.tpl")\n  vars     = { port = 80 }\n}',
    "Call templatefile in a local, and pass through tostring each var that the template compares or encodes. "
    "To keep the block, put `# codemod: ignore` on the line above it.",
)
T103 = Explanation(
    "T103",
    "A needed change is out of reach",
    "Run again on a folder that includes the file named.",
    "The block can only migrate together with a change to a file that is ignored, excluded, or outside the "
    "given paths. Such files are never written. In `bulk`, a block also stays if its new code would hold a name "
    "from another repository's templates.",
    "codemod apply modules/app   # and live/outputs.tf must mark an output sensitive",
    "Run codemod on the repository's top folder, or make that change first.",
)
T104 = Explanation(
    "T104",
    "A shared file needs different code for different modules",
    "Give one of the modules its own copy of the file, then run again.",
    "A .tf file is linked into several modules, and no single rewrite is right for all of them.",
    "aws/boot.tf -> ../common/boot.tf\ngcp/boot.tf -> ../common/boot.tf",
    "Replace the link by a copy in the module that differs.",
)
T200 = Explanation(
    "T200",
    "The archived template provider is declared",
    "Run `codemod apply` on a folder that holds this module and those it calls.",
    "A declaration alone makes `terraform init` fetch the provider. `codemod check` gives this code to a "
    "required_providers entry, a provider block, a providers argument or a lock file entry, in its SARIF and "
    "GitHub formats.",
    'required_providers {\n  template = { source = "hashicorp/template" }\n}',
    "Delete it once no block of this module, or of one it calls, uses the provider.",
)
T601 = Explanation(
    "T601",
    "The new code renders other bytes",
    "Report this with the block; nothing of its module was written.",
    "With --verify, the real engine rendered the old block and the new code, and they differ. That is a fault "
    "in codemod.",
    'old: {"port":"80"}\nnew: {"port":80}',
    "Mark the block `# codemod: ignore`, migrate it by hand, and check it with `codemod verify --base HEAD`.",
)
T910 = Explanation(
    "T910",
    "A Terraform file is a template",
    "Migrate it by hand if the generated code needs that.",
    "Another module renders the file, so a change to it would change rendered bytes. It counts as ignored.",
    'resource "template_dir" "project" {\n  source_dir = "skeleton" # holds main.tf\n}',
    "Run codemod on the generated code, and make the same change in the template.",
)
