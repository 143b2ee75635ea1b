"""Routes for the cleaned dataset."""

from fastapi import APIRouter

router = APIRouter(prefix="/v1", tags=["exports"])
