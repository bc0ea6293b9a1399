"""A fitted user estimator as data, in skops's format. Unlike a pickle, it can be audited.

scikit-learn and skops take seconds to import, so they are imported only when they are needed.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from drm_core.nlp.reordering.estimator_audit import list_untrusted_types, validate_estimator
from drm_core.utils.errors import InputError
from drm_core.utils.user_code import ImportPath, describe_error, resolve_object

if TYPE_CHECKING:
    from drm_core.nlp.reordering.estimator import EstimatorClassifier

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
        """Rebuild the classifier. Without `trust_code`, it must pass `estimator_audit`."""
        from drm_core.nlp.reordering.estimator import EstimatorClassifier

        self.check_complete()
        try:
            estimator = self._load_estimator(trust_code)
        except InputError:
            raise
        except ImportError as error:
            raise InputError(f"Cannot import this classifier's code: {error}.") from None
        except Exception as error:  # a damaged file can fail anywhere in skops
            raise InputError(
                f"This classifier's file is damaged, or from another version of scikit-learn "
                f"({describe_error(error)}). Save the system again from its run."
            ) from error
        has_function = ":" in self.features
        features = ImportPath(self.features, str(Path.cwd())) if has_function else self.features
        return EstimatorClassifier(estimator, features, *self[4:])

    def _load_estimator(self, trust_code: bool) -> Any:
        import skops.io

        untrusted_types = list_untrusted_types(self.archive)
        names = [self.features, *untrusted_types] if ":" in self.features else untrusted_types
        if names and not trust_code:
            raise InputError(f"This classifier runs {', '.join(names)}. {TRUST_ADVICE}")
        path = self.estimator_path if untrusted_types else None
        with resolve_object(path and ImportPath(path, str(Path.cwd()))):
            types = skops.io.get_untrusted_types(data=self.archive)
            estimator = skops.io.loads(self.archive, trusted=types)
        if not trust_code:
            try:
                validate_estimator(estimator)
            except ValueError as error:
                raise InputError(
                    f"This classifier may be unsafe to run: {error}. {TRUST_ADVICE}"
                ) from None
        return estimator
