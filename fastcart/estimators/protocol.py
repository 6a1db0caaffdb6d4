"""scikit-learn's estimator protocol, without needing scikit-learn or its slow import."""

import copy
import inspect
import reprlib
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar, Self

from ..data.messages import warn

if TYPE_CHECKING:
    from ..model.fitted import Model


class NotFittedError(ValueError, AttributeError):
    """Stands in for scikit-learn's error of this name where that is not installed."""


def _sklearn_exception(name: str, fallback: type[Any]) -> type[Any]:
    try:
        from sklearn import exceptions
    except ImportError:
        return fallback
    found: type[Any] = getattr(exceptions, name)
    return found


def warn_column_vector() -> None:
    """Warn, as scikit-learn expects of a single-output estimator, that y has two dimensions."""
    warn(
        "A column-vector y was passed when a 1d array was expected. Pass y.ravel().",
        _sklearn_exception("DataConversionWarning", UserWarning),
    )


def parameter_defaults(cls: type[Any]) -> dict[str, Any]:
    """Return the default of each of an estimator class's parameters."""
    return _defaults(cls.__init__)


@cache
def _defaults(init: Callable[..., None]) -> dict[str, Any]:
    _, *parameters = inspect.signature(init).parameters.values()
    return {
        p.name: p.default for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)
    }


class Estimator:
    """Parameters, tags and metadata routing. ``__init__`` must store its arguments unchanged."""

    _estimator_type: ClassVar[str]
    _multi_output: ClassVar[bool] = True
    _model: "Model"

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters by name. None of them is an estimator, so `deep` is unused."""
        return {name: getattr(self, name) for name in sorted(parameter_defaults(type(self)))}

    def set_params(self, **params: Any) -> Self:
        """Change some parameters. They are checked by `fit`."""
        known = parameter_defaults(type(self))
        for name in params:
            if name not in known:
                raise ValueError(
                    f"Invalid parameter {name!r} for estimator {type(self).__name__}. "
                    f"Valid parameters are: {sorted(known)}."
                )
        for name, value in params.items():
            setattr(self, name, value)
        return self

    def __repr__(self) -> str:
        short = reprlib.Repr()
        short.maxother = short.maxstring = 100
        defaults = parameter_defaults(type(self))
        changed = (
            f"{name}={short.repr(value)}"
            for name, value in self.get_params().items()
            if type(value) is not type(defaults[name]) or value != defaults[name]
        )
        return f"{type(self).__name__}({', '.join(changed)})"

    def _fitted(self) -> "Model":
        try:
            return self._model
        except AttributeError:
            raise _sklearn_exception("NotFittedError", NotFittedError)(
                f"This {type(self).__name__} instance is not fitted yet. Call 'fit' first."
            ) from None

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, RegressorTags, Tags, TargetTags

        classifies = self._estimator_type == "classifier"
        return Tags(
            estimator_type=self._estimator_type,
            target_tags=TargetTags(required=True, multi_output=self._multi_output),
            classifier_tags=ClassifierTags(multi_label=self._multi_output) if classifies else None,
            regressor_tags=None if classifies else RegressorTags(),
            input_tags=InputTags(sparse=True, allow_nan=True, categorical=True),
        )

    def get_metadata_routing(self) -> Any:
        """Return which arguments of `fit` and `score` a meta-estimator should pass on."""
        from sklearn.utils.metadata_routing import MetadataRequest

        if hasattr(self, "_metadata_request"):
            return copy.deepcopy(self._metadata_request)
        request = MetadataRequest(owner=type(self).__name__)
        for method in ("fit", "score"):
            for name in inspect.signature(getattr(self, method)).parameters:
                if name not in ("X", "y"):
                    getattr(request, method).add_request(param=name, alias=None)
        return request

    def set_fit_request(self, **aliases: bool | str | None) -> Self:
        """Ask meta-estimators for arguments of `fit`, as in ``sample_weight=True``."""
        return self._set_request("fit", aliases)

    def set_score_request(self, **aliases: bool | str | None) -> Self:
        """Ask meta-estimators for arguments of `score`, as in ``sample_weight=True``."""
        return self._set_request("score", aliases)

    def _set_request(self, method: str, aliases: dict[str, bool | str | None]) -> Self:
        from sklearn import get_config
        from sklearn.utils.metadata_routing import UNCHANGED

        if not get_config()["enable_metadata_routing"]:
            raise RuntimeError(
                "This method is only available when metadata routing is enabled. Call "
                "sklearn.set_config(enable_metadata_routing=True) first."
            )
        request = self.get_metadata_routing()
        of_method = getattr(request, method)
        for name, alias in aliases.items():
            if name not in of_method.requests:
                raise TypeError(f"{method} takes {sorted(of_method.requests)}, not {name!r}.")
            if alias != UNCHANGED:
                of_method.add_request(param=name, alias=alias)
        # scikit-learn's clone copies the attribute of this name.
        self._metadata_request: Any = request
        return self
