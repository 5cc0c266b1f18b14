import graphlib
import re

import grimp
from helpers import REPOSITORY


def test_no_module_imports_itself_by_way_of_others():
    """The layers in `pyproject.toml` order only the packages. This counts lazy and type-only imports too."""
    graph = grimp.build_graph("contexa", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    order = list(graphlib.TopologicalSorter(imports).static_order())  # its CycleError names the modules
    assert order.index("contexa.errors") < order.index("contexa.workspace")


def test_the_page_names_every_package_and_only_files_that_exist():
    source = REPOSITORY / "src/contexa"
    named = set(re.findall(r"`([\w./]+)`", (REPOSITORY / "docs/contributing/architecture.md").read_text("utf-8")))
    packages = {path.stem for path in source.iterdir() if not path.name.startswith(("__", "."))}
    assert packages - {"py"} - named == set()  # `py.typed` is no package
    paths = [name for name in named if "/" in name and not name.startswith(".")]
    assert [path for path in paths if not ((source / path).exists() or (REPOSITORY / path).exists())] == []
