"""Each method's options, shared by the API, the job row and the saved model. Needs no torch."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

FLAG_THRESHOLD = 0.5


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    seed: int = Field(0, ge=0, lt=2**32)


class AutoOptions(Options):
    method: Literal["auto"] = "auto"


class NetworkOptions(Options):
    network: Literal["mlp"] = "mlp"
    epochs: int | None = Field(
        None, ge=1, le=1000, description="Per phase. By default, set by the dataset's size."
    )
    batch_size: int = Field(128, ge=2, le=8192)
    learning_rate: float = Field(0.003, gt=0, le=1)
    weight_decay: float = Field(0.05, ge=0, le=1)
    folds: int = Field(5, ge=2, le=20)


class EstimatorOptions(NetworkOptions):
    confidence_momentum: float = Field(0.6, ge=0, lt=1, description="The share that Eq. 3 keeps.")
    purity_threshold: float = Field(0.5, gt=0, lt=1, description="The threshold of Eq. 7.")
    support_per_class: int = Field(4, ge=1, le=64)
    queries_per_class: int = Field(2, ge=1, le=64)


class LdceOptions(EstimatorOptions):
    method: Literal["ldce"] = "ldce"


class PdlcOptions(EstimatorOptions):
    method: Literal["pdlc"] = "pdlc"
    purified_weight: float = Field(0.5, ge=0, le=1, description="Cross-entropy's share in Eq. 11.")


class IlfcOptions(NetworkOptions):
    method: Literal["ilfc"] = "ilfc"
    density_ratio: Literal["floored", "one"] = Field(
        "floored", description="Estimate the ratio in Eq. 3, or hold it at 1."
    )
    warm_up_share: float = Field(0.5, ge=0, le=1, description="Of the epochs, with the ratio at 1.")


MethodOptions = Annotated[
    AutoOptions | LdceOptions | PdlcOptions | IlfcOptions, Field(discriminator="method")
]
parse_options = TypeAdapter[MethodOptions](MethodOptions).validate_python
