"""The routes below /api. They are plain functions, which FastAPI runs on threads."""
