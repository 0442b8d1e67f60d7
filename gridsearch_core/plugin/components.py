"""The base of the seven kinds. A component is its options and its methods: it keeps no state, so threads share it."""

from typing import ClassVar

import pydantic


class Options(pydantic.BaseModel):
    # Deferred, since a pipeline uses few of the installed components.
    model_config = pydantic.ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, strict=True, defer_build=True)


class Component(Options):
    """Declare options as typed fields with defaults.

    An extractor's or quantizer's options whose names start with `query_` must not affect what is stored; a search
    can override them.
    """

    version: ClassVar[int] = 1
    """Raise it when a change makes stored data incompatible. Indexes of another version are then refused."""

    def needs(self) -> set[str]:
        """Words for what the stages that feed this one must provide. Checked before any work."""
        return set()

    def provides(self) -> set[str]:
        return set()

    def unused_options(self) -> dict[str, str]:
        """The options that have no effect, each with the option that makes it so. A pipeline cannot set them."""
        return {}
