"""Reports give only measured rates. The guesses in stored ones move to their `details`."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "measured_rates"
down_revision = "pairing"

UNKNOWN = {"estimate": None, "low": 0.0, "high": 1.0}
FEWEST_DRAWS = 10


def upgrade() -> None:
    models = sa.table("models", sa.column("id", sa.Text), sa.column("report", sa.JSON))
    connection = op.get_bind()
    for model_id in connection.scalars(sa.select(models.c.id)).all():
        own = models.c.id == model_id
        report = connection.execute(sa.select(models.c.report).where(own)).scalar_one()
        _keep_measured(report)
        connection.execute(models.update().where(own).values(report=report))


def _keep_measured(report: dict[str, Any]) -> None:
    guesses: dict[str, Any] = {"per_class": {}, "annotators": {}}
    if report["calibration"]["audited"] < FEWEST_DRAWS:
        guesses["noise_rate"], report["noise_rate"] = report["noise_rate"], UNKNOWN
    for name, seen in report["per_class"].items():
        # A class's expected share of the draws stands in for its own, which was not stored.
        draws = report["calibration"]["audited"] * seen["items"] / report["items"]
        if seen["noise_rate"] and draws < 2 * FEWEST_DRAWS:
            guesses["per_class"][name], seen["noise_rate"] = seen["noise_rate"], UNKNOWN
    for seen in report["annotators"]:
        guesses["annotators"][seen["annotator"]], seen["accuracy"] = seen["accuracy"], UNKNOWN
    report["details"]["unmeasured_rates"] = guesses
