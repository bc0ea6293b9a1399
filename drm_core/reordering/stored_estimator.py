"""A fitted user estimator as data, in skops's format. Unlike a pickle, it can be audited.

scikit-learn and skops take seconds to import, so they are imported only when they are needed.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from drm_core.reordering.user_code import ImportPath, resolve_object
from drm_core.utils.errors import InputError

if TYPE_CHECKING:
    from drm_core.reordering.estimator import EstimatorClassifier

# skops leaves scikit-learn's internal types, such as trees, to the caller to trust.
_TRUSTED_PREFIXES = ("sklearn.", "numpy.dtype", "scipy.sparse._csr.csr_array")
TRUST_ADVICE = "If you trust that code, pass --trust-code (in Python, trust_code=True)."


class StoredEstimator(NamedTuple):
    archive: bytes  # the skops file
    failure: str | None  # why the classifier cannot be stored, if it cannot
    estimator_path: str | None  # module:name
    features: str  # a key of FEATURE_SETS, or module:name
    pair_type: str
    encoder: Any  # a FeatureEncoder, or None
    instances: int

    @classmethod
    def from_classifier(
        cls, classifier: EstimatorClassifier, estimator_path: str | None
    ) -> StoredEstimator:
        """A classifier that cannot be stored gets a `failure`, and still takes part in a study."""
        import skops.io

        archive, failure, features = b"", None, classifier.features
        if isinstance(features, ImportPath):
            features = features.path
        elif callable(features):
            features = f"{features.__module__}:{getattr(features, '__qualname__', '<callable>')}"
        try:
            archive = skops.io.dumps(classifier.estimator)
            names = [features, *skops.io.get_untrusted_types(data=archive)]
        except Exception as error:  # the user's objects may raise anything
            failure = f"skops cannot serialise its estimator ({error})"
        else:
            for name in names:
                if name.startswith("__main__") or "<" in name:
                    failure = f"{name} has no import path. Define it at the top level of a module"
        return cls(archive, failure, estimator_path, features, *classifier[2:])

    def check_complete(self) -> None:
        if self.failure:
            raise InputError(f"This classifier cannot be saved or loaded: {self.failure}.")

    def restore(self, trust_code: bool) -> EstimatorClassifier:
        """Rebuild the classifier. Without `trust_code`, only scikit-learn is imported."""
        import skops.io

        from drm_core.reordering.estimator import EstimatorClassifier

        self.check_complete()
        types = skops.io.get_untrusted_types(data=self.archive)
        user_types = [name for name in types if not name.startswith(_TRUSTED_PREFIXES)]
        has_function = ":" in self.features
        if (user_code := [self.features] * has_function + user_types) and not trust_code:
            raise InputError(f"This classifier runs {', '.join(user_code)}. {TRUST_ADVICE}")
        directory = str(Path.cwd())
        path = self.estimator_path if user_types else None
        try:
            with resolve_object(path and ImportPath(path, directory)):
                estimator = skops.io.loads(self.archive, trusted=types)
        except ImportError as error:
            raise InputError(f"Cannot import this classifier's code: {error}.") from None
        features = ImportPath(self.features, directory) if has_function else self.features
        return EstimatorClassifier(estimator, features, *self[4:])
