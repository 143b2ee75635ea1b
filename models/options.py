"""Each method's options, shared by the API, the job row and the saved model. Needs no torch."""

from functools import reduce
from operator import or_
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, model_validator

from labelsure.errors import InvalidInput
from labelsure.models import presets

FLAG_THRESHOLD = 0.5

NetworkName = Literal["mlp", "resnet-32", "wrn-40-2", "cnn-9", "resnet-18", "resnet-50"]
Shares = Annotated[list[Annotated[float, Field(gt=0, lt=1)]], Field(max_length=20)]
Rate = Annotated[float, Field(gt=0, le=1)]


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    method: str
    seed: int = Field(0, ge=0, lt=2**32)

    @property
    def reads_pixels(self) -> bool:
        return False

    def require_kind(self, kind: str | None) -> None:
        if self.reads_pixels and kind not in ("image", None):
            raise InvalidInput(
                f"This `network` reads pixels, and the dataset's kind is {kind}. Use `mlp`."
            )


METHODS: dict[str, type[Options]] = {}
AnyOptions = TypeVar("AnyOptions", bound=Options)


def register(options: type[AnyOptions]) -> type[AnyOptions]:
    """Offer a method, whose code is the module of its name in `models.methods`."""
    METHODS[options.model_fields["method"].default] = options
    return options


@register
class AutoOptions(Options):
    """Uses whatever the dataset has."""

    method: Literal["auto"] = "auto"


class NetworkOptions(Options):
    """The defaults here are those of `mlp`. Other networks and the presets bring their own."""

    preset: Literal["paper-cifar", "paper-clothing1m"] | None = None
    network: NetworkName = "mlp"
    folds: int = Field(5, ge=1, le=20, description="With 1, items are not scored out of fold.")
    epochs: int | None = Field(
        None, ge=1, le=1000, description="Per phase. For `mlp`, set by the dataset's size."
    )
    batch_size: int = Field(128, ge=2, le=8192)
    optimiser: Literal["adamw", "sgd"] = "adamw"
    learning_rate: Rate = 0.003
    momentum: float = Field(0.9, ge=0, lt=1, description="SGD's momentum, or Adam's first beta.")
    weight_decay: float = Field(0.05, ge=0, le=1)
    schedule: Literal["cosine", "steps", "constant"] = "cosine"
    ramp_share: float = Field(0, ge=0, lt=1, description="Of a phase, while the rate rises from 0.")
    decay_at: Shares = Field([0.6, 0.8, 0.9], description="Where `steps` falls, as shares.")
    decay_rate: Rate = 0.2
    precision: Literal["mixed", "float32"] = "mixed"
    image_size: int = Field(32, ge=28, le=512, description="Pixels a side.")
    crop_share: float = Field(1, ge=0.25, le=1, description="The central part that is kept.")
    augmentation: Literal["none", "shift", "shift-flip"] = "none"

    @model_validator(mode="before")
    @classmethod
    def _with_defaults(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        given = {k: v for k, v in data.items() if v is not None or k not in cls.model_fields}
        method = cls.model_fields["method"].default
        defaults = presets.defaults(method, given.get("preset"), given.get("network"))
        return {k: v for k, v in defaults.items() if k in cls.model_fields} | given

    @model_validator(mode="after")
    def _augments_pixels_only(self) -> Self:
        if self.augmentation != "none" and not self.reads_pixels:
            raise ValueError("`augmentation` needs a network that reads pixels, and `mlp` does not")
        return self

    @property
    def reads_pixels(self) -> bool:
        return self.network != "mlp"

    @property
    def networks(self) -> set[str]:
        return {self.network}


@register
class CrossEntropyOptions(NetworkOptions):
    """The baseline, which models no noise."""

    method: Literal["cross-entropy"] = "cross-entropy"


@register
class GlcOptions(NetworkOptions):
    """Needs a trusted item in each class."""

    method: Literal["glc"] = "glc"


class EstimatorOptions(NetworkOptions):
    confidence_momentum: float = Field(0.6, ge=0, lt=1, description="The share that Eq. 3 keeps.")
    purity_threshold: float = Field(0.5, gt=0, lt=1, description="The threshold of Eq. 7.")
    support_per_class: int = Field(4, ge=1, le=64)
    queries_per_class: int = Field(2, ge=1, le=64)

    @property
    def for_estimator(self) -> NetworkOptions:
        return self


@register
class LdceOptions(EstimatorOptions):
    """Needs two trusted items in each class."""

    method: Literal["ldce"] = "ldce"


@register
class PdlcOptions(EstimatorOptions):
    """Needs two trusted items in each class."""

    method: Literal["pdlc"] = "pdlc"
    purified_weight: float = Field(0.5, ge=0, le=1, description="Cross-entropy's share in Eq. 11.")
    # Where LDCE's phase differs from the other two.
    estimator_network: NetworkName | None = None
    estimator_decay_at: Shares | None = None
    estimator_decay_rate: Rate | None = None

    @model_validator(mode="after")
    def _one_kind_of_input(self) -> Self:
        if self.for_estimator.reads_pixels != self.reads_pixels:
            raise ValueError("`network` and `estimator_network` must both be `mlp`, or neither")
        return self

    @property
    def for_estimator(self) -> NetworkOptions:
        own = {k: getattr(self, f"estimator_{k}") for k in ("network", "decay_at", "decay_rate")}
        return self.model_copy(update={k: v for k, v in own.items() if v is not None})

    @property
    def networks(self) -> set[str]:
        return {self.network, self.for_estimator.network}


@register
class IlfcOptions(NetworkOptions):
    """Needs a confidence with each label."""

    method: Literal["ilfc"] = "ilfc"
    density_ratio: Literal["floored", "one"] = Field(
        "floored", description="Estimate the ratio in Eq. 3, or hold it at 1."
    )
    warm_up_share: float = Field(0.5, ge=0, le=1, description="Of the epochs, with the ratio at 1.")


if TYPE_CHECKING:
    MethodOptions = Options
else:
    MethodOptions = Annotated[reduce(or_, METHODS.values()), Field(discriminator="method")]
parse_options = TypeAdapter[MethodOptions](MethodOptions).validate_python
