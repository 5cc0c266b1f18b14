"""The address that a repository was cloned from, in one spelling."""

import os
import re
import subprocess

from contexa._home.repositories import Repository

SUBFOLDER = "#"  # between an address and the folder of a project that is not at the repository's top
_URL = re.compile(r"(?!file:)[a-z+]+://(?:[^/]*@)?(?P<host>\[[^]]+]|[^/:]+)(?::\d*)?(?P<path>/.*)", re.IGNORECASE)
_LIKE_SCP = re.compile(r"(?!file:)(?:[^/@]+@)?(?P<host>[^/\\:]{2,}):(?P<path>.+)")
# Where a hosting service's address for SSH differs from the one for HTTPS.
_ENTRANCES = r"^(?:www|ssh|altssh)\.|(?<=dev\.azure\.com)/v3(?=/)|/_git(?=/)|(?<=\w)/scm(?=/[^/]+/[^/]+$)"


def of_project(repository: Repository) -> str:
    """What a project's clones have in common: `origin`, or else the first remote. Empty if there is none.

    Git is asked, since an address may come from an included file or be rewritten by `insteadOf`.
    It is not asked through `_git`, which lies above this package, and loads more than a hook can afford.
    """
    command = ["git", f"--git-dir={repository.common_dir}", "remote", "--verbose"]
    try:
        listed = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False).stdout
    except OSError:
        return ""
    urls = dict(re.findall(r"(?m)^(.+?)\t(.+) \(fetch\)", os.fsdecode(listed)))
    if not urls:
        return ""
    address = normal(urls.get("origin") or next(iter(urls.values())), repository)
    return address if repository.prefix == "." else address + SUBFOLDER + repository.prefix.replace(os.sep, "/")


def normal(url: str, repository: Repository) -> str:
    """An address without its scheme, login, port, letter case or `.git`. A folder is given by its real path."""
    if found := _URL.fullmatch(url) or _LIKE_SCP.fullmatch(url):
        address = f"{found['host']}/{found['path'].strip('/').removeprefix('~/')}".lower()
        return re.sub(_ENTRANCES, "", address.removesuffix(".git"))
    folder = os.path.expanduser(re.sub("^file://(?:localhost)?", "", url))
    real = os.path.realpath(os.path.join(os.path.dirname(repository.common_dir), folder))
    return real.removesuffix(".git").rstrip(os.sep)
