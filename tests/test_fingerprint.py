"""What changes a cache key's code fingerprint, on a small package with drm's name."""

import pytest

from drm_core.utils import fingerprint

STAGE = "drm_core.inner.stage"


@pytest.fixture
def compute_key(tmp_path, monkeypatch):
    """Write modules, given as {path without .py: source}, and return STAGE's fingerprint."""
    package = tmp_path / "drm_core"
    monkeypatch.setattr(fingerprint, "PACKAGE_DIRECTORY", package)
    monkeypatch.setattr(fingerprint, "_parse_module", fingerprint._parse_module.__wrapped__)
    (package / "inner").mkdir(parents=True)

    def compute(sources):
        for name, source in sources.items():
            (package / f"{name}.py").write_text(source)
        return fingerprint.compute_fingerprint.__wrapped__(STAGE)

    compute(dict.fromkeys(["__init__", "inner/__init__", "inner/stage", "other"], ""))
    return compute


@pytest.mark.parametrize(
    "source",
    [
        "import drm_core.callee",
        "import os, drm_core.callee",
        "import drm_core.callee  # noqa",
        "import drm_core.callee as alias",
        "x = 1; import drm_core.callee",
        "from drm_core.callee import (\n    SIZE,\n)",
        "from drm_core import other, callee",
        "from .. import callee",
        "from ..callee import SIZE",
        "from . import relay",
        "def f():\n    import drm_core.callee",
        "class A:\n    async def f(self):\n        with x:\n            from .. import callee",
        "try:\n    pass\nexcept ImportError:\n    from .. import callee",
        "try:\n    pass\nfinally:\n    from .. import callee",
        "if x:\n    pass\nelse:\n    from .. import callee",
        "match x:\n    case 1:\n        from .. import callee",
    ],
)
def test_an_edit_to_an_imported_module_changes_the_key(compute_key, source):
    relay = "from .. import callee\nfrom . import stage"  # an import cycle
    original = compute_key({"inner/stage": source, "inner/relay": relay, "callee": "SIZE = 1"})
    assert compute_key({"callee": "SIZE = 2"}) != original


def test_an_edit_to_a_module_that_is_only_mentioned_keeps_the_key(compute_key):
    source = '# import drm_core.other\nTEXT = """\nimport drm_core.other\n"""'
    assert compute_key({"inner/stage": source}) == compute_key({"other": "SIZE = 2"})


def test_comments_docstrings_and_layout_keep_the_key_and_a_string_value_changes_it(compute_key):
    plain = "class A:\n    size = 1\n    def f(self):\n        return ['a']"
    documented = '''"""Module."""

class A:  # comment
    """Class."""

    size = 1
    """Attribute."""

    def f(self):
        """Method."""
        return [
            "a",
        ]
'''
    original = compute_key({"inner/stage": plain})
    assert compute_key({"inner/stage": documented}) == original
    assert compute_key({"inner/stage": plain.replace("'a'", "'b'")}) != original


def test_the_versions_of_python_and_of_imported_libraries_change_the_key(compute_key, monkeypatch):
    versions = {"scikit-learn": "1", "numpy": "1"}
    monkeypatch.setattr(fingerprint, "get_library_version", versions.__getitem__)
    original = compute_key({"inner/stage": "def f():\n    from sklearn.svm import SVR"})
    versions["numpy"] = "2"
    assert compute_key({}) == original
    versions["scikit-learn"] = "2"
    upgraded = compute_key({})
    with monkeypatch.context() as patch:
        patch.setattr(fingerprint.sys, "version_info", (3, 99, 0))
        other_python = compute_key({})
    assert len({original, upgraded, other_python}) == 3
