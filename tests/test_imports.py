from graphlib import TopologicalSorter

import grimp


def test_no_module_imports_itself_through_others():
    """grimp counts imports inside functions and under TYPE_CHECKING too."""
    graph = grimp.build_graph("drm_core", cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    assert "drm_core.reporting.figure_style" in imports["drm_core.reporting.report"]
    TopologicalSorter(imports).prepare()  # raises CycleError, which lists the cycle
