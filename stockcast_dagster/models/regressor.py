"""Any scikit-learn regressor, named in the settings."""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import ConfigDict, Field, JsonValue

from stockcast_dagster.errors import InputError, suggest
from stockcast_dagster.models.bars import Floats
from stockcast_dagster.models.inputs import BarRatios, Inputs, Lags
from stockcast_dagster.models.learner import Estimator, Learner, Regression


def regressor_class(path: str) -> type:
    """The class at an import path. Whatever else is there is refused without being called."""
    from sklearn.base import RegressorMixin

    module_name, _, name = path.rpartition(".")
    try:
        module = import_module(module_name)
    except ModuleNotFoundError as error:
        if not f"{module_name}.".startswith(f"{error.name}."):
            raise
        raise InputError(f"no module {error.name}. Correct the path or install it.") from None

    def is_regressor(value: Any) -> bool:
        return isinstance(value, type) and RegressorMixin in value.__mro__[1:]

    if not is_regressor(getattr(module, name, None)):
        others = [key for key, value in vars(module).items() if is_regressor(value)]
        hint = suggest(name, others) if others else f"{module_name} has none."
        raise InputError(f"not a scikit-learn regressor. {hint}")
    return getattr(module, name)


def _trusted_types(data: bytes, path: str) -> list[str]:
    """The types in a stored fit that skops does not know, if all are ones that it may hold."""
    import skops.io

    own = regressor_class(path).__module__.partition(".")[0]
    allowed = ("sklearn.", f"{own}.", "collections.OrderedDict", "collections.defaultdict")
    types = skops.io.get_untrusted_types(data=data)
    if foreign := [name for name in types if not name.startswith(allowed)]:
        raise TypeError(f"a fit of {path} holds {', '.join(foreign)}, which is not safe to load")
    return types


@dataclass(frozen=True)
class _Fit(Regression):
    path: str
    regressor: Any

    def predict(self, x: Floats) -> Floats:
        return np.ravel(self.regressor.predict(x)).astype(np.float64)

    def details(self) -> dict[str, Any]:
        attributes = {"importances": "feature_importances_", "coefficients": "coef_"}
        return {
            key: np.nan_to_num(np.ravel(getattr(self.regressor, attribute))).tolist()
            for key, attribute in attributes.items()
            if hasattr(self.regressor, attribute)
        }

    def to_bytes(self) -> bytes:
        import skops.io

        data = skops.io.dumps(self.regressor)
        _trusted_types(data, self.path)
        return data


@dataclass(frozen=True)
class ScikitLearn(Estimator):
    """A regressor by import path. It gets the seed unless `params` sets its `random_state`."""

    path: str
    params: dict[str, Any]

    def fit(self, x: Floats, y: Floats, seed: int) -> Regression:
        regressor = regressor_class(self.path)(**self.params)
        seeds = {
            key: seed
            for key in regressor.get_params()
            if key.rpartition("__")[2] == "random_state" and key not in self.params
        }
        regressor.set_params(**seeds)
        regressor.fit(x, y)
        return _Fit(self.path, regressor)

    def load(self, data: bytes) -> Regression:
        import skops.io

        return _Fit(self.path, skops.io.loads(data, trusted=_trusted_types(data, self.path)))


class Regressor(Learner):
    """A scikit-learn regressor of your own."""

    model_config = ConfigDict(serialize_by_alias=True)
    library: ClassVar[str] = "scikit-learn"

    path: str = Field(
        alias="estimator", description="Its import path, such as `sklearn.linear_model.Ridge`."
    )
    params: dict[str, JsonValue] = Field({}, description="Its constructor's arguments.")
    inputs: Literal["lags", "bar"] = Field(
        "lags", description="The target's last returns, or the last bar's prices and volume."
    )
    lags: int = Field(4, ge=1, le=260, strict=True, description="How many of those returns.")

    def check(self, key: str) -> None:
        """Raise `InputError` unless the path and parameters under `key` make a regressor."""
        where = f"In stockcast.toml, {key}"
        try:
            if "." not in self.path or not all(map(str.isidentifier, self.path.split("."))):
                raise InputError("not an import path, such as sklearn.linear_model.Ridge.")
            found = regressor_class(self.path)
        except InputError as error:
            raise InputError(f"{where}.estimator = {self.path!r}: {error}") from None
        accepted = inspect.signature(found).parameters
        if all(each.kind is not each.VAR_KEYWORD for each in accepted.values()):
            for name in sorted(self.params.keys() - accepted.keys()):
                raise InputError(f"{where}.params has no {name!r}. {suggest(name, accepted)}")
        try:
            regressor = found(**self.params)
            # scikit-learn has no public way to check the values short of a fit.
            if hasattr(regressor, "_parameter_constraints"):
                regressor._validate_params()
        except (TypeError, ValueError) as error:
            raise InputError(f"{where}.params: {str(error).rstrip('.')}.") from None

    def candidates(self) -> Sequence[Inputs]:
        return [Lags(self.lags) if self.inputs == "lags" else BarRatios()]

    def estimator(self, horizon: int) -> Estimator:
        return ScikitLearn(self.path, self.params)

    def spec(self, inputs: Inputs) -> str:
        on = f"{self.lags} lags" if self.inputs == "lags" else "bar"
        return f"{self.path.rpartition('.')[2]}({on})"

    def description(self) -> str:
        on = "the target's last returns" if self.inputs == "lags" else "the last bar"
        return f"{self.path} on {on}."
