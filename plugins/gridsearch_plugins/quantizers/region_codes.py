"""The codes of `patch_codes`, for vectors of whole regions, which are few and must lose little."""

from pydantic import Field

from .patch_codes import PatchCodes


class RegionCodes(PatchCodes):
    """Keeps every dimension, and whitens only the strong ones, so a rare object is found as well as a common one."""

    shrinkage = 10.0
    dimensions: int = Field(768, ge=128, le=1536, multiple_of=128)
    """Kept after whitening. A code has a quarter as many bytes."""
    features_per_word: int = Field(16, ge=1)
