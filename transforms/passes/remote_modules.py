"""The codes of findings on remote modules."""

from codemod.engine.kinds import Explanation

_CALL = 'module "eks" {\n  source  = "terraform-aws-modules/eks/aws"\n  version = "15.2.0"\n}'

T203 = Explanation(
    "T203",
    "A remote module needs the provider",
    "Run `codemod apply --raise-pins --vendor`: it moves to a release without the provider, or else migrates a copy.",
    "A remote module still uses the provider, or the provider is passed to one that was not inspected. `init` needs "
    "the provider until that ends, so its declarations stay.",
    _CALL,
    "`codemod status` names the first release without the provider. Move to it, and run `terraform init -upgrade`.",
)
T208 = Explanation(
    "T208",
    "A remote module could not be read",
    "Check that `terraform get` can download it with your credentials, then run again.",
    "With --raise-pins or --vendor, the engine could not download a module, or its code does not parse. It may need "
    "the provider.",
    'module "vpc" {\n  source = "git::ssh://git@example.com/private/vpc.git?ref=v1.0.0"\n}',
    "Log in to its registry or git host. To leave the call alone, pass --exclude for its file.",
)
T209 = Explanation(
    "T209",
    "A copy of a remote module could change a resource",
    "Move to a release without the provider. Or check the change with `codemod rehearse --vendor --assume T209`.",
    "path.module is under .terraform/modules in a download, and in the repository in a copy. Reading a file by that "
    "path gives the same text, but a resource that stores the path is updated or replaced. So the call stays.",
    'resource "local_file" "kubeconfig" {\n  filename = "${path.module}/kubeconfig"\n}',
    "If the change that `rehearse` shows is harmless, run `codemod apply --vendor --assume T209`.",
    can_assume=True,
)
T941 = Explanation(
    "T941",
    "A remote module moves to a later release",
    "Read its changelog, and prove the move with `codemod rehearse`.",
    "--raise-pins chose the lowest release that is free of the provider. That release may bring other changes, and "
    "only a plan against your state shows them. The message names the providers that the lock file lacks for it.",
    'version = "4.4.0" # becomes "4.5.0"',
    "To keep the same code, use --vendor without --raise-pins.",
)
T942 = Explanation(
    "T942",
    "A remote module is copied into the repository",
    "Commit the whole copy, with its licence.",
    "--vendor copied the module at its pinned version, pointed `source` at the copy, and migrated it. No address "
    "changes. The copy's vendored-from.json says where it came from.",
    'source = "./vendored/terraform-aws-eks-15.2.0"',
    "To return to the original, restore `source` with a release that is free of the provider, and delete the copy.",
)
