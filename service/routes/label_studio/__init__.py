"""Routes for Label Studio."""

from fastapi import APIRouter

from labelsure.service.routes.label_studio import backend, projects

router = APIRouter(prefix="/v1", tags=["Label Studio"])
router.include_router(projects.router)
router.include_router(backend.router)
