"""A server's side: it answers questions about its index and takes part in searches, and trusts nothing in a request."""

import json
from collections.abc import Callable, Iterable
from functools import lru_cache, partial
from threading import Lock
from typing import Any

from pydantic import ValidationError

from ..base.errors import ConfigError, InputError, PluginError, StoreError
from ..base.results import Box
from ..input.pictures import Picture
from ..pipeline.builder import build_pipeline
from ..pipeline.registry import Registry
from ..pipeline.stages import Pipeline
from ..search import questions
from ..search.filters import metadata_keys
from ..search.given_pictures import search_part
from ..search.searcher import Searcher
from .messages import Answered, Asked, pack, signature_of, typed, unpack
from .sent_search import Allowed, SentSearch, check_options, received, search_half_of
from .sessions import Reply, Session, Step

LONGEST_PATIENCE = 600.0
_MOST_SHARDS = 100_000
_PIPELINES_KEPT = 32
_ROOM = 9  # the widest margin makes a box this many times as large
_STARTS_OF_STEPS = tuple(pack(Asked(step, [])).partition(b",")[0] for step in ("begin", "resume"))


class Answerer:
    def __init__(
        self,
        latest: Callable[[], Searcher],
        registry: Registry,
        known: Callable[[], Iterable[Pipeline]],
        limits: Allowed,
    ) -> None:
        """`known` gives the index's own pipeline, and the presets that fit it."""
        self._latest, self._registry, self._known, self._limits = latest, registry, known, limits
        self._sessions: dict[str, Session] = {}
        self._admitting = Lock()
        self._pipeline = lru_cache(_PIPELINES_KEPT)(self._built)

    @staticmethod
    def is_search(message: bytes) -> bool:
        """Whether it asks for a step of a search, rather than for something that is quick to answer."""
        return message.startswith(_STARTS_OF_STEPS)

    def answer(self, message: bytes) -> bytes:
        """An error of the user's, or of the pipeline, is an answer too. One of the request's form is raised."""
        index = self._latest()
        manifest = json.dumps(index.snapshot.manifest.model_dump(mode="json", exclude={"segments", "absent"}))
        answered = partial(Answered, manifest, index.snapshot.manifest.contents())
        own = {question.__name__: question for question in (Answerer.begin, Answerer.resume, Answerer.abandon)}
        of_index = {question.__name__: question for question in questions.QUESTIONS}
        try:
            asked = typed(unpack(message), Asked)
            question: Any = (own | of_index)[asked.question]
            arguments = typed(asked.arguments, signature_of(question)[0])
            if question is questions.pixels:
                return pack(answered(self._pixels(index, *arguments)))
            return pack(answered(question(self if asked.question in own else index, *arguments)))
        except (InputError, ConfigError, PluginError) as error:
            return pack(answered(error=(type(error).__name__, list(map(str, error.args)))))
        except ValidationError as error:
            cause = f"there is a fault at {'.'.join(map(str, error.errors()[0]['loc'][1:])) or 'its start'}"
        except KeyError as error:
            cause = f"there is no {error}"
        except (ValueError, TypeError, IndexError, AttributeError, OverflowError) as error:
            cause = str(error)
        raise InputError(f"This is not a valid request to a shard: {cause}.")

    def begin(self, ticket: str, search: SentSearch, shards: int, patience: float) -> Step:
        """The searcher chooses the `ticket` by which it goes on with this search."""
        if not (0 < shards <= _MOST_SHARDS and patience > 0):
            raise ValueError("there is a fault in the number of shards or the timeout")
        index = self._latest()
        settings = {"index": index.pipeline.settings()["index"], "search": search_half_of(search)}
        pipeline = self._pipeline(json.dumps(settings))
        pipeline.check_code(index.snapshot.manifest.code, "its index")
        request = received(search, pipeline, len(index.snapshot), self._limits)
        session = Session(partial(search_part, index, pipeline, request), shards, min(patience, LONGEST_PATIENCE))
        with self._admitting:
            self._sessions = {name: other for name, other in self._sessions.items() if not other.is_over}
            if len(self._sessions) >= (most := self._limits.running + self._limits.waiting):
                raise StoreError(f"The shard is busy with {most:,} searches: try again shortly.")
            if self._sessions.setdefault(ticket, session) is not session:
                raise ValueError("the ticket is in use")
        return session.begin()

    def resume(self, ticket: str, reply: Reply) -> Step:
        if (session := self._sessions.get(ticket)) is None:
            raise StoreError(
                "The shard does not know this search: it has been restarted, or its URL has several servers."
            )
        return session.resume(reply)

    def abandon(self, ticket: str) -> None:
        if session := self._sessions.get(ticket):
            session.abandon()

    def _built(self, settings: str) -> Pipeline:
        pipeline = build_pipeline(json.loads(settings), self._registry, "the searcher's pipeline")
        check_options(pipeline, self._known, lambda: set(metadata_keys(self._latest().snapshot)))
        return pipeline

    def _pixels(
        self, index: Searcher, picture_id: str, longest: tuple[float, float], box: Box | None, margin: float
    ) -> Picture:
        """A picture is enlarged only as far as the limit on pixels allows."""
        if not (0 < longest[0] <= longest[1] and 0 <= margin <= 1):
            raise ValueError("there is a fault in 'longest' or 'margin'")
        if (_ROOM if margin else 1) * longest[0] ** 2 > self._limits.pixels:
            raise InputError(f"A shard enlarges a picture to at most {self._limits.pixels:,} pixels.")
        return questions.pixels(index, picture_id, longest, box, margin)
