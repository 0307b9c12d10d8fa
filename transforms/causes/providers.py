"""Causes: version constraints, provider declarations and remote modules."""

from codemod.engine.kinds import Cause, Code

T200 = Code(
    Cause(
        "T200.declaration",
        title="The archived template provider is declared",
        next_step="Run `codemod apply` on a folder that holds this module and those that it calls.",
        what="In the SARIF and GitHub formats of `codemod check`, reports a required_providers entry, a provider "
        "block, a providers argument or a lock file entry.",
        why="A declaration alone makes `terraform init` download the provider.",
        advice="By hand, delete it once no block of this module, or of one that it calls, uses the provider.",
        example="""
            required_providers {
              aws      = { source = "hashicorp/aws" }
              template = { source = "hashicorp/template" }
            }
        """,
        instead="""
            required_providers {
              aws = { source = "hashicorp/aws" }
            }
        """,
    ),
)

T201 = Code(
    Cause(
        "T201.terraform-version",
        title="The new code needs a newer Terraform than is allowed",
        next_step="Upgrade to the version that is needed, or migrate the block by hand.",
        what="Leaves a block if a required_version or a version file rules out the release that its new code needs. "
        "Modules that run together with its module count too.",
        why="templatefile needs Terraform 0.12, and templatestring needs 1.9.",
        advice="Upgrade Terraform and pass --terraform-version, which also rewrites required_version. Or move the "
        "template into a file, so that templatefile can read it.",
        example="""
            terraform {
              required_version = "~> 1.5.0"
            }
        """,
        instead="""
            terraform {
              required_version = ">= 1.9"
            }
        """,
    ),
)

T202 = Code(
    Cause(
        "T202.provider-name",
        title="The provider name is taken by another provider",
        next_step="Give the other provider a different local name, then run again.",
        what="Leaves a block if template, local or cloudinit is the local name of some other provider in its module.",
        why="The old or the new block would belong to that other provider.",
        example="""
            required_providers {
              local = { source = "example/files" }
            }
        """,
        instead="""
            required_providers {
              files = { source = "example/files" }
            }
        """,
    ),
    Cause(
        "T202.local-version",
        title="The version constraint of hashicorp/local is too old",
        next_step="Allow hashicorp/local 1.4 or later, then run again.",
        what="Leaves a template_dir if a version constraint rules out hashicorp/local 1.4.",
        why="The new local_file sets file_permission, which came in that release.",
        example="""
            required_providers {
              local = "~> 1.2.0"
            }
        """,
        instead="""
            required_providers {
              local = ">= 1.4"
            }
        """,
    ),
    Cause(
        "T202.cloudinit-version",
        title="The required cloudinit release rejects empty parts",
        next_step="Allow hashicorp/cloudinit 2.3.2 or later, then run again.",
        what="Leaves a cloud-init block if a version constraint allows only cloudinit 2.3.0 or 2.3.1.",
        why="Those releases fail on a part with no content, which the template provider accepted.",
        example="""
            required_providers {
              cloudinit = "2.3.1"
            }
        """,
        instead="""
            required_providers {
              cloudinit = ">= 2.3.2"
            }
        """,
        can_assume=True,
    ),
    title="A provider's name or version constraint rules out the replacement",
)

T203 = Code(
    Cause(
        "T203.uses-provider",
        title="A remote module needs the provider",
        next_step="Run `codemod apply --raise-pins --vendor`: it moves to a release without the provider, or else "
        "migrates a copy.",
        what="Reports a remote module whose code still uses the provider.",
        why="`terraform init` needs the provider until that ends, so its declarations stay.",
        advice="By hand: `codemod status` names the first release without the provider. Move to it, and run "
        "`terraform init -upgrade`.",
        example="""
            module "labels" {
              source = "git::https://example.com/labels.git?ref=v1.0.0"
            }
        """,
        instead="""
            module "labels" {
              source = "git::https://example.com/labels.git?ref=v1.1.0"
            }
        """,
    ),
    Cause(
        "T203.provider-passed",
        title="A remote module may still need this declaration of the provider",
        next_step="Run `codemod apply --raise-pins --vendor`: it downloads the module, and removes this declaration "
        "once it can.",
        what="Keeps a declaration that serves a remote module, through a providers argument or a Terragrunt unit, "
        "unless a download shows that the module does not use the provider.",
        why="The module may fail without it.",
        advice="By hand, delete it once you know that the module does not use the provider.",
        example="""
            providers = {
              aws      = aws
              template = template
            }
        """,
        instead="""
            providers = {
              aws = aws
            }
        """,
    ),
    title="A remote module needs the provider",
)

T204 = Code(
    Cause(
        "T204.provider-in-state",
        title="State may still refer to this provider block",
        next_step="Run `codemod state --apply` for every state that uses this module, then delete the block.",
        what="Keeps a provider block that served a template resource. Only a root module's default block can go at "
        "once.",
        why="State records the provider block of each resource. While it lists a template resource, a plan without "
        'that block fails with "Provider configuration not present".',
        advice="By hand, use `terraform state rm`. Then delete the block and the provider's other declarations.",
        example="""
            $ terraform state list
            module.assets.template_dir.site
        """,
        instead="""
            $ terraform state rm module.assets.template_dir.site
        """,
        language="console",
    ),
)

