"""The paper's two default metadata segments, read from the project."""

import os
import platform
import posixpath
import subprocess
from collections import defaultdict
from pathlib import Path

from contexa._git import git
from contexa._text.encoding import decode

_MOST_FOLDERS, _MOST_FILES_A_FOLDER = 300, 40
_NOT_SOURCE = ("node_modules", "__pycache__", "venv", "target", "dist", "build")
# For each language: its command for the version, its files' endings, and its dependency files.
_LANGUAGES = {
    "python": (
        "python3 --version",
        ".py",
        "pyproject.toml setup.py setup.cfg Pipfile poetry.lock uv.lock environment.yml",
    ),
    "node": ("node --version", ".js .mjs .ts .tsx .jsx", "package.json package-lock.json pnpm-lock.yaml yarn.lock"),
    "go": ("go version", ".go", "go.mod go.sum"),
    "rust": ("rustc --version", ".rs", "Cargo.toml Cargo.lock"),
    "java": ("java --version", ".java .kt", "pom.xml build.gradle build.gradle.kts"),
    "ruby": ("ruby --version", ".rb", "Gemfile Gemfile.lock"),
    "php": ("php --version", ".php", "composer.json composer.lock"),
    "c": ("cc --version", ".c .cc .cpp", "CMakeLists.txt meson.build vcpkg.json conanfile.txt"),
    "elixir": ("elixir --short-version", ".ex", "mix.exs mix.lock"),
    "zig": ("zig version", ".zig", "build.zig.zon"),
}
_VERSION_FILES = (".python-version", ".nvmrc", ".node-version", ".ruby-version", ".tool-versions", "rust-toolchain")


def describe(root: Path) -> dict[str, object]:
    """The project's files and tools. It reads no environment variable's value, nor a file that may hold one."""
    files = _files(root)
    return {"file_structure": _structure(files), "env_config": _environment(root, files)}


def _version(command: list[str], folder: Path) -> str:
    try:
        done = subprocess.run(
            command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=20, check=True
        )
    except (OSError, subprocess.SubprocessError):
        return "not installed"
    return done.stdout.decode(errors="replace").strip().partition("\n")[0] or "not installed"


def _files(root: Path) -> list[str]:
    """The files that git tracks or, if there are none, all that look like source."""
    found = [path.decode(errors="replace") for path in git.rows(git.ask(root, "ls-files", "-z"))]
    if not found:
        for folder, folders, names in os.walk(root):
            folders[:] = [name for name in folders if not name.startswith(".") and name not in _NOT_SOURCE]
            found += [Path(folder, name).relative_to(root).as_posix() for name in names]
    return sorted(path for path in found if not path.startswith(".GCC/"))


def _structure(files: list[str]) -> dict[str, list[str]]:
    folders = defaultdict(list)
    for path in files:
        folders[(posixpath.dirname(path) or ".") + "/"].append(posixpath.basename(path))
    shallowest = sorted(sorted(folders, key=lambda folder: folder.count("/"))[:_MOST_FOLDERS])
    structure = {folder: _capped(folders[folder], _MOST_FILES_A_FOLDER) for folder in shallowest}
    if left_out := len(folders) - len(structure):
        structure["…"] = [f"{left_out} more folders"]
    return structure


def _capped(names: list[str], most: int) -> list[str]:
    if len(names) <= most:
        return names
    return [*names[:most], f"… {len(names) - most} more"]


def _environment(root: Path, files: list[str]) -> dict[str, object]:
    endings, versions = {posixpath.splitext(path)[1] for path in files}, {}
    manifests = {name for _, _, names in _LANGUAGES.values() for name in names.split()}
    for language, (command, own_endings, own_manifests) in _LANGUAGES.items():
        if endings & set(own_endings.split()) or set(files) & set(own_manifests.split()):
            # Outside the project: inside it, a version manager may download or run what the project names.
            versions[language] = _version(command.split(), Path(root.absolute().anchor))
    pinned = [root / name for name in _VERSION_FILES if name in files and not (root / name).is_symlink()]
    named = [(path, posixpath.basename(path)) for path in files]
    dependencies = [path for path, name in named if name in manifests or name.startswith("requirements")]
    return {
        "system": f"{platform.system()} {platform.machine()}",
        "languages": versions,
        "pinned_versions": {path.name: decode(path.read_bytes())[:200].strip() for path in pinned if path.is_file()},
        "dependency_files": _capped(dependencies, 100),
    }
