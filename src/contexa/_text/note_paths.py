"""Which files the paths of a note stand for. A rule stops a call by the same test by which a note is told."""

from collections.abc import Iterable


def is_about(paths: Iterable[str], file: str) -> bool:
    """Whether any of a note's paths covers a file."""
    return any(covers(path, file) for path in paths)


def covers(path: str, file: str) -> bool:
    """Whether a file, from the project's root, is the path, lies in it or fits it as a glob. Case does not count."""
    path, file = path.lower().rstrip("/"), file.lower()
    if f"{file}/".startswith(f"{path}/"):
        return True
    if "*" not in path:
        return False
    from fnmatch import fnmatchcase

    globs = path, path.replace("**/", ""), path.removesuffix("/**")
    return any(fnmatchcase(file, glob) or fnmatchcase(file, f"{glob}/*") for glob in globs)
