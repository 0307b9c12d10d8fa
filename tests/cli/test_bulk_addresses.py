"""One repository has several addresses on some forges. `codemod bulk` knows them for the same."""

from itertools import product

import pytest

from codemod.bulk.graph.facts import RemoteCall
from codemod.bulk.graph.sources import Sources
from codemod.bulk.listing import Listed, read_list

SPELLINGS = {
    "Azure DevOps": [
        "git@ssh.dev.azure.com:v3/acme/My%20Infra/boot",
        "ssh://git@ssh.dev.azure.com:22/v3/acme/My%20Infra/boot",
        "acme@vs-ssh.visualstudio.com:v3/acme/My%20Infra/boot",
        "https://dev.azure.com/acme/My%20Infra/_git/boot",
        "https://acme@dev.azure.com/Acme/my%20infra/_git/boot",
        "https://acme.visualstudio.com/My%20Infra/_git/boot",
        "https://acme.visualstudio.com/DefaultCollection/My%20Infra/_git/_optimized/boot",
    ],
    "Azure DevOps, named as its project": [
        "git@ssh.dev.azure.com:v3/acme/boot/boot",
        "https://dev.azure.com/acme/_git/boot",
        "https://acme.visualstudio.com/_git/boot",
    ],
    "Azure DevOps Server": [
        "ssh://tfs.example.com:22/tfs/Main/Infra/_ssh/boot",
        "https://tfs.example.com/tfs/Main/Infra/_git/boot",
    ],
    "Bitbucket Server": [
        "ssh://git@git.example.com:7999/infra/boot.git",
        "https://git.example.com/scm/INFRA/boot.git",
        "https://me@git.example.com/bitbucket/scm/infra/boot.git",
    ],
    "Bitbucket Server, personal": [
        "ssh://git@git.example.com:7999/~me/boot.git",
        "https://git.example.com/scm/%7Eme/boot.git",
    ],
    "GitHub": ["ssh://git@ssh.github.com:443/infra/boot.git", "https://github.com/infra/boot"],
}


@pytest.mark.parametrize("forge", SPELLINGS)
def test_a_call_by_any_address_finds_the_repository_and_no_other(forge):
    others = {Listed.of(urls[0]): "" for name, urls in SPELLINGS.items() if name != forge}
    for listed, called in product(SPELLINGS[forge], repeat=2):
        call = RemoteCall(f"git::{called}//modules/a?ref=v1")
        assert Sources(others | {Listed.of(listed): ""}).find(call) == (Listed.of(listed), "modules/a", "v1", False)
        assert Sources(others).find(call) is None


def test_a_repository_listed_by_several_addresses_is_done_once(tmp_path):
    (tmp_path / "list").write_text("\n".join(url for urls in SPELLINGS.values() for url in urls))
    assert [entry.url for entry in read_list(str(tmp_path / "list"))] == [urls[0] for urls in SPELLINGS.values()]
