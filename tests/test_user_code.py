"""The cache key of a user's code, and the errors for its invalid output. No study is run."""

import sys

import numpy as np
import pandas as pd
import pytest
import sklearn

from drm_core import InputError
from drm_core.nlp.reordering.estimator import EstimatorSpec
from drm_core.nlp.reordering.estimator_tasks import fit_and_predict
from drm_core.reporting.rendering import write_files
from drm_core.utils.user_code import ImportPath

PAIRS = pd.DataFrame({"sentence": range(40), "a": list("xy") * 20, "b": list("uuvv") * 10})
FEATURES = "def compute(pairs):\n    {}\n    return pairs[COLUMNS]\n"


@pytest.fixture(autouse=True)
def unload_modules(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    for name in [name for name in sys.modules if name.startswith("user_")]:
        del sys.modules[name]


def hash_code(path, directory):
    return ImportPath(path, str(directory)).add_digest()


def fit_classifier(features, estimator=None):
    spec = EstimatorSpec(estimator, {}, features, "hd", 1.0)
    return fit_and_predict(
        "mine", spec, PAIRS, np.arange(40) % 2, np.arange(40), {"test": PAIRS}, 1
    )


@pytest.mark.parametrize(
    ("statement", "files"),
    [
        ("from user_helper import COLUMNS", {}),
        ("from user_other import COLUMNS", {"user_other.py": "from user_helper import *"}),
        ("COLUMNS = __import__('user_helper').COLUMNS", {}),
        (
            "from user_package import COLUMNS",
            {
                "user_package/__init__.py": "from .inner import COLUMNS",
                "user_package/inner.py": "import user_features\nfrom user_helper import COLUMNS",
            },
        ),
        (
            "from user_namespace.deep import inner; COLUMNS = inner.COLUMNS",
            {"user_namespace/deep/inner.py": "from user_helper import COLUMNS"},
        ),
    ],
)
def test_an_edit_to_an_imported_module_changes_the_key_and_the_fit(tmp_path, statement, files):
    write_files({"user_features.py": FEATURES.format(statement), **files}, tmp_path)
    paths, spreads = [], []
    for column in "ab":
        write_files({"user_helper.py": f"COLUMNS = [{column!r}]"}, tmp_path)
        paths.append(hash_code("user_features:compute", tmp_path))
        spreads.append(np.ptp(fit_classifier(paths[-1]).swaps["test"]))
    assert paths[0].digest != paths[1].digest
    assert spreads[0] > 0.5 and spreads[1] < 0.01  # only column a predicts the labels
    with pytest.raises(InputError, match="changed while drm was running"):
        fit_classifier(paths[0])
    write_files({"user_unrelated.py": ""}, tmp_path)
    assert hash_code("user_features:compute", tmp_path) == paths[1]


def test_the_key_covers_library_versions_and_hashing_runs_no_code(tmp_path):
    write_files({"user_features.py": "import sklearn.svm\nraise SystemExit"}, tmp_path)
    code = hash_code("user_features:compute", tmp_path).find_code()
    assert code.local_modules.keys() == {"user_features"}
    assert code.libraries["sklearn"].startswith(f"{sklearn.__version__} ")


@pytest.mark.parametrize(
    ("statement", "helper"),
    [
        ("COLUMNS = __import__('user_' + 'helper').COLUMNS", "user_helper.py"),
        (
            "import sys; sys.path.append('lib'); from user_helper import COLUMNS",
            "lib/user_helper.py",
        ),
    ],
)
def test_an_import_that_the_key_cannot_cover_is_refused_every_time(tmp_path, statement, helper):
    files = {"user_features.py": FEATURES.format(statement), helper: "COLUMNS = ['a']"}
    write_files(files, tmp_path)
    for _ in range(2):
        with pytest.raises(InputError, match="imports user_helper through a computed name"):
            fit_classifier(hash_code("user_features:compute", tmp_path))


def test_a_stored_classifier_whose_features_have_changed_is_explained(tmp_path):
    write_files({"user_features.py": FEATURES.format("COLUMNS = ['a']")}, tmp_path)
    stored = fit_classifier(hash_code("user_features:compute", tmp_path)).classifier
    write_files({"user_features.py": FEATURES.format("COLUMNS = ['a', 'b']")}, tmp_path)
    with pytest.raises(InputError, match="2 categorical features, but it was fitted on 1"):
        stored.restore(trust_code=True).predict_swaps(PAIRS)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("def fit(self, X, y): raise RuntimeError('no')", "RuntimeError: no"),
        ("def fit(self, X, y): raise SystemExit(0)", r"called exit\(0\)"),
        ("raise SystemExit(2)", r"Cannot import .* called exit\(2\)"),
        ("def predict_proba(self, X): raise SystemExit", "called exit"),
        ("def predict_proba(self, X): return super().predict_proba(X) * float('nan')", "ed nan"),
        ("def predict_proba(self, X): return self.predict_log_proba(X)", "returned -"),
        ("def predict_proba(self, X): return 100 * super().predict_proba(X)", "from 0 to 1"),
        ("def predict_proba(self, X): return super().predict_proba(X)[1:]", r"\(39, 2\) for 40"),
        ("def predict_proba(self, X): return super().predict_proba(X)[:, 1]", "two columns"),
    ],
)
def test_invalid_output_or_an_exit_is_an_error_that_names_the_classifier(tmp_path, body, message):
    source = f"from sklearn.naive_bayes import BernoulliNB\nclass Model(BernoulliNB):\n    {body}"
    write_files({"user_model.py": source}, tmp_path)
    with pytest.raises(InputError, match=f"Classifier `mine`.*{message}"):
        fit_classifier(lambda pairs: pairs[["a"]], hash_code("user_model:Model", tmp_path))
