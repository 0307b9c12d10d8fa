"""The codes of the refusals and notes that only show while code is written."""

from codemod.engine.kinds import Explanation

T102 = Explanation(
    "T102",
    "A reference has no counterpart",
    "Rewrite the reference at the place named, then run again.",
    "Something needs the block to stay a resource or data source, such as replace_triggered_by, an import "
    "block or a test's override, or reads an attribute that the replacement lacks. Where the plan needs the keys "
    "of .vars, a var that is known only after apply must never be null.",
    "lifecycle {\n  replace_triggered_by = [template_file.boot]\n}",
    "Trigger on a terraform_data resource whose input is the rendered text, or read single attributes.",
    can_assume=True,
)
T105 = Explanation(
    "T105",
    "Code that is switched off would fail validation",
    "Index the reader with count.index, or wrap it in try(), then run again.",
    "Terraform validates all code before each plan, even where count is 0. A template block is unknown then, but "
    "a local is known if no input variable decides it. A reader of a block that is off then sees an empty list, "
    "and a module that is off renders its templates.",
    'count = terraform.workspace == "prod" ? 3 : 0   # on the block and on its reader\n'
    "input = data.template_file.boot[0].rendered",
    "Make the reader work without the block, as try(...[0].rendered, null) does, or take the switch from an "
    "input variable. Repair a template that cannot be rendered.",
    can_assume=True,
)
T203 = Explanation(
    "T203",
    "A module from elsewhere needs the provider",
    "Upgrade that module, or migrate its repository.",
    "A downloaded module still has template blocks, or the provider is handed to a module that is not in this "
    "repository. The provider stays declared until that ends.",
    'module "eks" {\n  source  = "terraform-aws-modules/eks/aws"\n  version = "13.2.1"\n}',
    "Move to a release without the provider, run `terraform init -upgrade`, and run codemod again.",
)
T204 = Explanation(
    "T204",
    "State still names a provider block",
    "Run `codemod state --apply` for every state that uses this module, then delete the block.",
    "State records which provider block served each resource. While it lists a template resource, a plan "
    'without that block fails with "Provider configuration not present". Only a root module\'s default block '
    "can go at once.",
    'provider "template" {\n  alias = "assets"\n}',
    "Take each template resource out of state with `terraform state rm`, then delete the block and the "
    "provider's other declarations.",
)
T301 = Explanation(
    "T301",
    "The result depends on Terraform 0.11 or provider 1.x",
    "Pin the provider version that runs today, or pass --assume T301 if the assumption holds.",
    'Provider 1.x reads every $$ as $ and has no %{ directives; Terraform 0.11 turns true into "1" and '
    "divides whole numbers. It matters here, and either the code does not say which version runs, or no "
    "rewrite is exact.",
    'data "template_file" "boot" {\n  template = "${file("boot.sh")}" # holds: echo $$HOME\n  vars {}\n}',
    'Add provider "template" { version = "1.0.0" } or "2.2.0", whichever `terraform version` shows, and run again.',
    can_assume=True,
)
T303 = Explanation(
    "T303",
    "Terraform would read a template differently",
    "Respell the template at the place named, then run again.",
    "The template uses something of the provider's 2019 dialect that cannot be converted where it stands, or "
    "calls a function that Terraform's templates do not allow. The provider also ran uuid(), bcrypt() and "
    "timestamp() during the plan, and for a template_dir only once. Terraform runs them in every apply, so what "
    "is cut from the result is unknown in every plan, and it fails if two renderings with the same vars differ.",
    '${templatefile("inner.tpl", { name = name })}',
    'Render the inner template in the module and pass it as a var. Write $$${x} as ${"$$"}${x}, and %${ as %$${. '
    "Pass a random value or a time as a var, from a resource such as random_uuid or time_static.",
    can_assume=True,
)
T304 = Explanation(
    "T304",
    "A template file is broken",
    "Repair the template, then run again.",
    "The template cannot be read, is not UTF-8 text, has a syntax error or lacks a var. The provider fails on "
    "it too whenever the block is evaluated. A Git LFS pointer is no template: run `git lfs pull`.",
    "echo ${HOME:-/root}",
    "Write a shell's ${...} as $${...}.",
)
T305 = Explanation(
    "T305",
    "Text from elsewhere is read as a template",
    "Pass --terraform-version 1.9 or later, or --assume T305 if the assumption holds.",
    "The provider reads text that is interpolated into an inline template as a template too. Only "
    "templatestring does the same, and a pin rules out Terraform 1.9.",
    'template = "#!/bin/sh\\n${var.script}"',
    "If the text never holds template syntax, a plain string gives the same bytes: --assume T305 writes it.",
    can_assume=True,
)
T401 = Explanation(
    "T401",
    "Apply writes the template",
    "Make the file before Terraform runs, or pass the changing text as a var.",
    "The provider could read a file after a provisioner or local_file had written it. templatefile and fileset "
    "read during the plan, and would see the old file or none. So does a file() in vars or in the template.",
    'data "template_file" "task" {\n  template   = file("task.json")\n  depends_on = [null_resource.edit_task]\n}',
    "Replace the edit by a var. If the provisioner leaves the file alone, --assume T401 migrates the block.",
    can_assume=True,
)
T402 = Explanation(
    "T402",
    "The source folder cannot be listed safely",
    "Rename or check in the folder, then run again.",
    "fileset takes [, {, * and ? in a folder's path for a pattern and finds nothing. The files' modes must be "
    "known too, so the folder must be here, with no links and no destination in it. They are unknown if a "
    "variable could name a folder with other modes, or on Windows for a file that git does not track.",
    'source_dir = "${path.module}/conf[1]"',
    "Rename the folder. For one that is not here, --assume T402 assumes mode 0644, and the plan fails if it is empty.",
    can_assume=True,
)
T403 = Explanation(
    "T403",
    "A resource could be replaced",
    "Pass --assume T403 if that is acceptable, and check the plan with `codemod verify --plan`.",
    "The id of a template_dir cannot be reproduced: it depends on file times. The first plan also creates the "
    "new files, drops the old resources, and updates each resource whose argument becomes sensitive. That sets "
    "off replace_triggered_by, and a data source that waits for any of these, itself or through its module's "
    "depends_on, is unknown in that plan. One with a precondition or postcondition waits for all that is behind "
    "it. A resource that keeps such a value may be replaced, as may one whose triggers_replace holds empty vars. "
    "A depends_on that names the new local waits for every resource behind it, in later plans too.",
    "triggers = {\n  assets = template_dir.assets.id\n}",
    "For a data source, apply what it waits for first with -target, or narrow the depends_on. For the id, add "
    "ignore_changes for the first apply. Comment out replace_triggered_by for that apply.",
    can_assume=True,
)
T404 = Explanation(
    "T404",
    "A pin rules out the removed block",
    "Pass --terraform-version 1.7 (OpenTofu 1.10) or later, or --assume T404 and run `codemod state --apply`.",
    "Destroying a template_dir deletes its destination while the new files are being written. A removed block "
    "prevents that, and needs Terraform 1.7 or OpenTofu 1.10.",
    'terraform {\n  required_version = "< 1.6"\n}',
    "With --assume T404, take the resource out of every state before the next apply.",
    can_assume=True,
)
T405 = Explanation(
    "T405",
    "A destination moves out of its module",
    "Check that nothing outside the module reads the old place.",
    "With --assume T405, a child module's destination inside its own folder moves to generated/MODULE under "
    "the root, with the module's own paths that lead into it.",
    'destination_dir = "${path.module}/build"',
    "Pass --paths keep to leave it where it is.",
    can_assume=True,
)
T406 = Explanation(
    "T406",
    "A data source or a file would be read earlier",
    "Pass --assume T406 if it does not need the resource, or give its module call a depends_on first.",
    "The block, or the call of its module, waited for a resource, so its result was unknown until that was "
    "applied. A local is known during the plan, and neither file() nor a data source in another module can be "
    "told to wait for the resource. A data source that read a template_file resource would wait more often. "
    "A block also stays if it puts off a template_file that is left for T401.",
    'module "probe" {\n  source = "./probe" # has a data "http" for this URL\n'
    "  url    = data.template_file.url.rendered\n}",
    "Add the resource to the depends_on of the module call, then pass --assume T406. Read a file with a "
    "local_file data source, which can wait.",
    can_assume=True,
)
T407 = Explanation(
    "T407",
    "create_before_destroy would delete the new files",
    "Remove create_before_destroy from the resource named, or its dependency on the block.",
    "Terraform passes create_before_destroy on to everything that a resource depends on, through any chain and "
    "across modules. An edited template then makes local_file write the file and delete it afterwards. A module "
    "from elsewhere that depends on the block may hold such a resource.",
    "input = template_dir.conf.destination_dir\nlifecycle {\n  create_before_destroy = true\n}",
    "For a module from elsewhere, run `terraform init` so that its code can be read, or pass --assume T407 if it "
    "has no such resource.",
    can_assume=True,
)
T501 = Explanation(
    "T501",
    "A secret would reach for_each or an import",
    "Key the for_each on something that is not secret, then run again.",
    "The provider dropped the sensitive mark of its vars. A function keeps it, and for_each and an "
    "import's id reject a sensitive value.",
    'for_each = toset(split("\\n", data.template_file.users.rendered))',
    "Build the keys from plain values, or wrap them in nonsensitive() if they may be shown.",
)
T502 = Explanation(
    "T502",
    "A secret could reach the plan and state",
    "Pass --assume T502 if the text is no secret.",
    "template_dir kept only its vars and a hash. local_file shows the rendered text in the plan and keeps it in "
    "state, with whatever a template reads by file() or decrypts, a private key in the source folder, and files "
    "there that git ignores.",
    "${file(key_path)}",
    "Move the secret out of the folder, and copy it with a local_sensitive_file whose source names it.",
    can_assume=True,
)
T901 = Explanation(
    "T901",
    "required_version changed",
    "Run this module with a version that fits.",
    "The new code needs Terraform 1.7 (removed) or 1.9 (templatestring), or --terraform-version named a "
    "version that the constraint ruled out.",
    'required_version = ">= 1.7"',
    "To keep the old floor, pass --skip template-dir or --skip template-string.",
)
T903 = Explanation(
    "T903",
    "A template file was edited",
    "Check that no tool other than Terraform reads it.",
    "The file had text that Terraform reads differently from the provider. It now renders the same bytes. No "
    "other Terraform code in the repository reads it.",
    'cost $$${price}   becomes   cost ${"$$"}${price}',
    "Nothing, unless a script reads the file too.",
)
T904 = Explanation(
    "T904",
    "A module writes inside its own folder",
    "Write under path.root instead; --assume T405 moves it.",
    "A downloaded module's folder is a cache that `terraform init` may replace, and all its instances share it.",
    'destination_dir = "${path.module}/build"',
    "Take the destination as an input variable, or put it under path.root.",
)
T905 = Explanation(
    "T905",
    "An output is now sensitive",
    "Read it with `terraform output NAME` where you need the text.",
    "The provider dropped the sensitive mark of its vars. A function keeps it, and a root output that gets a "
    "secret must say so.",
    "sensitive = true",
    "Nothing. The value is the same.",
)
T906 = Explanation(
    "T906",
    "A template is only known when Terraform runs",
    "Search the templates that are passed in for those forms, and check the plan with `codemod verify --plan`.",
    "The text or its path comes from a caller or a data source. It could use $$${, %${, list(), map() or file(), "
    "which Terraform reads differently or rejects. If the repository shows text for it, that is checked, the block "
    "migrates, and the rest is listed as open. If it shows none and the block has vars, the block stays.",
    "template = var.user_data_template",
    "If no template that is passed in has those forms, pass --assume T906.",
    can_assume=True,
    stays_open=True,
)
T907 = Explanation(
    "T907",
    "Gzipped cloud-init bytes depend on the provider's build",
    "Check the plan with `codemod verify --plan`.",
    "cloudinit_config builds the same MIME text. Its gzip bytes were the same as the old provider's when "
    "measured, but they can change with the Go release that built a provider.",
    'data "cloudinit_config" "node" {\n  gzip = true\n}',
    "If the plan shows other user data, pin a cloudinit release that does not, or ignore that change.",
    stays_open=True,
)
T908 = Explanation(
    "T908",
    "A change is left in a file that was not written",
    "Make that change by hand, or for a .tf file run codemod on its folder too.",
    "A caller outside the given paths still declares the provider or pins another version, or a version file "
    "selects another version than --terraform-version. Those files are never written.",
    "codemod apply modules   # and live/versions.tf declares the provider",
    "Run codemod on the repository's top folder. Edit version files by hand.",
)
T909 = Explanation(
    "T909",
    "The local provider's pin is too old",
    "Raise the pin of hashicorp/local to 1.4 or later.",
    "The new local_file sets file_permission, which came in hashicorp/local 1.4. The module is still written for "
    "Terraform 0.11 and pins an older release.",
    'provider "local" {\n  version = "1.0.0"\n}',
    "Raise the pin when you upgrade the module, and run `terraform init -upgrade`.",
)
T911 = Explanation(
    "T911",
    "Old read-only files are in the way",
    "Delete the read-only files in the destination before the first apply.",
    "local_file writes over the files that template_dir made. Unless Terraform runs as root, that fails for a "
    "read-only one. Later applies delete a file before they write it.",
    "chmod 444 conf/app.conf   # so out/app.conf is read-only too",
    "Delete the old copies, or make them writable. A runner that starts without them needs nothing.",
)
T920 = Explanation(
    "T920",
    "A value may be sensitive",
    "Run `terraform init` and migrate again, or plan and add `sensitive = true` where Terraform asks.",
    "A var comes from a module that is not downloaded, or from a provider whose schema codemod does not have. If "
    "it is sensitive, the plan fails at the output or for_each named. It can also fail where a sensitive result "
    "goes into a module that is not downloaded, or in outside callers of a library whose output is now sensitive.",
    "vars = { password = module.database.password }",
    "Mark the output sensitive, or key the for_each on something that is not secret.",
    stays_open=True,
)
T921 = Explanation(
    "T921",
    "A result stays unmarked, as it was",
    "Nothing, unless the text should be hidden.",
    "A secret result is one part of an output, in a module that may be a root module or a library. A root module "
    "must mark the whole output, which breaks callers that read its other parts. So the mark is dropped, as the "
    "provider dropped it.",
    'nonsensitive(sensitive(templatefile("boot.tpl", { password = var.password })))',
    "To hide the text, remove those two calls and mark the output sensitive.",
)
