"""Routes for Label Studio."""

from fastapi import APIRouter

router = APIRouter(prefix="/v1", tags=["Label Studio"])