T207 = Code(
    Cause(
        "T207.lock-entry",
        title="A remote module that is not downloaded may need the lock file entry",
        next_step="Run `codemod apply --raise-pins`: it downloads the module, and removes the entry if nothing "
        "needs it.",
        what="Keeps the provider's lock file entry if no code in the repository uses it, and the root module calls "
        "a remote module that is not downloaded.",
        why="If that module needs the provider, `terraform init -lockfile=readonly` would fail without the entry.",
        advice="Or run `terraform get`, which needs no backend or provider. codemod then removes the entry, or "
        "names the module that needs it.",
        example="""
            $ codemod apply   # in a fresh clone
        """,
        instead="""
            $ terraform get
            $ codemod apply
        """,
        language="console",
    ),
)

T208 = Code(
    Cause(
        "T208.download-failed",
        title="A remote module could not be read",
        next_step="Check that `terraform get` can download it with your credentials, then run again.",
        what="With --raise-pins or --vendor, reports a module that could not be downloaded, or whose code does not "
        "parse.",
        why="It may need the provider.",
        advice="Log in to its registry or git host. To leave the call alone, pass --exclude for its file.",
        example="""
            module "vpc" {
              source = "git::ssh://git@example.com/private/vpc.git?ref=v1.0.0"
            }
        """,
    ),
)

T209 = Code(
    Cause(
        "T209.module-path",
        title="Copying a remote module could change a resource",
        next_step="Move to a release without the provider. Or check the change with `codemod rehearse --vendor "
        "--assume T209.module-path`.",
        what="With --vendor, leaves a module call if a resource could tell the copy from the download: it stores a "
        "path that starts at path.module, lists files that differ, or reads a mode that git does not keep.",
        why="path.module is under .terraform/modules in a download, and in the repository in a copy. A file there "
        "has the same text, but a resource that stores its path, its mode or a listing is updated or replaced.",
        example="""
            resource "local_file" "kubeconfig" {
              filename = "${path.module}/kubeconfig"
            }
        """,
        instead="""
            resource "local_file" "kubeconfig" {
              filename = "${path.root}/kubeconfig"
            }
        """,
        can_assume=True,
    ),
)

T901 = Code(
    Cause(
        "T901.required-version",
        title="The required Terraform version changes",
        next_step="Make sure that everyone who runs this module, CI included, has such a version.",
        what="Notes each required_version that codemod adds or changes.",
        why="The new code needs Terraform 1.7 or OpenTofu 1.10 for a removed block, or 1.9 for templatestring. Or "
        "the constraint ruled out the version given with --terraform-version.",
        advice="To keep the old minimum version, pass --skip template-dir or --skip template-string.",
        example="""
            required_version = ">= 1.7"
        """,
    ),
)

T902 = Code(
    Cause(
        "T902.old-syntax",
        title="The module has old syntax that newer Terraform versions reject",
        next_step="Upgrade that syntax and run `terraform validate`. To migrate the blocks first, pass "
        "--terraform-version.",
        what="Leaves the blocks of a module if it, or one that runs with it, has syntax that the new code's "
        "Terraform version rejects.",
        why="The result would run on no version. Maps written as blocks end with 0.12; quoted types, list() and "
        "map() end with 0.15.",
        advice="`terraform 0.12upgrade` only reads 0.11 syntax: run it before codemod, or upgrade by hand.",
        example="""
            tags {
              Name = "web"
            }
        """,
        instead="""
            tags = {
              Name = "web"
            }
        """,
    ),
    Cause(
        "T902.remaining-syntax",
        title="The blocks migrate, but other old syntax must still be upgraded",
        next_step="Upgrade that syntax and the rest of its file, until `terraform validate` passes.",
        what="With --terraform-version, reports the first piece of syntax in each file that this version rejects.",
        why="codemod only rewrites what belongs to the template provider. Until the rest is upgraded, the module "
        "runs on no version.",
        example="""
            names = list("a", "b")
        """,
        instead="""
            names = tolist(["a", "b"])
        """,
    ),
    Cause(
        "T902.upgrade-later",
        title="The module may need more changes for a newer Terraform",
        next_step="Run `terraform validate` with the version that you use, and upgrade what it rejects.",
        what="Notes old syntax that the new code can still run with, and a module for 0.11 in which no old syntax "
        "was found.",
        why="A later release rejects that syntax, and only Terraform knows every provider's schema.",
        example="""
            variable "names" {
              type = "list"
            }
        """,
        instead="""
            variable "names" {
              type = list(string)
            }
        """,
        stays_open=True,
    ),
    title="The module has syntax from older Terraform versions",
)

