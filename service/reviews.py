"""Routes for reviews and the queue."""

from fastapi import APIRouter

router = APIRouter(prefix="/v1", tags=["reviews"])
