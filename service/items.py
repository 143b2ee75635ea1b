"""Routes for looking at items."""

from fastapi import APIRouter

router = APIRouter(prefix="/v1", tags=["items"])
