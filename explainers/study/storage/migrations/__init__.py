"""Alembic migrations. Once released, a version is never edited."""
