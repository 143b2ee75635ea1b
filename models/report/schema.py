"""The report's shape. Needs no torch."""

from typing import Any

from pydantic import BaseModel, Field


class Interval(BaseModel):
    """A measured share with its 95% interval or, without an `estimate`, its certain bounds."""

    estimate: float | None
    low: float
    high: float


class ClassReport(BaseModel):
    items: int = Field(description="Items with this label.")
    flagged: int
    noise_rate: Interval | None = Field(description="The share of those labels that are wrong.")
    too_little_evidence: bool
    content_predicts_labels: bool | None = None


class Confusion(BaseModel):
    true: str
    observed: str
    votes: float = Field(description="The expected number of such votes.")


class AnnotatorReport(BaseModel):
    annotator: str
    votes: int
    flagged: int | None = Field(None, description="Votes that are more likely wrong than right.")
    accuracy: Interval
    confusions: list[Confusion]


class Accuracy(BaseModel):
    measured_on: str
    items: int
    model: float
    baseline: float = Field(description="A plain linear classifier on the labels as given.")


class CalibrationBin(BaseModel):
    items: int
    confidence: float
    right: float


class Calibration(BaseModel):
    audited: int = Field(description="Items in a random audit.")
    error: float | None = Field(description="The calibration error on them, held out.")
    bins: list[CalibrationBin]
    reviews_needed: int = Field(description="More random reviews that would make it calibrated.")
    reason: str


class Duplicates(BaseModel):
    ids: list[str]
    labels: list[str]
    exact: bool


class Outlier(BaseModel):
    id: str
    distance: float = Field(description="To its neighbours, as a multiple of the median item's.")


class OpinionReport(BaseModel):
    items: int = Field(description="Items that have this second opinion.")
    agreement: float | None = Field(description="The share of their labels that it agrees with.")
    used: bool
    reason: str | None = Field(description="Why it is not used.")


class Report(BaseModel):
    method: str
    encoder: str
    views: dict[str, float] | None = Field(None, description="Each view's weight, if `auto`.")
    opinions: dict[str, OpinionReport] = Field({}, description="`pred_probs`, `predicted_label`.")
    classes: list[str]
    items: int
    flagged: int
    confidence_histogram: list[int] = Field(description="Labelled items, in 20 equal bins.")
    out_of_fold: bool
    content_predicts_labels: bool | None = Field(
        None, description="If not, the content flags no label and corrects none."
    )
    calibrated: bool
    calibration: Calibration
    noise_rate: Interval
    per_class: dict[str, ClassReport]
    transition: list[list[float]] = Field(
        description="[true][observed], in the order of `classes`."
    )
    accuracy: Accuracy
    annotators: list[AnnotatorReport]
    conflicting_duplicates: list[Duplicates]
    outliers: list[Outlier]
    options: dict[str, Any]
    details: dict[str, Any]
    warnings: list[str]