T908 = Code(
    Cause(
        "T908.version-file",
        title="A version file or workflow selects another Terraform version",
        next_step="Change that version by hand.",
        what="Notes a version file, a CI workflow or a Terragrunt constraint that rules out the version given with "
        "--terraform-version, and an example that requires a version which the new code cannot run on.",
        why="codemod does not write these.",
        example="""
            terraform_version: 1.5.7
        """,
        instead="""
            terraform_version: 1.9.8
        """,
        language="text",
    ),
    Cause(
        "T908.required-version",
        title="required_version must change in a file outside this run",
        next_step="Run codemod on the repository's top folder, or change the constraint by hand.",
        what="Notes a required_version that does not fit the new code, in a file that is ignored or outside the "
        "given paths.",
        why="Terraform checks the constraints of all modules that run together.",
        example="""
            required_version = "~> 1.5.0"
        """,
        instead="""
            required_version = ">= 1.9"
        """,
    ),
    Cause(
        "T908.new-provider",
        title="The new provider's version constraint must be added by hand",
        next_step="Add that entry to required_providers.",
        what="Notes that the constraint for hashicorp/cloudinit or hashicorp/local belongs in code that other "
        "modules share, or that Terragrunt generates.",
        why="Without it, `terraform init` may choose a release that gives other bytes or rejects the new code.",
        example="""
            required_providers {
              aws = { source = "hashicorp/aws" }
            }
        """,
        instead="""
            required_providers {
              aws       = { source = "hashicorp/aws" }
              cloudinit = { source = "hashicorp/cloudinit", version = ">= 2.3.2, <= 2.4.0" }
            }
        """,
    ),
    Cause(
        "T908.declaration",
        title="A file outside this run still declares the provider",
        next_step="Run codemod on that folder too, or delete the declaration by hand.",
        what="Notes a declaration that nothing needs any more, in a caller outside the given paths.",
        why="A declaration alone makes `terraform init` download the provider.",
        example="""
            $ codemod apply modules   # live/versions.tf declares the provider
        """,
        instead="""
            $ codemod apply .
        """,
        language="console",
    ),
    title="A file that codemod does not write needs a change",
)

T909 = Code(
    Cause(
        "T909.local-version",
        title="hashicorp/local must be upgraded",
        next_step="Allow hashicorp/local 1.4 or later, and run `terraform init -upgrade`.",
        what="Notes a module that is still written for Terraform 0.11, and requires an older release of "
        "hashicorp/local.",
        why="The new local_file sets file_permission, which came in 1.4.",
        example="""
            provider "local" {
              version = "1.0.0"
            }
        """,
        instead="""
            provider "local" {
              version = ">= 1.4"
            }
        """,
    ),
)

T912 = Code(
    Cause(
        "T912.unknown-version",
        title="The Terraform version in a version file or workflow cannot be read",
        next_step="Make sure that it selects a version that the module's required_version allows.",
        what="Notes a version file that is malformed or not UTF-8, and a workflow that takes its version from a "
        "secret or a step's output.",
        why="It may select a release that the new code cannot run on. While a file is unreadable, no "
        "required_version is raised for its folders without --terraform-version.",
        example="""
            terraform_version: ${{ secrets.TERRAFORM_VERSION }}
        """,
        instead="""
            terraform_version: 1.9.8
        """,
        language="text",
    ),
)

T941 = Code(
    Cause(
        "T941.new-release",
        title="A remote module moves to a later release",
        next_step="Read its changelog, and check the move with `codemod rehearse`.",
        what="Notes that --raise-pins chose the lowest release that does not use the provider, and names the "
        "providers that the lock file lacks for it.",
        why="That release may bring other changes, and only a plan against your state shows them.",
        advice="To keep the same code, use --vendor without --raise-pins.",
        example="""
            version = "4.5.0" # was "4.4.0"
        """,
    ),
)

T942 = Code(
    Cause(
        "T942.vendored",
        title="A remote module is copied into the repository",
        next_step="Commit the whole copy, with its licence.",
        what="Notes that --vendor copied the module at its current version, pointed source at the copy, and "
        "migrated it.",
        why="No address changes, but the copy gets no more updates. Its vendored-from.json says where it came from.",
        advice="To return to the original, restore source with a release that does not use the provider, and delete "
        "the copy.",
        example="""
            source = "./vendored/terraform-aws-eks-15.2.0"
        """,
    ),
)

T943 = Code(
    Cause(
        "T943.fork",
        title="A module uses a fork of the provider",
        next_step="`codemod apply` moves it off the fork too. To stay on the fork, pass --exclude for this module.",
        what="Notes a fork. `check` and `status` pass. `apply` migrates its blocks as it does those of the archived "
        "provider, and leaves a remote module on a fork alone.",
        why="A fork is another provider, so `terraform init` does not need hashicorp/template for this module.",
        advice="If the fork renders differently from the archived provider, `codemod rehearse` shows that.",
        example="""
            template = { source = "cloudposse/template" }
        """,
    ),
)
