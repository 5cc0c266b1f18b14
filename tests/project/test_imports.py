import graphlib

import grimp


def test_no_module_imports_itself_by_way_of_others():
    """The layers in `pyproject.toml` order only the packages. This counts imports inside functions too."""
    graph = grimp.build_graph("contexa", exclude_type_checking_imports=True, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    order = list(graphlib.TopologicalSorter(imports).static_order())  # its CycleError names the modules
    assert order.index("contexa.errors") < order.index("contexa.workspace")
