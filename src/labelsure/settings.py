"""The operator's settings, read from LABELSURE_* environment variables."""

from pathlib import Path
from typing import Literal

from pydantic import Field, PositiveFloat, PositiveInt, SecretStr, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

GIB = 2**30
# torchvision's own ImageNet weights, as safetensors.
BACKBONES = {"resnet-18": "timm/resnet18.tv_in1k", "resnet-50": "timm/resnet50.tv_in1k"}


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="LABELSURE_", env_ignore_empty=True, validate_default=True
    )

    api_key: SecretStr | None = None
    data_dir: Path = Path("labelsure-data")
    cache_dir: Path = Field(default_factory=lambda: Path("~/.cache/labelsure"))
    database_url: str | None = None
    broker_url: str | None = None
    storage_url: str | None = None

    image_encoder: str = "facebook/dinov2-small"
    text_encoder: str = "sentence-transformers/paraphrase-multilingual-mpnet-base-v2"
    backbones: dict[str, str] = {}

    label_studio_url: str | None = None
    label_studio_token: SecretStr | None = None

    log_level: Literal["debug", "info", "warning", "error"] = "info"
    lease_seconds: PositiveFloat = 30
    max_attempts: PositiveInt = 3
    shard_items: PositiveInt = 2048

    max_upload_bytes: PositiveInt = 20 * GIB
    max_unpacked_bytes: PositiveInt = 50 * GIB
    max_unpack_ratio: PositiveInt = 1000
    max_files: PositiveInt = 5_000_000
    max_columns: PositiveInt = 20_000
    max_text_length: PositiveInt = 1_000_000
    max_request_bytes: PositiveInt = GIB // 4
    max_instances: PositiveInt = 1000
    max_queued_jobs: PositiveInt = 1000
    max_pixels: PositiveInt = 120_000_000
    max_classes: PositiveInt = 2000
    max_training_bytes: PositiveInt = 16 * GIB

    @field_validator("data_dir", "cache_dir")
    @classmethod
    def _absolute(cls, folder: Path) -> Path:
        return folder.expanduser().resolve()

    @field_validator("database_url")
    @classmethod
    def _known_database(cls, url: str | None) -> str | None:
        if url and not url.startswith(("sqlite", "postgres")):
            raise ValueError("must be a postgresql:// or sqlite:// URL")
        return url and url.replace("postgres://", "postgresql://")

    @field_validator("broker_url")
    @classmethod
    def _known_broker(cls, url: str | None) -> str | None:
        if url and not url.startswith(("redis://", "rediss://")):
            raise ValueError("must be a redis:// or rediss:// URL")
        return url

    @field_validator("log_level", mode="before")
    @classmethod
    def _lower(cls, level: str) -> str:
        return level.lower()

    @field_validator("backbones")
    @classmethod
    def _over_defaults(cls, given: dict[str, str]) -> dict[str, str]:
        if given.keys() - BACKBONES.keys():
            raise ValueError(f"may name only {' and '.join(BACKBONES)}")
        return BACKBONES | given

    @field_validator("storage_url")
    @classmethod
    def _folder_or_bucket(cls, url: str | None) -> str | None:
        if url and "://" in url and not url.startswith(("file://", "s3://")):
            raise ValueError("must be a folder or an s3:// URL")
        return url

    @property
    def database(self) -> str:
        return self.database_url or f"sqlite:///{self.data_dir / 'labelsure.db'}"

    @property
    def broker(self) -> str:
        return self.broker_url or f"sqla+sqlite:///{self.broker_file}"

    @property
    def broker_file(self) -> Path:
        return self.data_dir / "broker.db"

    @property
    def remote_storage(self) -> str | None:
        url = self.storage_url
        return url.rstrip("/") if url and url.startswith("s3://") else None

    @property
    def local_storage(self) -> Path:
        if self.storage_url and not self.remote_storage:
            return Path(self.storage_url.removeprefix("file://")).resolve()
        return self.data_dir / "blobs"
